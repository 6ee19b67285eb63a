"""Which folders a grant of native commands may name."""

import os
from collections.abc import Sequence
from pathlib import Path

from pytest_xcb.accounts.grants import Grant
from pytest_xcb.diagnostics import workspace as codes


def checked_grant(roots: Sequence[Path], read: Sequence[Path], workspace: Path, state: Path) -> Grant:
    """Links are resolved now, so that changing one later cannot move the grant."""

    def checked(folders: Sequence[Path]) -> tuple[str, ...]:
        for folder in folders:
            if objection := _objection(Path(os.path.realpath(folder)), workspace.resolve(), state.resolve()):
                raise codes.GRANT_FOLDER_REFUSED.error(folder.name or ".", detail=objection)
        return tuple(dict.fromkeys(map(os.path.realpath, folders)))

    return Grant(checked(roots), checked(read))


def _objection(folder: Path, workspace: Path, state: Path) -> str:
    if not folder.is_dir():
        return "It is not a folder."
    if ":" in str(folder):
        return "PATH cannot hold a name with a colon."
    if Path.home().resolve().is_relative_to(folder):
        return "It holds your whole home folder."
    for name, place in (("workspace", workspace), ("state folder", state)):
        if folder.is_relative_to(place) or place.is_relative_to(folder):
            return f"It overlaps the {name}, which a grant cannot open."
    return ""
