"""Finds a test that catches a mutant twice, in as few and as short runs as give the same answer."""

import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from pytest_xcb.contracts.model import Fault
from pytest_xcb.mutants import Mutant
from pytest_xcb.runner.child.protocol import Swap
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import HASH_SEEDS, Job
from pytest_xcb.scan.driving import Hunt, Pooled, Ran
from pytest_xcb.scan.location import Location, Module
from pytest_xcb.scan.survey import Survey
from pytest_xcb.scan.suspects import Suspects, files_of, function_of, in_batches
from pytest_xcb.source.edits import Edit
from pytest_xcb.source.text import encode_source
from pytest_xcb.verdict.results import Failure, RunResult
from pytest_xcb.verdict.rules import Outcome
from pytest_xcb.verdict.scan import MutantRun, judge_mutant

_UNCHANGED = Swap(path="", chain=[], code=b"")
_FLAKINESS_RUNS = 32  # A test that fails three times in ten passes them all once in 90,000.


@dataclass(frozen=True)
class Finding:
    sightings: tuple[MutantRun, ...] = ()
    failure: Failure | None = None
    reason: str = ""
    at_import: bool = False

    @property
    def outcome(self) -> Outcome:
        return judge_mutant(self.sightings)[0]

    @property
    def caught_by(self) -> tuple[str, ...]:
        return judge_mutant(self.sightings)[1]


