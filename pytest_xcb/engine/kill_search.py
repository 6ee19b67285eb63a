"""The policy for scans: find a test that fails with the mutant, passes without it, and fails with it again.

Short runs only find such a test, or leave the mutant a likely survivor. What decides a verdict is a run
that plain pytest would make: of one test's id, or of the whole suite.
"""

import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import msgspec

from pytest_xcb.diagnostics.judging import TEST_FAILS_ON_CONTROL
from pytest_xcb.diagnostics.scans import SCAN_CONDITIONS_CHANGED
from pytest_xcb.engine.checkpoints import Checkpoints
from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.ranking import LikelyKillers
from pytest_xcb.engine.scheduler import NeededRun, Sharing, Trial
from pytest_xcb.engine.search_result import SearchResult, failed_in, overran_in, result_of
from pytest_xcb.mutants import Mutant
from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import HASH_SEEDS, Job
from pytest_xcb.source.edits import apply_edits
from pytest_xcb.source.text import encode_source
from pytest_xcb.verdict.results import RunResult, function_of

_FLAKINESS_RUNS = 32  # A test that fails three times in ten passes them all once in 90,000.
_FAILURES_IN_A_ROW = 4
"""A test that fails so often with no mutant is not unlucky: it needs another test, or something broke."""


class KillSearch:
    """Searches among the tests that a scan can use, or some of them. Cold mode runs all of them."""

    def __init__(self, clean: CleanRuns, runner: Runner, among: Collection[str] | None = None) -> None:
        self._clean, self._runner = clean, runner
        self._tests = {*clean.sound, *clean.ignored} if among is None else set(among)
        left_out = [test for test in clean.collected if test not in self._tests]
        self._skip = (*left_out, *({*map(function_of, left_out)} - {*map(function_of, self._tests)}))
        self.ranking = LikelyKillers(clean, self._tests)
        self._shared_runs: dict[tuple[str, ...], tuple[Job, RunResult]] = {}
        self._failed_under: dict[str, int] = {}
        """By the mutant's id: the seed of a short run that failed, which the whole run must have too."""
        self._doubted: set[str] = set()
        self._pass_alone: set[str] = set()
        self._checkpoints = Checkpoints(clean, runner, self._finish)
        self.flaky: set[str] = set()
        """Tests found failing on the unchanged source since the baseline. Their kills are void."""
        self.passed_with: dict[str, list[str]] = {}
        """By a survivor's id: tests that were left out for reading a source, and that pass with it."""
        self.earlier: Mapping[str, SearchResult] = {}
        """By the mutant's id: what a scan of the same inputs found."""

    def known(self, mutant: Mutant, *, confirm: bool = False) -> SearchResult | None:
        """What needs no run."""
        finding = self.earlier.get(mutant.id) or self._cached(mutant)
        if finding is None or (confirm and finding.outcome == "missed" and not finding.confirmed):
            return None
        failed = {test for run in finding.runs for test in run.failed}
        return finding if self._tests.issuperset(failed) and self.flaky.isdisjoint(failed) else None

    def _cached(self, mutant: Mutant) -> SearchResult | None:
        return None

    def search(self, mutant: Mutant, *, confirm: bool = False) -> Trial[SearchResult]:
        """With `confirm` it goes straight to the whole suite, so a survivor is never only likely."""
        if not self._tests:
            return SearchResult(reason="no test takes part")
        finding = self.known(mutant, confirm=confirm)
        if finding is None and not confirm and self._runner.mode != "cold":
            finding = yield from self._likeliest_first(mutant)
        while finding is None:
            seed = self._failed_under.get(mutant.id, self._runner.idlest_seed())
            job = replace(self._job([mutant]), seed=seed, to_end=True)
            finding = yield from self._settle(job, (yield from self._run(job)))
        self.ranking.learn(mutant, finding.caught_by)
        if finding.outcome == "missed":
            self.passed_with[mutant.id] = yield from self._passing_readers(mutant, whole=finding.confirmed)
        return finding

    def _passing_readers(self, mutant: Mutant, *, whole: bool) -> Trial[list[str]]:
        """The failure of a test that reads a source proves nothing, but its pass is a pass."""
        readers = [
            test
            for test, code in self._clean.unsound.items()
            if code == TEST_FAILS_ON_CONTROL.name and self.ranking.could_reach(test, mutant)
        ]
        if not readers:
            return []
        job = replace(self._job([mutant]), only=tuple(readers))
        if whole:  # It may check what an earlier test has left.
            kept = {*readers, *map(function_of, readers)}
            skip = tuple(test for test in (*self._skip, *sorted(self.flaky)) if test not in kept)
            job = replace(job, only=None, skip=skip, to_end=True)
        result = yield NeededRun(self._clean.suite, job)
        return [test for test in readers if result.passed and test in result.tests]

    def every_catcher(
        self, mutant: Mutant, tests: Sequence[str], may_depend: Collection[str] = ()
    ) -> Trial[SearchResult]:
        """Which of a few tests catch it. Each must pass alone too, unless it `may_depend` on another."""
        job = replace(self._job([mutant]), only=tuple(tests), stop_at_failure=False)
        runs = [(job, (yield from self._run(job)))] if tests else []
        if runs and (failed := failed_in(runs[0][1])):
            again = _on_other_seed(job)
            unchanged = yield from self._run(replace(again, overlay={}), "if queued")
            runs.append((again, (yield from self._run(again))))
            for test in failed:
                if test not in failed_in(runs[1][1]):
                    yield from self._doubt(test)
                elif test in self._tests and test not in self._pass_alone and test not in may_depend:
                    alone = yield from self._run(replace(again, overlay={}, only=(test,)), "if queued")
                    (self._pass_alone if alone.passed else self.flaky).add(test)
            if not unchanged.passed:
                return SearchResult()  # The search among all tests decides.
        return result_of(runs)

    def run_with(self, mutant: Mutant, tests: Sequence[str]) -> Trial[RunResult]:
        """One run of these tests, up to the first failure. Nothing checks it, so it imports the mutant."""
        return (yield from self._run(self._short_job(mutant, tests, at_import=True)))

    def _job(self, mutants: Iterable[Mutant]) -> Job:
        edits = [mutant.edit for mutant in mutants]
        texts = apply_edits(self._clean.texts, edits)
        overlay = {edit.path: encode_source(texts[edit.path]) for edit in edits}
        seed = zlib.crc32(repr(edits[0]).encode()) % len(HASH_SEEDS)
        return Job(overlay, seed, self._clean.limits, stop_at_failure=True)

    def _short_job(self, mutant: Mutant, tests: Sequence[str], *, at_import: bool) -> Job:
        job = replace(self._job([mutant]), only=tuple(tests), collect_less=True)
        return self._checkpoints.for_finding(job, at_import=at_import)

    def _likeliest_first(self, mutant: Mutant) -> Trial[SearchResult | None]:
        """`None` where only the whole suite can tell."""
        if group := self.ranking.sharing_a_run(mutant):
            key = tuple(member.id for member in group)
            if key not in self._shared_runs:
                job = self._job(group)
                self._shared_runs[key] = job, (yield from self._run(job, "if queued"))
            return result_of([self._shared_runs[key]]) if self._shared_runs[key][1].passed else None
        # A mutant that must be imported gains little from a checkpoint, and may break another file's import.
        is_cheap = self._checkpoints.in_use and not self.ranking.at_import(mutant)
        batches, cover_its_reach = self.ranking.batches(mutant, first_is_cheap=is_cheap)
        runs = []
        for batch in batches:
            job = self._short_job(mutant, batch, at_import=self.ranking.is_entered_at_import(mutant))
            finished = yield from self._finish(job)
            if finished.fork_point == "import":  # So will its later runs have to.
                job = replace(job, checkpoint="import", warm_up=None)
            runs = [(job, finished.result)]
            if finished.result.passed:
                continue
            self._failed_under[mutant.id] = job.seed
            if finished.result.ending == "collection_failed":
                return (yield from self._settle_broken_import(mutant))
            # Not at the end of the trial, since the next mutants begin while it waits for a shared run.
            self.ranking.learn(mutant, self._tests.intersection(failed_in(finished.result)))
            return (yield from self._settle(*runs[0]))
        return result_of(runs) if cover_its_reach else None

    def _settle(self, job: Job, result: RunResult) -> Trial[SearchResult | None]:
        """Whether the mutant caused what this run showed. `None` asks for a new run of the whole suite."""
        if result.passed:
            return result_of([(job, result)])
        failed = failed_in(result)
        for test in (failed or overran_in(result))[:1] if result.ending == "complete" else ():
            if finding := (yield from self._settle_alone(test, job, result)):
                return finding
        if job.only is not None:
            return None
        nothing = () if result.ending == "collection_failed" else None
        unchanged = replace(_on_other_seed(job), overlay={}, only=nothing, to_end=nothing is None)
        if not self.flaky.isdisjoint(failed) or not (yield from self._still_passes(unchanged)):
            return None
        if overran_in(result):  # What failed after that ran in a new process, without the tests before it.
            others = {test: case for test, case in result.tests.items() if test not in failed}
            return result_of([(job, msgspec.structs.replace(result, tests=others))])
        if not failed:
            return result_of([(job, result)])
        again = _on_other_seed(job)
        repeat = yield from self._run(again)
        if failed_in(repeat) and failed[0] not in repeat.tests:
            # Cases made from a set come in another order, so this run stopped short of the killer.
            repeat = yield from self._run(replace(again, stop_at_failure=False))
        return result_of([(job, result), (again, repeat)])

    def _settle_broken_import(self, mutant: Mutant) -> Trial[SearchResult | None]:
        """As for a kill, the run with no mutant comes between two with it."""
        job = replace(self._job([mutant]), to_end=True)
        nothing = replace(_on_other_seed(job), overlay={}, only=(), to_end=False)
        if not (yield from self._still_passes(nothing, "may wait")):
            return None
        result = yield from self._run(job)
        if result.ending == "collection_failed":
            return result_of([(job, result)])
        return (yield from self._settle(job, result))

    def _settle_alone(self, test: str, job: Job, result: RunResult) -> Trial[SearchResult | None]:
        """As `pytest TEST` would. The run with no mutant comes between the two with it, so that a full disk
        or a file that a killed run left cannot pass for a kill."""
        only = (test if test in self._tests else function_of(test),)
        alone = Job({}, _on_other_seed(job).seed, job.limits, only=only)
        alone = replace(alone, checkpoint=job.checkpoint, mutated=job.mutated)
        # An overrun is not repeated, so it stands only if nothing was wrong right after it.
        sharing: Sharing = "may wait" if failed_in(result) else "if queued"
        if (yield from self._checkpoints.passes_unchanged(alone, sharing)):
            if not failed_in(result):
                return result_of([(job, result)])
            again = replace(alone, overlay=job.overlay)
            finding = result_of([(job, result), (again, (yield from self._checkpoints.decide(again)))])
            if finding.caught_by:
                return finding
        yield from self._doubt(test)
        return None

    def _still_passes(self, unchanged: Job, sharing: Sharing = "if queued") -> Trial[bool]:
        """Whether the suite passes with no mutant. If it does only on a later try, what failed is flaky."""
        failing: dict[str, None] = {}
        for attempt in range(_FAILURES_IN_A_ROW):
            result = yield from self._run(unchanged, "if queued" if attempt else sharing)
            if result.passed:
                self.flaky.update(failing)
                return attempt == 0
            failing |= dict.fromkeys(test for test, case in result.tests.items() if case.failure)
        messages = [case.failure.message for case in result.tests.values() if case.failure]
        raise SCAN_CONDITIONS_CHANGED.error(*failing, detail=[*messages, result.error][0].partition("\n")[0])

    def _doubt(self, test: str) -> Trial[None]:
        """A failure that did not repeat: see whether the test both passes and fails with no mutant at all."""
        if test in self._doubted or test not in self._tests:
            return
        self._doubted.add(test)
        passes: list[bool] = []
        while len(passes) < (_FLAKINESS_RUNS if all(passes) else _FAILURES_IN_A_ROW):
            job = Job({}, len(passes) % len(HASH_SEEDS), self._clean.limits, only=(test,), collect_less=True)
            passes.append((yield from self._run(job)).passed)
            if len(set(passes)) > 1:
                self.flaky.add(test)
                return

    def _run(self, job: Job, sharing: Sharing = "never") -> Trial[RunResult]:
        return (yield from self._finish(job, sharing)).result

    def _finish(self, job: Job, sharing: Sharing = "never") -> Trial[Finished]:
        skip = (*self._skip, *sorted(self.flaky))
        finished: list[Finished] = []
        while True:
            result = yield NeededRun(self._clean.suite, replace(job, skip=skip), sharing, finished.append)
            # Under an id that the mutant gave it, a case that was left out would run and fail.
            strays = {function_of(test) for test in failed_in(result) if test not in self._tests}
            if not (strays := strays.intersection(map(function_of, skip))):
                return finished[-1]
            skip += tuple(strays)


def _on_other_seed(job: Job) -> Job:
    return replace(job, seed=(job.seed + 1) % len(HASH_SEEDS))
