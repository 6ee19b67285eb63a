"""What earlier runs mean for a new one: retests, and resuming."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import evidence as evidence_codes
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.project.catalog import REPORT_JSON, REPORTS
from pytest_xcb.qualify.plan import PlannedAttempt
from pytest_xcb.receipts import (
    FOLDER,
    Expected,
    Planned,
    Recorder,
    RunRecord,
    read_receipts,
    read_run,
)
from pytest_xcb.runner.folder_locks import claim
from pytest_xcb.verdict.facts import Launched


class _Attempt(msgspec.Struct):
    contract: str
    contract_digest: str | None = None
    setup_error: bool = False


class _Report(msgspec.Struct):
    attempts: list[_Attempt]


def is_run(folder: Path) -> bool:
    return os.path.exists(folder / FOLDER / "000001-planned.json")


def runs_in(*folders: Path) -> Iterator[Path]:
    for folder in dict.fromkeys(folders):
        with suppress(OSError):
            for run in sorted(folder.iterdir()):
                if os.path.exists(run / REPORT_JSON) or is_run(run):
                    yield run


def tested_contracts(project: Path, output: Path | None) -> list[str]:
    """Names from the runs under `reports/`. Those beside `output` may be another project's: their digests."""
    tested = set()
    for run in runs_in(project / REPORTS, *([output.parent] if output else [])):
        with suppress(OSError, ValueError, RecursionError):
            for attempt in msgspec.json.decode((run / REPORT_JSON).read_bytes(), type=_Report).attempts:
                if not attempt.setup_error:
                    tested.add(attempt.contract if run.is_relative_to(project) else attempt.contract_digest)
    return sorted(filter(None, tested))


@dataclass(frozen=True)
class Resumed:
    """An earlier run to continue. No other process can resume it until `claim` is released."""

    directory: Path
    run: RunRecord
    claim: int

    @classmethod
    def read(cls, project: Path, directory: Path, output: Path | None) -> "Resumed":
        _require_chain(directory)
        if (held := claim(directory / FOLDER)) is None:
            raise codes.RUN_IN_USE.error(directory.name)
        resumed = cls(directory, read_run(directory), held)
        resumed._require_latest(runs_in(project / REPORTS, directory.parent, (output or directory).parent))
        resumed._require_same_contracts(project)
        return resumed

    @property
    def planned_attempts(self) -> list[PlannedAttempt]:
        return [
            PlannedAttempt(id, plan.contract, plan.arm, plan.repeat) for id, plan in self.run.expected.items()
        ]

    @property
    def kept(self) -> set[str]:
        """The attempts that count, failed or cut short ones too. The others have spent nothing."""
        return {id for id, attempt in self.run.attempts.items() if attempt.opened}

    @property
    def remaining(self) -> list[PlannedAttempt]:
        kept = self.kept
        return [planned for planned in self.planned_attempts if planned.id not in kept]

    def copy_into(self, recorder: Recorder) -> None:
        kept = self.kept
        for _, _, receipt in read_receipts(self.directory):
            if receipt.attempt in kept or isinstance(receipt.fact, Expected):
                recorder.record(receipt.fact, receipt.attempt)

    def _require_latest(self, others: Iterable[Path]) -> None:
        """An attempt keeps its id in every run that resumes it, however indirectly."""
        remaining = {planned.id for planned in self.remaining}
        for other in reversed(list(others)):
            if remaining & _launched_on_resuming(other):
                raise codes.ALREADY_RESUMED.error(other.name)

    def _require_same_contracts(self, project: Path) -> None:
        kept = [attempt for attempt in self.run.attempts.values() if attempt.opened]
        digests = {attempt.started.contract: attempt.inputs.digest for attempt in kept if attempt.inputs}
        for name in sorted(digests.keys() & {planned.contract for planned in self.remaining}):
            if load_locked(project, name).digest != digests[name]:
                raise codes.RESUME_MISMATCH.error(name, detail="The contract has been frozen again since.")


def _require_chain(directory: Path) -> None:
    from pytest_xcb.reporting.files import read_report  # Plain pytest needs none.

    previous = ""
    for name, digest, receipt in read_receipts(directory):
        if receipt.previous != previous:
            raise evidence_codes.RECEIPT_UNREADABLE.error(name, detail="The receipt before it has changed.")
        previous = digest
    # Without its last receipts, a run would seem not to have spent what it did.
    report = directory / REPORT_JSON
    if report.is_file() and [run.head for run in read_report(report).runs] != [previous]:
        raise evidence_codes.RECEIPT_UNREADABLE.error(
            name, detail="It is not the last that the report records."
        )


def _launched_on_resuming(directory: Path) -> set[str]:
    with suppress(OSError, XcbError):
        receipts = (receipt for _, _, receipt in read_receipts(directory))
        if isinstance(first := next(receipts).fact, Planned) and first.settings.get("resumes"):
            return {receipt.attempt for receipt in receipts if isinstance(receipt.fact, Launched)}
    return set()
