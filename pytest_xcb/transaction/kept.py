"""`kept/` in the state folder: bytes that would otherwise exist nowhere."""

import hashlib
import os
import secrets
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pytest_xcb.atomic import write_atomically
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.accounts import STATE_UNUSABLE
from pytest_xcb.limits import MIB
from pytest_xcb.sandbox.git import git
from pytest_xcb.sandbox.launcher import Completed
from pytest_xcb.transaction.changes import FileChange, explained, parent_of, read_at, revision

_KEPT = "kept"


@dataclass(frozen=True)
class Backup:
    """Saves the files that a transaction replaces or removes, unless Git could give them back."""

    state: Path
    git: Callable[..., Completed] | None
    """Runs Git in the transaction's root. With `None`, every such file is saved."""

    @classmethod
    def of_project(cls, state: Path, project: Path) -> "Backup":
        return cls(state, partial(git, project))

    def save(self, root: Path, changes: Sequence[FileChange]) -> str | None:
        """Returns the new folder, relative to the state folder, if one was needed."""
        doomed = [c.path for c in changes if c.base and (c.content is None or revision(c.content) != c.base)]
        indexed = self._indexed_blobs() if doomed else set()
        unsaved = [file for file in _read(root, doomed) if indexed.isdisjoint(blob_ids(root / file.path))]
        return keep(unsaved, self.state, "replaced") if unsaved else None

    def _indexed_blobs(self) -> set[bytes]:
        try:
            listing = self.git("ls-files", "--stage", "-z").stdout if self.git else b""
        except XcbError:  # There is no Git, or no repository.
            return set()
        return {entry.split()[1] for entry in listing.split(b"\0") if entry}


def keep(changes: Iterable[FileChange], state: Path, kind: str) -> str:
    """Saves the changes as `files/` and `removed.txt` in a new folder. Returns it, relative to `state`."""
    name = new_kept_folder(state, kind)
    removed = []
    try:
        for change in changes:
            if change.content is None:
                removed.append(os.fsencode(change.path) + b"\n")
                continue
            file = state / name / "files" / change.path
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, change.content, 0o666 if change.mode is None else change.mode)
        if removed:
            write_atomically(state / name / "removed.txt", b"".join(removed))
    except OSError as error:
        raise STATE_UNUSABLE.error(_KEPT, detail=error.strerror or "") from None
    return name


def new_kept_folder(state: Path, kind: str) -> str:
    name = f"{_KEPT}/{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        (state / name).mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise STATE_UNUSABLE.error(_KEPT, detail=error.strerror or "") from None
    return name


def _read(root: Path, paths: Iterable[str]) -> Iterator[FileChange]:
    for path in paths:
        with explained(path), parent_of(root, path) as (folder, name):
            content, mode = read_at(folder, name)
        yield FileChange(path, None, content, mode)


def blob_ids(file: Path) -> list[bytes]:
    """What Git calls a file's bytes, in each of its two object formats. Empty for all but a regular file."""
    with suppress(OSError):
        if stat.S_ISREG((status := file.lstat()).st_mode):
            header = b"blob %d\0" % status.st_size
            digests = [hashlib.new(name, header, usedforsecurity=False) for name in ("sha1", "sha256")]
            with file.open("rb") as stream:
                while chunk := stream.read(MIB):
                    for digest in digests:
                        digest.update(chunk)
            return [digest.hexdigest().encode() for digest in digests]
    return []
