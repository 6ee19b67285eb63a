"""Which of a run's lookups would have found something under plain pytest, and did not in the sandbox."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise
from pathlib import Path, PurePosixPath

from pytest_xcb.runner.prepared import ServerKey
from pytest_xcb.runner.stage import Stage
from pytest_xcb.sandbox import grants
from pytest_xcb.sandbox.keeper.lookups import ASKED, MADE, STEP
from pytest_xcb.sandbox.launcher import Sandbox
from pytest_xcb.sandbox.policy import Jail

_USUAL_FOLDERS = """/boot /home /media /mnt /opt /root /run /snap /srv /var /var/tmp ~/Desktop ~/Documents
    ~/Downloads ~/.cache ~/.config ~/.local ~/.local/share ~/.local/state""".split()  # noqa: SIM905
"""Resolving a made-up path asks about each folder on its way, and almost any machine has these."""


@dataclass(frozen=True)
class HiddenLookup:
    """A file, folder or program that this machine has, and that a run looked for in vain."""

    step: str
    """The test that was running or the file being collected. Empty for the session, as in a conftest."""
    real: Path
    written: str
    """As a setting would name it: from `~`, from the project, or absolute."""
    can_be_shown: bool = True


@dataclass(frozen=True)
class _StandIn:
    """A folder of the run's own that takes the place of a real one."""

    staged: Path
    real: Path
    can_show: bool


class HiddenLookups:
    """Reads the keeper's record of one run, while the stage is still as that run left it."""

    def __init__(self, stage: Stage, key: ServerKey, jail: Jail, sandbox: Sandbox) -> None:
        assert key.access.root is not None
        self._stage, self._root = stage, key.access.root
        self._view, self._hides_names = grants.jail_view(jail), sandbox.hides_names
        self._staged_root = stage.project / key.root
        self._home = Path(os.path.expanduser("~"))
        # Up to the runner's own folder, each one above the copy stands for one above the project.
        above = zip(self._staged_root.parents, self._root.parents, strict=False)
        levels = len(PurePosixPath(key.root).parts)
        self._stand_ins = [
            _StandIn(self._staged_root, self._root, False),
            _StandIn(stage.home, self._home, True),
            _StandIn(stage.temporary, Path(tempfile.gettempdir()), False),
            _StandIn(stage.private_tmp, Path("/tmp"), True),
            *(_StandIn(*pair, level <= levels) for level, pair in enumerate(above) if level < levels + 3),
        ]

    def in_record(self, record: bytes) -> tuple[HiddenLookup, ...]:
        """What the run made in a folder of its own is no need, though an earlier plain run has left it."""
        lookups = []
        made: set[Path] = set()
        find = cache(self._find)
        of_tmp_path = f"{self._stage.temporary}/pytest/"  # Most lookups of a large suite, and all its own.
        for (step, kind, path), (*same, following) in pairwise(chain(_entries(record), [("", b"", "")])):
            if path.startswith(of_tmp_path) and "/.." not in path:
                continue
            if found := find(path, kind == ASKED):
                real, written, can_be_shown, is_private = found
                is_passed = kind == ASKED and same == [step, ASKED] and os.path.dirname(following) == path
                if is_passed and written in _USUAL_FOLDERS:
                    continue
                if kind == MADE and is_private:
                    made.update((real, *real.parents))
                lookups.append(HiddenLookup(step, real, written, can_be_shown))
        return tuple(lookup for lookup in dict.fromkeys(lookups) if lookup.real not in made)

    def _find(self, looked_up: str, only_asked: bool) -> tuple[Path, str, bool, bool] | None:
        """The real path, how to write it, whether a setting can show it, and whether the run has its own."""
        path = Path(os.path.normpath(looked_up))
        if stand_in := next((s for s in self._stand_ins if f"{path}/".startswith(f"{s.staged}/")), None):
            real = stand_in.real / path.relative_to(stand_in.staged)
            is_there = stand_in.staged == self._staged_root or os.path.exists(path)
        elif looked_up.startswith(f"{self._stage.project}/") and not self._is_shown(path):
            # So many `..` that they lead out of the runner's folder.
            real = Path(os.path.normpath(self._root / os.path.relpath(path, self._staged_root)))
            stand_in, is_there = _StandIn(path, real, False), False
        else:
            real, is_there = path, (only_asked and not self._hides_names) or self._is_shown(path)
        if is_there or not os.path.exists(real) or self._root.is_relative_to(real):
            return None
        if stand_in is None or stand_in.staged in (self._stage.temporary, self._stage.private_tmp):
            written = str(real)
        elif stand_in.staged == self._stage.home:
            written = f"~/{real.relative_to(self._home)}"
        else:
            written = os.path.relpath(real, self._root)
        is_private = stand_in is not None or real.is_relative_to("/tmp")
        return real, written, stand_in is None or stand_in.can_show, is_private

    def _is_shown(self, path: Path) -> bool:
        return os.path.exists(path) and self._view.shows(str(path), hides_links=self._hides_names)


def _entries(record: bytes) -> Iterator[tuple[str, bytes, str]]:
    step = ""
    for entry in record.split(b"\0")[:-1]:
        kind, path = entry[:1], entry[1:]
        if path.startswith(STEP):
            step = os.fsdecode(path.removeprefix(STEP))
        else:
            yield step, kind, os.fsdecode(path)
