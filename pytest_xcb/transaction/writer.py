"""Carries out a transaction, and undoes one that failed or was killed.

New contents are first written beside their files, so a full disk stops it before anything has changed. Then
each is swapped in. A replaced file keeps a second name until the end, and is checked again under that name,
so an edit saved meanwhile is noticed and put back. A failure and a kill are undone by the same code.
"""

import errno
import fcntl
import os
import posixpath
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import accumulate
from pathlib import Path

from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.interrupts import interrupts_deferred
from pytest_xcb.project.catalog import JOURNAL
from pytest_xcb.transaction import journal
from pytest_xcb.transaction.changes import (
    FileChange,
    conflicts,
    explained,
    parent_of,
    require_inside,
    revision,
    revision_at,
    status_at,
)
from pytest_xcb.transaction.journal import JournalPlan, JournalStep
from pytest_xcb.transaction.kept import Backup

_ABSENT = (errno.ENOENT, errno.ELOOP, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL)


def commit(
    root: Path,
    changes: Sequence[FileChange],
    backup: Backup | None = None,
    new_folders: Mapping[str, int] | None = None,
    removed_folders: Sequence[str] = (),
) -> str | None:
    """Returns where `backup` saved replaced files, if it saved any.

    A file brings its folders with it; `new_folders` adds others, or gives one its permissions. A removed
    folder stays if it still holds something.
    """
    modes = new_folders or {}
    require_inside([*modes, *removed_folders])
    if not (changes or modes or removed_folders):
        return None
    with taking_turns(root):
        _settle(root)
        if edited := conflicts(root, changes):
            raise codes.WORKSPACE_CONFLICT.error(*edited)
        kept = backup.save(root, changes) if backup else None
        needed = [*modes, *(posixpath.dirname(change.path) for change in changes)]
        steps = tuple(map(_step, changes))
        plan = JournalPlan(journal.FORMAT, steps, _missing_folders(root, needed), tuple(removed_folders))
        with interrupts_deferred():
            try:
                _carry_out(root, plan, changes, modes)
            finally:
                _settle(root)
    return kept


def recover(start: Path) -> list[str]:
    """Undoes what a killed command left in `start` or a folder above it. Returns a line on each."""
    notes = []
    for root in filter(journal.exists, (start, *start.parents)):
        with taking_turns(root), interrupts_deferred():
            if (phase := _settle(root)) is not None:
                verb = "Finished" if phase == "done" else "Undid"
                notes.append(f"{verb} the changes of an `xcb` command that was killed while it wrote.")
    return notes


@contextmanager
def taking_turns(folder: Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """One holder at a time. The lock is on the folder itself, so that a kill leaves nothing behind."""
    with ExitStack() as stack:
        with explained(folder.name):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _step(change: FileChange) -> JournalStep:
    after = None if change.content is None else revision(change.content)
    return JournalStep(change.path, change.base, after, secrets.token_hex(6))


def _missing_folders(root: Path, folders: Iterable[str]) -> tuple[str, ...]:
    """Outer ones first."""
    every = {step for path in set(folders) if path for step in accumulate(path.split("/"), posixpath.join)}
    return tuple(sorted(path for path in every if not os.path.isdir(root / path)))


def _carry_out(
    root: Path, plan: JournalPlan, changes: Sequence[FileChange], modes: Mapping[str, int]
) -> None:
    with explained(JOURNAL):
        journal.begin(root, plan)
    # Folders are opened anew for each step, as there may be more steps than descriptors.
    for path in plan.new_folders:
        with explained(path), parent_of(root, path) as (folder, name):
            os.mkdir(name, modes.get(path, 0o777) | 0o700, dir_fd=folder)
    for step, change in zip(plan.steps, changes, strict=True):
        if change.content is not None:
            with explained(step.path), parent_of(root, step.path) as (folder, name):
                _write_draft(folder, name, step, change.content, change.mode)
    with explained(JOURNAL):
        journal.advance(root, "swapping")
    for step in plan.steps:
        with explained(step.path), parent_of(root, step.path) as (folder, name):
            _swap(folder, name, step)
    for step in plan.steps:
        with explained(step.path), parent_of(root, step.path) as (folder, name):
            if revision_at(folder, step.old) != step.before:
                raise codes.WORKSPACE_CONFLICT.error(step.path)
    with explained(JOURNAL):
        journal.advance(root, "done")


def _write_draft(folder: int, name: str, step: JournalStep, content: bytes, mode: int | None) -> None:
    if mode is None and step.before:
        mode = os.lstat(name, dir_fd=folder).st_mode
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with open(os.open(step.draft, flags, 0o666 if mode is None else 0o600, dir_fd=folder), "wb") as file:
        file.write(content)
        if mode is not None:
            os.fchmod(file.fileno(), mode & 0o777)


def _swap(folder: int, name: str, step: JournalStep) -> None:
    if step.after is None:
        _rename(folder, name, step.old)
    elif step.before is None:
        _add_name(folder, step.draft, name)
    else:
        _add_name(folder, name, step.old)
        _rename(folder, step.draft, name)


def _add_name(folder: int, name: str, new: str) -> None:
    """Unlike a rename, this never replaces a file, and never leaves `name` missing."""
    try:
        os.link(name, new, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
    except OSError:  # Not every file system has hard links.
        if status_at(folder, new):
            raise FileExistsError from None
        _rename(folder, name, new)


def _rename(folder: int, name: str, new: str) -> None:
    os.rename(name, new, src_dir_fd=folder, dst_dir_fd=folder)


def _settle(root: Path) -> journal.Phase | None:
    """Ends the journal's transaction, and returns the phase that it had reached. Safe to kill and repeat."""
    if not journal.exists(root):
        return None
    try:
        plan, phase = journal.read(root)
        for step in reversed(plan.steps):
            with _unless_absent(), parent_of(root, step.path) as (folder, name):
                if phase == "swapping":
                    with _unless_absent():
                        _swap_back(folder, name, step)
                for leftover in (step.old, step.draft):
                    if status_at(folder, leftover):
                        os.unlink(leftover, dir_fd=folder)
        for path in sorted(plan.removed_folders if phase == "done" else plan.new_folders, reverse=True):
            with suppress(OSError), parent_of(root, path) as (folder, name):
                os.rmdir(name, dir_fd=folder)
        journal.end(root)
    except OSError as error:
        raise codes.WRITE_UNFINISHED.error(JOURNAL, detail=error.strerror or "") from None
    return phase


def _swap_back(folder: int, name: str, step: JournalStep) -> None:
    if revision_at(folder, name) not in (step.after, None):
        return  # It was never swapped, or the user has saved it since, and that edit wins.
    if step.before is not None:
        _rename(folder, step.old, name)
        return
    # A draft under another inode was never swapped in: the file is the user's, though it reads the same.
    draft = status_at(folder, step.draft)
    if draft is None or os.path.samestat(draft, os.lstat(name, dir_fd=folder)):
        os.unlink(name, dir_fd=folder)


@contextmanager
def _unless_absent() -> Iterator[None]:
    """There is nothing to undo where a file or folder is gone, has become a link, or cannot exist."""
    try:
        yield
    except OSError as error:
        if error.errno not in _ABSENT:
            raise
