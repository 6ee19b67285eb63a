"""`withheld/` in the state folder: paths that stay withheld in later sessions, though no rule says so now.

A command can move an ignored file, or edit `.gitignore` or `xcb_include`. While it may be doing so, the
record has all that is withheld, so that a kill exposes nothing. Afterwards it has only what was exposed.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pytest_xcb.atomic import write_atomically
from pytest_xcb.diagnostics.accounts import STATE_UNUSABLE
from pytest_xcb.diagnostics.evidence import FORMAT_TOO_NEW
from pytest_xcb.transaction.kept import blob_ids
from pytest_xcb.workspace.hostgit import host_git

FORMAT = 1
_FOLDER = "withheld"

Identity = tuple[int, int]
"""A file's device and inode, which a move keeps."""
BY_PATH: Identity = (0, 0)
"""For a file that has stopped moving. Once it is deleted, another file may get its inode."""


class _Stored(msgspec.Struct):
    format: int
    paths: dict[str, Identity] = {}
    """Absolute, since a later session may start in a folder above or below."""


@dataclass(frozen=True)
class WithheldRecord:
    """The record of one workspace."""

    state: Path
    root: Path

    def read(self) -> dict[str, Identity]:
        """With the paths in this workspace that any other's record has."""
        stored: dict[str, Identity] = {}
        for file in (self.state / _FOLDER).glob("*.json"):
            try:
                record = msgspec.convert(json.loads(file.read_bytes()), _Stored)
            except FileNotFoundError:
                continue
            except (OSError, ValueError, RecursionError, msgspec.ValidationError):
                raise STATE_UNUSABLE.error(f"{_FOLDER}/{file.name}", detail="It cannot be read.") from None
            if record.format > FORMAT:
                raise FORMAT_TOO_NEW.error(f"{_FOLDER}/{file.name}")
            stored |= record.paths
        inside = {
            os.path.relpath(path, self.root): identity
            for path, identity in stored.items()
            if self.root in Path(path).parents and (identity != BY_PATH or os.path.lexists(path))
        }
        return {path: identity for path, identity in inside.items() if not self._is_added_to_git(path)}

    def write(self, paths: Mapping[str, Identity]) -> None:
        file = self.state / _FOLDER / f"{hashlib.sha256(bytes(self.root)).hexdigest()[:32]}.json"
        absolute = {str(self.root / path): identity for path, identity in paths.items()}
        try:
            if absolute:
                self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
                file.parent.mkdir(mode=0o700, exist_ok=True)
                # Not msgspec's encoder, which refuses a file name that is not text.
                write_atomically(file, json.dumps({"format": FORMAT, "paths": absolute}).encode(), 0o600)
            elif file.exists():
                file.unlink(missing_ok=True)
        except OSError as error:
            raise STATE_UNUSABLE.error(_FOLDER, detail=error.strerror or "") from None

    def _is_added_to_git(self, path: str) -> bool:
        """Only the user can have done that: a command can write the index, but does not know the content."""
        if (git := host_git(self.root)) is None:
            return False
        listing = ("--literal-pathspecs", "ls-files", "-z")
        staged = git(*listing, "--stage", "--", path, check=False).stdout.split(b"\0")[:-1]
        if not staged or git(*listing, "--others", "--exclude-standard", "--", path).stdout:
            return False
        files = ((fields.split()[1], name) for fields, _, name in (e.partition(b"\t") for e in staged))
        return all(blob in blob_ids(self.root / os.fsdecode(name)) for blob, name in files)
