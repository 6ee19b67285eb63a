"""What earlier runs mean for a new one: retests, and resuming."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pytest_xcb.contracts.catalog import REPORTS
from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import evidence as evidence_codes
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.evidence.receipts import FOLDER, Planned, Recorder, RunRecord, read_receipts, read_run
from pytest_xcb.exercise.plan import Entry
from pytest_xcb.reporting.files import JSON


class _Attempt(msgspec.Struct):
    contract: str
    setup_error: bool = False


class _Report(msgspec.Struct):
    attempts: list[_Attempt]


def _neighbours(*folders: Path) -> Iterator[Path]:
    for folder in dict.fromkeys(folders):
        with suppress(OSError):
            yield from sorted(folder.iterdir())


def tested_contracts(project: Path, output: Path | None) -> list[str]:
    """The contracts of the runs under `reports/` and beside `output`."""
    names = set()
    for run in _neighbours(project / REPORTS, *([output.parent] if output else [])):
        with suppress(OSError, msgspec.DecodeError):
            report = msgspec.json.decode((run / JSON).read_bytes(), type=_Report)
            names |= {attempt.contract for attempt in report.attempts if not attempt.setup_error}
    return sorted(names)


@dataclass(frozen=True)
class Resumed:
    """An earlier run to continue."""

    directory: Path
    run: RunRecord

    @classmethod
    def read(cls, project: Path, directory: Path) -> "Resumed":
        previous = ""
        for name, digest, receipt in read_receipts(directory):
            if receipt.previous != previous:
                raise evidence_codes.RECEIPT_UNREADABLE.error(
                    name, detail="The receipt before it has changed."
                )
            previous = digest
        resumed = cls(directory, read_run(directory))
        resumed._require_latest(project)
        resumed._require_same_contracts(project)
        return resumed

    @property
    def entries(self) -> list[Entry]:
        return [Entry(id, plan.contract, plan.arm, plan.repeat) for id, plan in self.run.expected.items()]

    @property
    def kept(self) -> set[str]:
        """The attempts that count, failed or cut short ones too. The others have spent nothing."""
        return {id for id, attempt in self.run.attempts.items() if attempt.opened}

    def copy_into(self, recorder: Recorder) -> None:
        kept = self.kept
        for _, _, receipt in read_receipts(self.directory):
            if receipt.attempt in kept:
                recorder.record(receipt.fact, receipt.attempt)

    def _require_latest(self, project: Path) -> None:
        for other in _neighbours(project / REPORTS, self.directory.parent):
            with suppress(OSError, XcbError):
                first = next(read_receipts(other))[2].fact if (other / FOLDER).is_dir() else None
                if not isinstance(first, Planned) or first.settings.get("resumes") != self.run.planned.run_id:
                    continue
                if not any(a.launches for id, a in read_run(other).attempts.items() if id not in self.kept):
                    continue
                break
        else:
            return
        raise codes.ALREADY_RESUMED.error(other.name)

    def _require_same_contracts(self, project: Path) -> None:
        kept = self.kept
        remaining = {entry.contract for entry in self.entries if entry.id not in kept}
        digests = {
            (a.started.contract, a.inputs.digest) for a in self.run.attempts.values() if a.opened and a.inputs
        }
        for name, digest in sorted(digests):
            if name in remaining and load_locked(project, name).digest != digest:
                raise codes.RESUME_MISMATCH.error(name, detail="The contract has been frozen again since.")
