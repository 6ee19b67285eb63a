"""A contract whose faults are being chosen. Nothing reaches the disk until it is frozen."""

import ast
import contextlib
import dataclasses
import hashlib
import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from pytest_xcb import limits
from pytest_xcb.authoring.origin import sampling_of
from pytest_xcb.authoring.writing import write_files
from pytest_xcb.budget import Budget, OutOfTime
from pytest_xcb.contracts.demonstration import demonstrate
from pytest_xcb.contracts.faults import fault_id, is_open, read_fault
from pytest_xcb.contracts.load import interpret
from pytest_xcb.contracts.lock import Lock, decode_lock, encode_lock, lock_of, lock_path, require_faults
from pytest_xcb.contracts.model import Fault, LoadedContract
from pytest_xcb.contracts.snapshot import take_snapshot
from pytest_xcb.diagnostics import XcbError, judging
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.diagnostics.evidence import FORMAT_TOO_NEW
from pytest_xcb.diagnostics.exercise import OPTIONS_INVALID
from pytest_xcb.diagnostics.workspace import WORKSPACE_CONFLICT
from pytest_xcb.project import catalog
from pytest_xcb.project.configuration import pytest_setting
from pytest_xcb.project.layout import module_name
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import RunLimits
from pytest_xcb.source.text import parse_source, read_file
from pytest_xcb.verdict.rules import FaultVerdict

Progress = Callable[[int, int], None]


class Note(msgspec.Struct, frozen=True, omit_defaults=True):
    """A line on one fault, mutant or commit."""

    id: str
    reason: str
    kept_at: str = ""


class Frozen(msgspec.Struct):
    """What a command did to one contract."""

    contract: str
    observed_only: bool
    faults: list[str]
    open_faults: list[str]
    added: list[str]
    """The faults, open or not, that had no file before."""
    promoted: list[str]
    """Open faults that the reference now catches."""
    carried: list[str] = msgspec.field(default_factory=list)
    recovered: list[Note] = msgspec.field(default_factory=list)
    """The subject of each commit that has become a fault."""
    gaps: list[Note] = msgspec.field(default_factory=list)
    """Where each open mutant is, and what it changes."""
    lost: list[Note] = msgspec.field(default_factory=list)
    passed_over: list[Note] = msgspec.field(default_factory=list)
    kept: str | None = None
    """The folder with the replaced and removed files that Git does not have."""
    searched: str = ""
    """How far a search of the history got."""


