"""What the runs of a search say of one mutant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from pytest_xcb.runner.suite import HASH_SEEDS, Job
from pytest_xcb.verdict.results import Failure, RunResult
from pytest_xcb.verdict.rules import MutantRun, Outcome, judge_runs, observe

_OVERRUNS = {"memory": "ran out of memory", "processes": "started too many processes"}


@dataclass(frozen=True)
class SearchResult:
    """The runs that decide one mutant."""

    runs: tuple[MutantRun, ...] = ()
    failures: Mapping[str, Failure] = field(default_factory=dict)
    """How each test that caught it failed."""
    reason: str = ""
    cached: bool = False
    """The runs are an earlier scan's."""

    @property
    def outcome(self) -> Outcome:
        return judge_runs(self.runs)[0]

    @property
    def caught_by(self) -> tuple[str, ...]:
        return judge_runs(self.runs)[1]

    @property
    def confirmed(self) -> bool:
        return self.outcome == "missed" and any(run.whole for run in self.runs)


def result_of(runs: Sequence[tuple[Job, RunResult]]) -> SearchResult:
    observed = observe([(HASH_SEEDS[job.seed], result) for job, result in runs])
    whole = [job.to_end and result.passed for job, result in runs]
    finding = SearchResult(
        tuple(msgspec.structs.replace(o, whole=w) for o, w in zip(observed, whole, strict=True))
    )
    if finding.caught_by:
        # The deciding run's, where it has one: a cached kill depends on the code which that run used.
        cases = [(test, result.tests[test]) for _, result in runs for test in failed_in(result)]
        failures = {test: case.failure for test, case in cases if case.failure and test in finding.caught_by}
        return replace(finding, failures=failures)
    if finding.outcome == "unstable":
        return replace(finding, reason=f"{failed_in(runs[0][1])[0]} failed in one run only")
    return replace(finding, reason=next(filter(None, (_flaw(result) for _, result in runs)), ""))


def _flaw(result: RunResult) -> str:
    failures = (result.tests[test].failure for test in overran_in(result))
    if limit := result.overran or next((failure.kind for failure in failures if failure), None):
        return _OVERRUNS.get(limit, "timed out")
    place = f" at {result.culprit}" if result.culprit and result.ending != "session_failed" else ""
    return "" if result.ending == "complete" else result.ending.replace("_", " ") + place


def failed_in(result: RunResult) -> list[str]:
    return [test for test, case in result.tests.items() if case.failure and not case.failure.is_overrun]


def overran_in(result: RunResult) -> list[str]:
    return [test for test, case in result.tests.items() if case.failure and case.failure.is_overrun]
