"""Joins runs: shards, repeats, and a resumed run with the one that it resumed."""

from collections.abc import Iterable
from pathlib import Path

from pytest_xcb.diagnostics import reports as codes
from pytest_xcb.receipts import FOLDER, read_run
from pytest_xcb.reporting.document import assemble, build_report
from pytest_xcb.reporting.files import JSON, read_report
from pytest_xcb.reporting.groups import split_by
from pytest_xcb.reporting.model import (
    AttemptEntry,
    MutantEntry,
    Report,
    RunEntry,
    ScanEntry,
    UnstartedEntry,
    WritingEntry,
)
from pytest_xcb.reporting.shard_checks import require_like_shards
from pytest_xcb.reporting.shards import join_shards


def load_report(place: Path) -> Report:
    """From a run's folder or its `report.json`. A killed run has only its receipts."""
    if place.is_file():
        return read_report(place)
    if (place / JSON).exists():
        return read_report(place / JSON)
    if (place / FOLDER).is_dir():
        return build_report(read_run(place))
    raise codes.REPORT_MISSING.error(place.resolve().name)


def aggregate(reports: Iterable[Report]) -> Report:
    """Count each attempt once, and derive every figure again."""
    runs: dict[str, RunEntry] = {}
    # With the time of its start: resuming one run twice starts its unstarted attempts twice under one id,
    # and keeping only one of the two would hide an attempt that was made.
    attempts: dict[tuple[str, str], AttemptEntry] = {}
    unstarted: dict[str, UnstartedEntry] = {}
    scans: dict[str, ScanEntry] = {}
    mutants: dict[str, list[MutantEntry]] = {}
    writing: dict[str, WritingEntry] = {}
    for report in reports:
        writing.update((entry.id, entry) for entry in report.writing)
        runs.update((run.id, run) for run in report.runs)
        unstarted.update((entry.id, entry) for entry in report.unstarted)
        of_run = split_by(report.mutants, lambda mutant: mutant.run)
        for scan in report.scans:
            # Shards that have been joined go by the run of the first.
            if scan.run not in scans or len(scan.shards) > len(scans[scan.run].shards):
                scans[scan.run], mutants[scan.run] = scan, of_run.get(scan.run, [])
        for attempt in report.attempts:
            known = attempts.setdefault((attempt.id, attempt.started_at), attempt)
            if known is not attempt and _result(known) != _result(attempt):
                raise codes.ATTEMPT_CONFLICT.error(attempt.contract, detail=f"Attempt {attempt.id}.")
    started = {id for id, _ in attempts}
    ordered = sorted(runs.values(), key=lambda run: (run.started_at, run.id))
    ended = (run for run in ordered if run.id in scans and scans[run.id].mode)
    resumed = {str(run.settings.get("resumes")) for run in ended}
    joined, entries = join_shards(
        runs, [scans[r.id] for r in ordered if r.id in scans.keys() - resumed], mutants
    )
    require_like_shards(runs, joined)
    return assemble(
        runs=ordered,
        attempts=attempts.values(),
        unstarted=[entry for entry in unstarted.values() if entry.id not in started],
        scans=joined,
        mutants=entries,
        writing=[entry for run in ordered for entry in writing.values() if entry.run == run.id],
    )


def _result(attempt: AttemptEntry) -> object:
    return attempt.contract, attempt.arm, attempt.qualified, attempt.role_invocations, attempt.faults
