"""A run's receipts: private files, each written once, in one hash chain.

`receipts/000001-planned.json` and its successors each hold one fact and the SHA-256 of the file
before. `report.json` holds the digest of the last, so an edit or a gap anywhere is visible.
"""

import hashlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import msgspec

from pytest_xcb import limits
from pytest_xcb.atomic import write_atomically
from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.diagnostics import evidence as codes
from pytest_xcb.interrupts import interrupts_deferred
from pytest_xcb.verdict.facts import Arm, Attempt, AttemptFact, Fact, Started
from pytest_xcb.verdict.scan import MutantJudged, MutantsWithdrawn, Scan, ScanFact, ScanStarted
from pytest_xcb.verdict.writing import Writing, WritingFact, WritingStarted

FORMAT = 1
FOLDER = "receipts"


class Planned(Fact, frozen=True, tag="planned"):
    """The first receipt of a run."""

    run_id: str
    at: str
    settings: dict[str, Any]
    """Shareable: versions, limits, the runner's mode, the sandbox choice, the shard and the gate."""


class Expected(Fact, frozen=True, tag="expected"):
    """An attempt that the run means to make. One without a `started` fact is unstarted."""

    contract: str
    arm: Arm
    repeat: int


class Withheld(Fact, frozen=True, tag="withheld"):
    """Why an expected attempt was not started.

    It also withdraws one that found its account stopped at its first turn, before any provider process ran.
    """

    reason: Diagnostic


class Closed(Fact, frozen=True, tag="closed"):
    """The last receipt of a run that ended by itself or was interrupted politely."""

    seconds: float
    interrupted: bool = False


AnyFact = Planned | Expected | Withheld | Closed | AttemptFact | ScanFact | WritingFact


class Receipt(msgspec.Struct, frozen=True):
    """The content of one receipt file: a fact, and its link in the chain."""

    format: int
    previous: str
    """The SHA-256 of the receipt before this one; empty in the first."""
    attempt: str
    """The id of the attempt; empty for facts of the run or its scan."""
    fact: AnyFact


class Recorder(Protocol):
    """Takes the facts of a run: its `Journal`, or a worker's connection to that."""

    def record(self, fact: AnyFact, attempt: str = "") -> None: ...


class RunRecord(msgspec.Struct):
    """All that the receipts of one run say."""

    planned: Planned
    expected: dict[str, Expected] = {}
    withheld: dict[str, Diagnostic] = {}
    attempts: dict[str, Attempt] = {}
    scan: Scan | None = None
    writing: Writing | None = None
    closed: Closed | None = None
    receipts: int = 0
    head: str = ""
    """The SHA-256 of the last receipt."""

    def learn(self, fact: AnyFact, attempt: str) -> None:
        if isinstance(fact, Expected):
            self.expected[attempt] = fact
        elif isinstance(fact, Withheld):
            self.withheld[attempt] = fact.reason
            if (begun := self.attempts.get(attempt)) and not (begun.launches or begun.answers or begun.runs):
                del self.attempts[attempt]
        elif isinstance(fact, Closed):
            self.closed = fact
        elif isinstance(fact, Started):
            self.attempts[attempt] = Attempt(attempt, fact)
        elif isinstance(fact, ScanFact):
            self._learn_of_scan(fact)
        elif isinstance(fact, WritingStarted):
            self.writing = Writing(fact)
        elif self.writing:
            self.writing.learn(fact, attempt)
        elif isinstance(fact, WritingFact):
            raise KeyError(attempt)
        elif not isinstance(fact, Planned):
            self.attempts[attempt].learn(fact)

    def _learn_of_scan(self, fact: ScanFact) -> None:
        self.scan = self.scan or Scan()
        if isinstance(fact, ScanStarted):
            self.scan.started = fact
        elif isinstance(fact, MutantJudged):
            self.scan.results[fact.id] = fact
        elif isinstance(fact, MutantsWithdrawn):
            for id in fact.ids:
                self.scan.results.pop(id, None)
        else:
            self.scan.ended = fact


