"""The `writing` entries of a report, from the receipts of `--xcb-write`."""

import hashlib
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import asdict, replace

from pytest_xcb.diagnostics.judging import TEST_FAILS_ON_CORRECT
from pytest_xcb.diagnostics.scans import SCAN_INTERRUPTED
from pytest_xcb.diagnostics.writing import WRITE_INTERRUPTED
from pytest_xcb.receipts import RunRecord
from pytest_xcb.reporting.model import (
    FaultEntry,
    Gain,
    RefusedFault,
    RoleEntry,
    ScanEntry,
    SuspectedBug,
    WritingEntry,
)
from pytest_xcb.verdict.facts import Answered, Role
from pytest_xcb.verdict.rules import FaultVerdict
from pytest_xcb.verdict.scan import MutantJudged
from pytest_xcb.verdict.writing import Authored, Writing


def writing_entries(
    run: RunRecord, role_entry: Callable[[Role, Sequence[Answered]], RoleEntry]
) -> list[WritingEntry]:
    writing = run.writing
    if writing is None:
        return []
    scanned = run.scan.mutants if run.scan else []
    entries = []
    for arm in writing.arms.values():
        roles = [role_entry(launch.role, arm.answers[n : n + 1]) for n, launch in enumerate(arm.launches)]
        entries.append(_entry(run.planned.run_id, writing, scanned, arm, roles))
    return entries


def with_advice_for(run: RunRecord, scan: ScanEntry) -> ScanEntry:
    """Unlike other scans, the one before writing cannot be resumed."""
    interrupted = scan.diagnostic and scan.diagnostic.code == SCAN_INTERRUPTED.name
    if interrupted and "write" in run.planned.settings:
        return replace(scan, diagnostic=WRITE_INTERRUPTED.about())
    return scan


def _entry(
    run_id: str,
    writing: Writing,
    scanned: Sequence[MutantJudged],
    author: Authored,
    roles: Sequence[RoleEntry],
) -> WritingEntry:
    started, kept, invented = writing.started, author.kept, writing.invented_mutants
    shown, sealed = ([m for m in scanned if writing.groups.get(m.id) == side] for side in ("shown", "sealed"))
    verdicts = author.verdicts()
    dropped = {test.test: test.code for stage in author.stages for test in stage.dropped}
    return WritingEntry(
        **asdict(author.arm),
        id=author.id,
        run=run_id,
        sealed=_gain(sealed, verdicts),
        shown=_gain(shown, verdicts),
        invented=_gain(invented, verdicts),
        scored=author.scored is not None,
        sealed_digest=_digest(started.sources, [*sealed, *invented]),
        rounds=sum(launch.role == "author" for launch in author.launches),
        role_invocations=len(author.launches),
        roles=tuple(roles),
        sources=tuple(started.sources),
        tests_dir=started.tests_dir,
        files=tuple(posixpath.normpath(f"{started.tests_dir}/{name}") for name in kept.files),
        tests=len(kept.tests),
        suspected_bugs=tuple(_suspected_bugs(author)),
        dropped_tests={test: code for test, code in dropped.items() if code != TEST_FAILS_ON_CORRECT.name},
        refused_faults=tuple(RefusedFault(f.id, f.path, f.refusal) for f in writing.invented if not f.mutant),
        faults=tuple(_faults(author, [*sealed, *invented, *shown], verdicts)),
        disguise=started.disguise,
        diagnostic=author.ended.stopped if author.ended else WRITE_INTERRUPTED.about(),
        seconds=author.ended.seconds if author.ended else None,
    )


def _gain(faults: Sequence[MutantJudged], verdicts: Mapping[str, FaultVerdict]) -> Gain:
    before = {fault.id for fault in faults if fault.caught_by}
    new = {fault.id for fault in faults if fault.id in verdicts and verdicts[fault.id].caught_by}
    return Gain(len(before), len(before | new), len(faults))


def _digest(sources: Mapping[str, str], faults: Iterable[MutantJudged]) -> str:
    patches = sorted((fault.id, fault.patch) for fault in faults)
    return hashlib.sha256(msgspec.json.encode([sorted(sources.items()), patches])).hexdigest()


def _suspected_bugs(author: Authored) -> Iterator[SuspectedBug]:
    """Each once, though an author may send it in every round."""
    seen = set()
    for judged in author.rounds:
        for test in judged.kept.dropped:
            if test.code != TEST_FAILS_ON_CORRECT.name or not (found := test.failure):
                continue
            if (key := (test.test.partition("::")[2], found.statement, found.message)) not in seen:
                seen.add(key)
                yield SuspectedBug(
                    test.test, judged.number, found.statement, found.message, found.actual, found.expected
                )


def _faults(
    author: Authored, faults: Sequence[MutantJudged], verdicts: Mapping[str, FaultVerdict]
) -> Iterator[FaultEntry]:
    trials = [stage.judgement for stage in author.stages if stage.judgement]
    results = {run.variant: run.result for trial in trials for run in trial.runs if run.purpose == "fault"}
    for fault in faults:
        found = verdicts.get(fault.id, FaultVerdict(fault.id, "not_run"))
        cases = results[fault.id].tests if fault.id in results else {}
        kinds = {
            failure.kind for test in found.caught_by if test in cases and (failure := cases[test].failure)
        }
        yield FaultEntry(
            found.id, found.outcome, found.caught_by, tuple(sorted(kinds)), found.suspects, found.reason
        )