class Hunter:
    """Hunts with a survey's sound tests, or some of them. In cold mode, the oracle, it takes no short cut."""

    def __init__(self, survey: Survey, runner: Runner, among: Collection[str] | None = None) -> None:
        self._survey = survey
        self._tests = set(survey.sound if among is None else among)
        self._files = files_of(survey.collected)
        self._modules = {path: Module(path, text) for path, text in survey.texts.items()}
        self._skip = tuple(test for test in survey.collected if test not in self._tests)
        plain = runner.mode == "cold"
        self._suspects = None if plain or survey.reach is None else Suspects(survey.reach, self._tests)
        self._passes_alone: dict[tuple[str, str], bool] = {}
        self._idlest_seed = runner.idlest_seed
        self._doubted: set[str] = set()
        self._collect_alone: set[tuple[str, ...]] = set()
        taking_part = set(map(function_of, self._tests))
        self._skip += tuple({function_of(test) for test in self._skip} - taking_part)
        self.flaky: set[str] = set()
        """Tests found failing on the unchanged source since the survey. Their kills must be hunted again."""

    def hunt(self, mutant: Mutant) -> Hunt[Finding]:
        path, reach = mutant.edit.path, self._survey.reach
        site = self._modules[path].site(mutant)
        seed = zlib.crc32(mutant.id.encode()) % len(HASH_SEEDS)
        job = Job(site.overlay, seed, self._survey.allowances, stop_at_failure=True)
        at_import = reach is not None and reach.at_import(path, site.needed)
        if not self._tests:
            return Finding(reason="no test takes part")
        finding = None
        if self._suspects and reach is not None:
            if not (at_import or reach.opaque or reach.positions(path, site.needed)):
                return Finding(reason="no test reaches it")
            quick = replace(job, swap=self._swap(mutant, site))
            finding = yield from self._likeliest_first(quick, mutant, site, self._suspects)
        if finding is None:
            finding = yield from self._in_order(job)
            if self._suspects:
                self._suspects.learn(mutant, finding.caught_by)
        return replace(finding, at_import=at_import)

    def every_catcher(self, mutant: Mutant, tests: list[str]) -> Hunt[Finding]:
        """Which of a few tests catch it. They run to the end, so that each gets its credit."""
        if not tests:
            return Finding()
        site = self._modules[mutant.edit.path].site(mutant)
        job = Job(site.overlay, 0, self._survey.allowances)
        job = self._only(replace(job, swap=self._swap(mutant, site)), tests)
        result = yield from self._run(job)
        if result.ending != "complete" and job.swap:
            job = replace(job, swap=None)
            result = yield from self._run(job)
        runs = [(job, result)]
        if result.ending == "complete" and _failed(result):
            runs.append((_on_other_seed(job), (yield from self._run(_on_other_seed(job)))))
            for test in _failed(result):
                if test not in _failed(runs[1][1]):
                    yield from self._doubt(test)
                elif not (yield from self._is_innocent_alone(test, self._only(job, [test]))):
                    self.flaky.add(test)
        return self._finding(runs)

    def _swap(self, mutant: Mutant, site: Location) -> Swap | None:
        reach, path = self._survey.reach, mutant.edit.path
        if not self._suspects or reach is None or reach.at_import(path, site.needed):
            return None
        return site.swap

    def _likeliest_first(
        self, job: Job, mutant: Mutant, site: Location, suspects: Suspects
    ) -> Hunt[Finding | None]:
        """`None` unless it is clear: all pass, or one test fails twice and passes without the mutant."""
        job, result = yield from self._until_failure(job, mutant, site, suspects)
        if result.ending == "collection_failed" and files_of(job.first) in self._collect_alone:
            return self._finding([(job, result)])
        if result.ending != "complete":
            return None
        if not _failed(result):
            return self._finding([(job, result)])
        test = _failed(result)[0]
        again = _narrowed(_on_other_seed(job), [test])
        if job.only_first and not job.swap and len(files_of(job.first)) < len(self._files):
            # A mutant that breaks the import of any test file is inconclusive, not caught.
            again = self._only(again, [test])
        repeat = yield from self._run(again)
        if repeat.ending == "collection_failed":
            return None
        if _failed(repeat) != [test] or not (yield from self._is_innocent_alone(test, again)):
            yield from self._doubt(test)
            return None
        suspects.learn(mutant, [test])
        return self._finding([(job, result), (again, repeat)])

    def _until_failure(self, job: Job, mutant: Mutant, site: Location, suspects: Suspects) -> Hunt[Ran]:
        """The suspects, and then the whole suite in its own order: a test that never runs the mutant
        can still notice what it left in a cache, a fixture or a global."""
        reaching = suspects.reaching(mutant, site)
        ranked = suspects.ranked(mutant, reaching)
        first, others = (ranked, []) if job.swap else in_batches(ranked)
        seconds = self._survey.seconds
        most_of_suite = bool(others) and 2 * sum(seconds.get(t, 0.0) for t in ranked) > sum(seconds.values())
        # Without a swap each test must be collected, so the first run takes only the best guesses.
        line = self._modules[mutant.edit.path].lines[mutant.line - 1]
        guess = [] if job.swap else suspects.closest(mutant, line)
        first = list(dict.fromkeys([*guess, *first]))
        for batch in filter(None, [first] if most_of_suite else [first, others]):
            result = yield from self._run(narrow := _narrowed(job, batch))
            if result.ending != "complete" or _failed(result):
                return narrow, result
        if ranked and not most_of_suite:
            # A table and the function that reads it often clash. With no test known to depend on a mutant,
            # the whole suite is its first real trial: it only waits for an idle lane, and shares with none.
            kind = (self, bool(mutant.function)) if reaching else mutant.id
            shared: Ran | None = yield Pooled(mutant, site.in_header, self._run_together, kind)
            if shared:
                return shared
            job = replace(job, seed=self._idlest_seed())
        return job, (yield from self._run(job))

    def _run_together(self, edits: list[Edit]) -> Hunt[Ran | None]:
        result = yield from self._run(job := self._with_all(edits))
        return (job, result) if _all_passed(result) else None

    def _with_all(self, edits: list[Edit]) -> Job:
        texts = Fault("", tuple(edits), "").apply(self._survey.texts)
        overlay = {edit.path: encode_source(texts[edit.path]) for edit in edits}
        return Job(overlay, self._idlest_seed(), self._survey.allowances, stop_at_failure=True)

    def _in_order(self, job: Job) -> Hunt[Finding]:
        """As plain `pytest -x` would run it, and once more if a test fails."""
        runs = [(job, (yield from self._run(job)))]
        if runs[0][1].ending == "complete" and _failed(runs[0][1]):
            again = _on_other_seed(job)
            runs.append((again, (yield from self._run(again))))
        if self._finding(runs).outcome == "unstable":
            for test in {test for _, result in runs for test in _failed(result)}:
                yield from self._doubt(test)
            (_, first), (again, second) = runs
            if _failed(second) and _failed(first)[0] not in second.tests:
                # Cases made from a set come in another order, so the second run stopped short of the killer.
                whole = yield from self._run(replace(again, stop_at_failure=False))
                runs[1] = again, whole if whole.ending == "complete" else second
        return self._finding(runs)

    def _only(self, job: Job, tests: Iterable[str]) -> Job:
        """These tests, with every test file imported."""
        return replace(_narrowed(job, tests), also_import=self._files)

    def _run(self, job: Job) -> Hunt[RunResult]:
        skip = (*self._skip, *self.flaky)
        result: RunResult = yield self._survey.suite, replace(job, skip=skip, warmth=self._survey.warmth)
        if not (job.swap or job.also_import) and result.ending == "complete":
            self._collect_alone.add(files_of(job.first))
        return result

    def _is_innocent_alone(self, test: str, job: Job) -> Hunt[bool]:
        """Whether it was the mutant, and not being run on its own, that failed the test."""
        key = test, _setting(job)
        if key not in self._passes_alone:
            # A pass under another mutant proves nothing: that one may have removed what the test trips on.
            result = yield from self._run(replace(job, overlay={}, swap=job.swap and _UNCHANGED))
            self._passes_alone[key] = test in result.tests and result.tests[test].status == "passed"
        return self._passes_alone[key]

    def _doubt(self, test: str) -> Hunt[None]:
        """A failure that did not repeat: see whether the test both passes and fails with no mutant at all."""
        if test in self._doubted or test not in self._tests:
            return
        self._doubted.add(test)
        statuses = set()
        for number in range(_FLAKINESS_RUNS):
            job = Job(seed=number % len(HASH_SEEDS), allowances=self._survey.allowances)
            result = yield self._survey.suite, self._only(job, [test])
            statuses |= {case.status for case in result.tests.values()}
            if len(statuses) > 1:
                self.flaky.add(test)
                return

    def _finding(self, runs: list[tuple[Job, RunResult]]) -> Finding:
        sightings = tuple(_sighting(job, result) for job, result in runs)
        outcome, caught_by = judge_mutant(sightings)
        first = runs[0][1]
        if caught_by:
            return Finding(sightings, first.tests[caught_by[0]].failure)
        if outcome == "unstable":
            return Finding(sightings, reason=f"{_failed(first)[0]} failed in one run only")
        return Finding(sightings, reason=_why_inconclusive(runs) if outcome == "inconclusive" else "")


def _sighting(job: Job, result: RunResult) -> MutantRun:
    evaded = tuple(test for test, case in result.tests.items() if case.status in ("skipped", "xfailed"))
    return MutantRun(result.ending, HASH_SEEDS[job.seed], len(result.tests), tuple(_failed(result)), evaded)


def _why_inconclusive(runs: list[tuple[Job, RunResult]]) -> str:
    for _, result in runs:
        if result.ending != "complete":
            return result.ending.replace("_", " ") + (f" at {result.culprit}" if result.culprit else "")
    return "tests skipped or xfailed"


def _failed(result: RunResult) -> list[str]:
    return [test for test, case in result.tests.items() if case.status == "failed"]


def _all_passed(result: RunResult) -> bool:
    return result.ending == "complete" and all(case.status == "passed" for case in result.tests.values())


def _narrowed(job: Job, tests: Iterable[str]) -> Job:
    return replace(job, first=tuple(tests), only_first=True)


def _setting(job: Job) -> str:
    """What else is in the process when the job's first test runs."""
    return "collected" if job.swap else "imported" if job.also_import else "nothing"


def _on_other_seed(job: Job) -> Job:
    return replace(job, seed=(job.seed + 1) % len(HASH_SEEDS))
