"""A scan's baseline, in fewer whole runs where an earlier one found the same tests sound."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace

import msgspec

from pytest_xcb.cache.results import Results
from pytest_xcb.engine.baseline import statuses
from pytest_xcb.engine.clean_runs import PLAIN_RUN, CleanRuns, clean_runs, tracing_a_control
from pytest_xcb.engine.hidden_files import needed_files
from pytest_xcb.engine.reach import MarkedSources, Reach
from pytest_xcb.runner.dependences import UNKNOWN, Dependences
from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Suite, TimeLimits


class _Baseline(msgspec.Struct, frozen=True):
    """Of a suite in which every test is sound."""

    statuses: dict[str, str]
    sound: tuple[str, ...]
    ignored: tuple[str, ...]
    reach: Reach | None
    cold: bool
    steady_cases: dict[str, tuple[str, ...]]


def cached_clean_runs(
    runner: Runner, suite: Suite, texts: Mapping[str, str], plain: Future[Finished], results: Results
) -> CleanRuns:
    """One run for an unchanged project, and two for unchanged test files, if they end as before."""
    if results.has_flaky_tests:
        return clean_runs(runner, suite, texts, plain)
    of_project, of_tests = ("baseline", sorted(texts)), ("sound tests", sorted(texts))
    if kept := results.get(of_project, _Baseline):
        known = replace(suite, cold=kept.cold, steady_cases=kept.steady_cases)
        first = plain.result()
        if kept.steady_cases:  # Only a run that knows of these gives them the same names.
            first = runner.submit(known, PLAIN_RUN).result()
        if statuses(first.result) == kept.statuses:
            return _restored(kept, runner, known, texts, first)
        results.clear()  # A test is flaky, or reads what no digest covers.
    earlier = results.get(of_tests, _Baseline)
    clean = earlier and _after_an_edit(earlier, runner, suite, texts, plain)
    clean = clean or clean_runs(runner, suite, texts, plain)
    if not (clean.unsound or clean.explanation):
        how = clean.suite.cold, dict(clean.suite.steady_cases)
        kept = _Baseline(statuses(clean.timed), clean.sound, clean.ignored, clean.reach, *how)
        results.put(of_project, kept, UNKNOWN)  # Its runs are not observed.
        # With any of these, the two runs would only disagree.
        is_unusual = not clean.reach or clean.reach.opaque or clean.needs_light_control or any(how)
        files = frozenset(test.partition("::")[0] for test in clean.collected)
        if is_unusual:
            results.forget(of_tests)
        else:
            results.put(of_tests, msgspec.structs.replace(kept, reach=None), Dependences(files))
    return clean


def _after_an_edit(
    earlier: _Baseline, runner: Runner, suite: Suite, texts: Mapping[str, str], plain: Future[Finished]
) -> CleanRuns | None:
    """The second run differs from the first in every way that a whole baseline tries one at a time."""
    marked = MarkedSources({path: suite.files[path] for path in texts})
    second = runner.submit(suite, tracing_a_control(runner, marked)).result()
    first = plain.result()
    if second.refused or not statuses(first.result) == statuses(second.result) == earlier.statuses:
        return None
    return replace(_restored(earlier, runner, suite, texts, first), reach=marked.reach(second, ()))


def _restored(
    kept: _Baseline, runner: Runner, suite: Suite, texts: Mapping[str, str], plain: Finished
) -> CleanRuns:
    run = plain.result
    limits = TimeLimits.calibrated(runner.limits, [run])
    clean = CleanRuns(suite, texts, run.collected, kept.sound, kept.ignored, {}, limits, run, kept.reach)
    return replace(clean, hidden=needed_files(suite, plain))