class FaultSelection:
    """A contract as it was read, and the faults that it is to be frozen with."""

    def __init__(
        self, project: Path, name: str, runner: Runner, progress: Progress, state: Path | None = None
    ) -> None:
        """Files that freezing replaces are saved under the `state` folder."""
        self.snapshot = take_snapshot(project, name)
        self.bare = interpret(dataclasses.replace(self.snapshot, faults={}))
        """The contract without its faults."""
        self._lock_file = _lock_file(project, name)
        self.lock = _earlier_lock(self._lock_file)
        self.files: dict[str, bytes] = {}
        """The fault files that the contract is to have, by their paths in the project."""
        self._faults: dict[str, Fault] = {}
        self._paths: dict[str, str] = {}
        self._shapes: dict[str, str] = {}
        self._correct = {path: _shape(text, path) for path, text in self.bare.sources.items()}
        self._runner, self._progress, self._state = runner, progress, state

    def path_for(self, file_name: str, *, open: bool = False) -> str:
        return posixpath.join(catalog.FAULTS, self.bare.name, catalog.OPEN if open else "", file_name)

    def admit(self, path: str, data: bytes) -> None:
        """Refuses a fault that does not apply or compile, changes nothing, or repeats another."""
        if len(self.files) >= limits.FAULTS:
            raise codes.CONTRACT_TOO_LARGE.error(path, detail=f"The limit is {limits.FAULTS} faults.")
        fault = read_fault(path, data, self.bare.sources, self.snapshot.root)
        faulted = fault.apply(self.bare.sources)
        shapes = self._correct | {edit.path: "" for edit in fault.edits}
        shapes = {source: shape or _shape(faulted[source], path) for source, shape in shapes.items()}
        if shapes == self._correct:
            raise codes.FAULT_CHANGES_NOTHING.error(path)
        shape = "".join(shapes.values())
        if other := self._paths.get(fault.id.casefold()):
            raise codes.FAULT_DUPLICATE.error(path, other, detail="They have the same id.")
        if other := self._shapes.get(shape):
            raise codes.FAULT_DUPLICATE.error(path, other, detail="They make the same change.")
        self._paths[fault.id.casefold()] = self._shapes[shape] = path
        self.files[path], self._faults[path] = data, dataclasses.replace(fault, open=False)

    def offer(self, path: str, data: bytes) -> str:
        """Admits a fault that the command can do without. Returns why not, if it is refused."""
        try:
            self.admit(path, data)
        except XcbError as error:
            refusal = error.diagnostic
            if refusal.code == codes.FAULT_DUPLICATE.name:
                return SAME_AS + fault_id(refusal.subjects[1])
            if refusal.code not in _REFUSALS:
                raise
            return _REFUSALS[refusal.code]
        return ""

    def judge(self) -> dict[str, FaultVerdict]:
        """Runs the reference on every admitted fault, open ones too, and answers by path.

        With no reference, a fault is `missed` unless it breaks the import of the sources.
        """
        contract = dataclasses.replace(self.bare, faults=tuple(self._faults.values()))
        if contract.reference_tests:
            # A new mutant that only times out is not worth the full limit in every later demonstration.
            new = (
                path
                for path, data in self.files.items()
                if path not in self.snapshot.faults and sampling_of(path, data)
            )
            verdicts = demonstrate(contract, self._runner, self._progress, set(map(fault_id, new))).verdicts
        else:
            verdicts = self._judge_imports(contract)
        by_id = {verdict.id: verdict for verdict in verdicts}
        return {path: by_id[fault.id] for path, fault in self._faults.items()}

    def judge_within(self, budget: Budget) -> dict[str, FaultVerdict]:
        """As `judge`, in the order admitted. Those that the budget leaves no time for are absent."""
        if budget.seconds is None or not self.bare.reference_tests:
            return self.judge()
        contract = dataclasses.replace(self.bare, faults=tuple(self._faults.values()))
        verdicts: list[FaultVerdict] = []
        try:
            with budget.enforced():
                demonstrate(contract, self._runner, self._progress, on_verdict=verdicts.append)
        except OutOfTime:
            self._runner.cancel()
            self._progress(0, 0)
        paths = {fault.id: path for path, fault in self._faults.items()}
        return {paths[verdict.id]: verdict for verdict in verdicts}

    def file_as(self, path: str, verdict: FaultVerdict) -> None:
        """Moves a fault into or out of `open/`, as its verdict says."""
        data = self.files.pop(path)
        self.files[self.path_for(posixpath.basename(path), open=verdict.outcome != "caught")] = data

    def require_demonstrated(self, verdicts: Mapping[str, FaultVerdict]) -> None:
        """For the faults that a person chose. An open one that the reference now catches is one no more."""
        failed = {}
        for path, verdict in verdicts.items():
            if verdict.outcome == "caught":
                self.file_as(path, verdict)
            elif not is_open(path) and (self.bare.reference_tests or verdict.outcome != "missed"):
                failed[path] = verdict
        if failed:
            raise judging.FAULT_NOT_DEMONSTRATED.error(*(f"{path} ({why(v)})" for path, v in failed.items()))

    def freeze(self, set_aside: Mapping[str, bytes] | None = None) -> Frozen:
        """Writes the chosen faults, any that are `set_aside`, and the lock, and removes the other faults."""
        contract = interpret(dataclasses.replace(self.snapshot, faults=self.files))
        require_faults(contract)
        lock = lock_of(contract)
        before = self.snapshot.faults
        files: dict[str, bytes | None] = {**dict.fromkeys(before), **(set_aside or {}), **self.files}
        files[lock_path(contract.name)] = encode_lock(lock)
        self._require_unchanged()
        kept = write_files(contract.project, files, {**before, **self._lock_file}, self._state)
        known = {fault_id(path): is_open(path) for path in before}
        return Frozen(
            contract=contract.name,
            observed_only=not contract.reference_tests,
            faults=lock.faults,
            open_faults=lock.open_faults,
            added=[fault.id for fault in contract.faults if fault.id not in known],
            promoted=[fault for fault in lock.faults if known.get(fault)],
            kept=str(self._state / kept) if self._state and kept else None,
        )

    def _require_unchanged(self) -> None:
        """An edit of a file that is not rewritten counts too: it would make the new lock stale at once."""
        now = take_snapshot(self.snapshot.project, self.snapshot.name)
        if edited := {path for path, _ in now.digests().items() ^ self.snapshot.digests().items()}:
            raise WORKSPACE_CONFLICT.error(*sorted(edited))

    def _judge_imports(self, contract: LoadedContract) -> tuple[FaultVerdict, ...]:
        modules = [module_name(source, contract.pythonpath) for source in contract.sources]
        path = f"{contract.tests_dir}/test_xcb_import.py"
        test = f"def test_import():\n    for name in {modules!r}:\n        __import__(name)\n"
        probe = dataclasses.replace(contract, reference={path: test.encode()}, reference_tests=(path,))
        try:
            verdicts = demonstrate(probe, self._runner, self._progress).verdicts
        except XcbError as error:
            if error.diagnostic.code != judging.REFERENCE_FAILED.name:
                raise
            detail = error.diagnostic.detail
            raise codes.SOURCE_DOES_NOT_IMPORT.error(*self.snapshot.sources, detail=detail) from None
        return tuple(
            v if v.outcome == "missed" else FaultVerdict(v.id, "inconclusive", reason="it breaks the import")
            for v in verdicts
        )


