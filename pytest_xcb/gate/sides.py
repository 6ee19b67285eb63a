"""The suite before and after a change, each in as few whole runs as will do."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.engine.advice import on_connections
from pytest_xcb.engine.baseline import statuses
from pytest_xcb.engine.clean_runs import PLAIN_RUN, CleanRuns, clean_runs, tracing
from pytest_xcb.engine.hidden_files import needed_files
from pytest_xcb.engine.reach import MarkedSources, Reach
from pytest_xcb.gate.dependence import mutants_under
from pytest_xcb.gate.edits import text_or_empty
from pytest_xcb.gate.fingerprints import Inventory
from pytest_xcb.mutants import Mutant
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite, TimeLimits
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.results import RunResult

_MOST_BROKEN_FILES = 5


@dataclass(frozen=True)
class Side:
    """The project before or after the change, and what its tests did with no mutant."""

    subject: Subject
    clean: CleanRuns
    is_checked: bool = False
    """All its tests have met a control. Otherwise each one must, before its kills count."""

    @cached_property
    def reach(self) -> Reach:
        tests = list(self.clean.collected)
        return self.clean.reach or Reach(tests, {}, list(range(len(tests))))

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory(self.subject, self.clean.collected)

    def is_named(self, test: str) -> bool:
        """False if the command line names other tests of its file, and not this one."""
        beside = tuple(name for name in self.subject.tests if name.startswith(test.partition("::")[0]))
        return not beside or test.startswith(beside)

    def seconds(self, tests: Iterable[str]) -> float:
        timed = self.clean.timed.tests
        return sum(timed[test].wall_seconds for test in tests if test in timed)

    def mutants_under(self, tests: Collection[str]) -> Iterable[Mutant]:
        return mutants_under(set(tests), self.subject, self.reach, self.inventory) if tests else ()

    def for_mutating(self, mutants: Iterable[Mutant]) -> CleanRuns:
        return replace(self.clean, texts=self.subject.texts(sorted({mutant.edit.path for mutant in mutants})))


def run_now(runner: Runner, subject: Subject) -> tuple[RunResult, Side | None]:
    """A run as plain pytest makes it, and the side if a traced fork under the other hash seed agrees with it.

    Where they differ, or a test fails or is refused a connection or a file, `check_now` must find out why.
    """
    suite, marked = _suite_and_marks(subject)
    jobs = PLAIN_RUN, tracing(runner, marked).job
    plain, traced = [future.result() for future in [runner.submit(suite, job) for job in jobs]]
    has_no_test = plain.result.ending == "session_failed" and not plain.result.collected  # pytest's status 5
    agree = plain.result.passed and statuses(plain.result) == statuses(traced.result)
    is_isolated = on_connections(plain.refused) or needed_files(suite, plain)
    if is_isolated or not (agree or (has_no_test and traced.measured)):
        return plain.result, None
    return plain.result, _side(runner, subject, suite, plain.result, marked.reach(traced, ()))


def check_now(runner: Runner, subject: Subject) -> Side:
    """By the whole baseline of a scan, which leaves out the tests that are not sound."""
    texts = {path: text for path in subject.sources if (text := text_or_empty(subject, path))}
    return Side(subject, clean_runs(runner, subject.suite(list(texts)), texts), is_checked=True)


@dataclass(frozen=True)
class BaseSide:
    """What could be run of the base."""

    side: Side | None
    failing: Collection[str] = ()
    uncollected: Collection[str] = ()
    """Files that were left out so that the others could run."""
    error: str = ""


def run_base(runner: Runner, subject: Subject, now: Side, unaffected: Collection[str]) -> BaseSide:
    """The `unaffected` tests are collected and not run, unless another test then fails."""
    uncollected: list[str] = []
    unnamed: list[str] = []
    while True:
        try:
            suite, marked = _suite_and_marks(subject)
        except XcbError as error:
            return BaseSide(None, error=error.diagnostic.message)
        suite = replace(suite, cold=now.clean.suite.cold, steady_cases=now.clean.suite.steady_cases)
        job = tracing(runner, marked).job
        traced = runner.submit(suite, replace(job, skip=(*unaffected, *unnamed))).result()
        result = traced.result
        if (
            result.ending == "collection_failed"
            and result.culprit in subject.files
            and result.culprit not in uncollected
            and len(uncollected) < _MOST_BROKEN_FILES
        ):
            uncollected.append(result.culprit)
            subject = _without(subject, result.culprit)
            continue
        # The base runs whole files, since a test that is named now may not be there.
        if not unnamed and (unnamed := [test for test in result.tests if not now.is_named(test)]):
            continue
        if unaffected and not result.passed:
            unaffected = ()
            continue
        if not result.passed:
            (result,) = runner.run(
                suite, [Job(seed=job.seed, skip=tuple(unnamed))]
            )  # The marks may be the cause.
        if result.ending != "complete":
            return BaseSide(None, uncollected=uncollected, error=result.error.partition("\n")[0])
        disturbed = {test for test, _ in statuses(result).items() ^ statuses(traced.result).items()}
        reach = marked.reach(traced, disturbed) if traced.result.ending == "complete" else None
        failing = [test for test, case in result.tests.items() if case.failure]
        return BaseSide(_side(runner, subject, suite, result, reach), failing, uncollected)


def _without(subject: Subject, path: str) -> Subject:
    invocation = subject.invocation
    ignore = f"--ignore={os.path.relpath(subject.root / path, subject.root / invocation.folder)}"
    return replace(subject, invocation=replace(invocation, options=(*invocation.options, ignore)))


def _suite_and_marks(subject: Subject) -> tuple[Suite, MarkedSources]:
    return subject.suite(subject.sources), MarkedSources(
        {path: subject.files[path] for path in subject.sources}
    )


def _side(runner: Runner, subject: Subject, suite: Suite, result: RunResult, reach: Reach | None) -> Side:
    sound = tuple(test for test, case in result.tests.items() if case.status == "passed")
    ignored = tuple(test for test, case in result.tests.items() if case.status in ("skipped", "xfailed"))
    limits = TimeLimits.calibrated(runner.limits, [result])
    return Side(subject, CleanRuns(suite, {}, result.collected, sound, ignored, {}, limits, result, reach))