class Journal:
    """Writes the receipts of a new run, and keeps what they say in `run`. Safe across threads."""

    def __init__(self, directory: Path, planned: Planned) -> None:
        try:
            directory.mkdir(parents=True)
            (directory / FOLDER).mkdir(mode=0o700)
        except FileExistsError:
            raise codes.OUTPUT_EXISTS.error(directory.name) from None
        except OSError as error:
            raise codes.OUTPUT_UNWRITABLE.error(directory.name, detail=error.strerror or "") from None
        self.directory = directory
        self.run = RunRecord(planned)
        self._lock = threading.Lock()
        self.record(planned)

    def record(self, fact: AnyFact, attempt: str = "") -> None:
        with self._lock, interrupts_deferred():
            data = msgspec.json.encode(Receipt(FORMAT, self.run.head, attempt, fact)) + b"\n"
            name = f"{self.run.receipts + 1:06}-{fact.__struct_config__.tag}.json"
            try:
                write_atomically(self.directory / FOLDER / name, data, mode=0o600)
            except OSError as error:
                raise codes.RECEIPT_UNWRITABLE.error(
                    self.directory.name, detail=error.strerror or ""
                ) from None
            self.run.receipts += 1
            self.run.head = hashlib.sha256(data).hexdigest()
            self.run.learn(fact, attempt)


def receipt_paths(directory: Path) -> list[Path]:
    """The receipts of a run, in the order written."""
    paths = sorted((directory / FOLDER).glob("*.json"), key=lambda path: (path.name.find("-"), path.name))
    if not paths:
        raise codes.RECEIPTS_MISSING.error(directory.name)
    return paths


class _Versioned(msgspec.Struct):
    format: int


def decode(data: bytes, name: str) -> Receipt:
    try:
        if msgspec.json.decode(data, type=_Versioned).format > FORMAT:
            raise codes.FORMAT_TOO_NEW.error(name)
        return msgspec.json.decode(data, type=Receipt)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise codes.RECEIPT_UNREADABLE.error(name) from None


def read_receipts(directory: Path) -> Iterator[tuple[str, str, Receipt]]:
    """Each receipt with its name and digest. The chain is not checked here."""
    for path in receipt_paths(directory):
        name = f"{FOLDER}/{path.name}"
        data = read_receipt(path)
        yield name, hashlib.sha256(data).hexdigest(), decode(data, name)


def read_receipt(path: Path) -> bytes:
    try:
        if path.is_file():  # Reading a pipe would wait for ever.
            return path.read_bytes()
        detail = "It is not a regular file."
    except OSError as error:
        detail = error.strerror or ""
    raise codes.RECEIPT_UNREADABLE.error(f"{FOLDER}/{path.name}", detail=detail)


def read_run(directory: Path) -> RunRecord:
    run: RunRecord | None = None
    for name, digest, receipt in read_receipts(directory):
        if run is None:
            if not isinstance(receipt.fact, Planned):
                raise codes.RECEIPT_UNREADABLE.error(name, detail="The run's first receipt is missing.")
            run = RunRecord(receipt.fact)
        try:
            run.learn(receipt.fact, receipt.attempt)
        except KeyError:
            raise codes.RECEIPT_UNREADABLE.error(name, detail="Its attempt has no start.") from None
        run.receipts += 1
        run.head = digest
    assert run is not None
    if odd := next((attempt for attempt in run.attempts.values() if not _is_possible(attempt)), None):
        raise codes.RECEIPT_UNREADABLE.error(FOLDER, detail=f"Attempt {odd.id} has impossible facts.")
    return run


def _is_possible(attempt: Attempt) -> bool:
    """What reports rely on, though no single receipt's type can say it. Only edited receipts fail this."""
    inputs, verdict = attempt.inputs, attempt.verdict
    if inputs and not inputs.sources:
        return False
    if verdict is None:
        return True
    figures = verdict.fault_opportunities, verdict.qualified_detections, verdict.partial_observations
    judged = {fault.id for fault in (*verdict.faults, *verdict.open_faults)}
    known = inputs is None or judged <= {fault.id for fault in inputs.faults}
    return known and all(0 <= figure <= limits.FAULTS for figure in figures)