SAME_AS = "it is the same as the fault "
_REFUSALS = {
    codes.FAULT_DOES_NOT_APPLY.name: "it does not apply to the current source",
    codes.FAULT_DOES_NOT_COMPILE.name: "the source does not compile with it",
    codes.FAULT_CHANGES_NOTHING.name: "it changes no code",
    codes.FAULT_OUTSIDE_SOURCES.name: "it edits a file that is not among the sources",
}


def run_limits(project: Path) -> RunLimits:
    """From the project's pytest settings, so that a contract is frozen and run under the same limits."""

    def setting(key: str, default: float) -> float:
        with contextlib.suppress(ValueError):
            if 0 < (value := float(" ".join(pytest_setting(project, key)) or default)) < 1e12:
                return value
        raise OPTIONS_INVALID.error(key, detail="It must be a number above 0.")

    return RunLimits(
        cpu_seconds=setting("xcb_test_cpu_seconds", RunLimits.cpu_seconds),
        wall_seconds=setting("xcb_test_wall_seconds", RunLimits.wall_seconds),
        memory_mb=int(setting("xcb_memory_mb", RunLimits.memory_mb)),
    )


def why(verdict: FaultVerdict) -> str:
    if verdict.outcome == "missed":
        return "the reference tests do not catch it"
    return f"{verdict.outcome}: {verdict.reason}" if verdict.reason else verdict.outcome


def _shape(text: str, name: str) -> str:
    """The same for two texts that differ only in comments and layout."""
    return hashlib.sha256(
        ast.dump(parse_source(text, name, codes.FAULT_DOES_NOT_COMPILE)).encode()
    ).hexdigest()


def _lock_file(project: Path, name: str) -> dict[str, bytes]:
    """The lock's bytes by its path; empty if there is none."""
    path = lock_path(name)
    return {path: read_file(project / path, path, limits.LOCKED_BYTES)} if (project / path).exists() else {}


def _earlier_lock(file: Mapping[str, bytes]) -> Lock | None:
    """A damaged lock counts as none, since freezing is how it is mended."""
    try:
        return next((decode_lock(data, path) for path, data in file.items()), None)
    except XcbError as error:
        if error.diagnostic.code == FORMAT_TOO_NEW.name:
            raise
        return None
