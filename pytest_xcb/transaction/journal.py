"""The file at the root that says what a transaction means to do, and how far it has come.

Its first line is the `JournalPlan` as JSON. A line is appended for each `Phase` reached after the first. A
line without its end was cut short by a kill, and does not count.
"""

import json
import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.diagnostics.evidence import FORMAT_TOO_NEW
from pytest_xcb.project.catalog import JOURNAL
from pytest_xcb.transaction.changes import stays_inside

FORMAT = 1

Phase = Literal["drafting", "swapping", "done"]
"""While `drafting`, no file of the user's has changed. Until `done`, a transaction is undone if it stops."""


class JournalStep(msgspec.Struct, frozen=True):
    """The change of one file, from one revision to another. `None` is a file that does not exist."""

    path: str
    before: str | None
    after: str | None
    token: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{12}\Z")]

    @property
    def draft(self) -> str:
        """The name, beside the file, of its new content until the swap."""
        return f".xcb-{self.token}.new"

    @property
    def old(self) -> str:
        """The name, beside the file, of its old content after the swap."""
        return f".xcb-{self.token}.old"


class _Versioned(msgspec.Struct, frozen=True):
    format: int


class JournalPlan(_Versioned, frozen=True):
    """All that a later process needs in order to undo a transaction, or to tidy up after it."""

    steps: tuple[JournalStep, ...] = ()
    new_folders: tuple[str, ...] = ()
    removed_folders: tuple[str, ...] = ()


def begin(root: Path, plan: JournalPlan) -> None:
    # Not msgspec's encoder, which refuses a file name that is not text.
    _append(root, json.dumps(msgspec.to_builtins(plan)), os.O_CREAT | os.O_EXCL)


def advance(root: Path, phase: Phase) -> None:
    _append(root, json.dumps(phase))


def _append(root: Path, line: str, flags: int = 0) -> None:
    with open(os.open(root / JOURNAL, os.O_WRONLY | os.O_APPEND | flags, 0o600), "wb") as file:
        file.write(f"{line}\n".encode())


def exists(root: Path) -> bool:
    """Only the user's own counts: in a shared folder such as `/tmp`, anyone could plant one."""
    try:
        return os.lstat(root / JOURNAL).st_uid in (os.geteuid(), os.stat(root).st_uid)
    except OSError:
        return False


def read(root: Path) -> tuple[JournalPlan, Phase]:
    *lines, _ = (root / JOURNAL).read_bytes().split(b"\n")
    if not lines:
        return JournalPlan(FORMAT), "drafting"
    try:
        first, *later = map(json.loads, lines)
        if msgspec.convert(first, _Versioned).format > FORMAT:
            raise FORMAT_TOO_NEW.error(JOURNAL)
        plan = msgspec.convert(first, JournalPlan)
        phases = msgspec.convert(["drafting", *later], list[Phase])
        paths = [*(step.path for step in plan.steps), *plan.new_folders, *plan.removed_folders]
        if all(stays_inside(path) and os.fsencode(path) for path in paths):
            return plan, phases[-1]
    except (ValueError, RecursionError, msgspec.ValidationError):
        pass
    raise codes.WRITE_UNFINISHED.error(JOURNAL, detail="It is damaged.")


def end(root: Path) -> None:
    os.unlink(root / JOURNAL)
