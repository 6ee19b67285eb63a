"""A scan's baseline: which of the project's tests can be trusted, and what each one reaches."""

import re
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

import msgspec

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.diagnostics.judging import SOURCE_NOT_IMPORTED, TEST_UNSTABLE, TESTS_VARY
from pytest_xcb.diagnostics.projects import SERVICE_NOT_OPENED
from pytest_xcb.disguise import LEVELS
from pytest_xcb.engine.advice import has_network, is_served, on_connections
from pytest_xcb.engine.baseline import Baseline, TrialStep, run_baseline, statuses
from pytest_xcb.engine.explanation import Explanation, explain
from pytest_xcb.engine.hidden_files import needed_files
from pytest_xcb.engine.reach import MarkedSources, Reach
from pytest_xcb.engine.variants import disguised, fresh_seed
from pytest_xcb.runner.bytecode import cached
from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.lookups import HiddenLookup
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite, TimeLimits
from pytest_xcb.verdict.results import Run, RunResult, function_of
from pytest_xcb.verdict.rules import Soundness, judge_soundness

PLAIN_RUN = Job(cold=True, to_end=True, lookups=True)
"""The whole suite as plain pytest runs it."""
_ROUNDS = 12
_COMPILES_BYTECODE = re.compile(r"\b(numba|n?jit|guvectorize)\b")
"""Such a compiler accepts no disguise of a function."""


@dataclass(frozen=True)
class CleanRuns:
    """What the runs on the unchanged source showed."""

    suite: Suite
    texts: Mapping[str, str]
    """The sources to mutate."""
    collected: tuple[str, ...]
    sound: tuple[str, ...]
    ignored: tuple[str, ...]
    """Skipped or xfailed. They run with each mutant, which may make one fail."""
    unsound: Mapping[str, str]
    """Left out, each with its diagnostic code."""
    limits: TimeLimits
    timed: RunResult
    reach: Reach | None
    """`None` where the suite does not run with marks."""
    explanation: Explanation | None = None
    """Where a test was left out, or was refused a connection."""
    hidden: tuple[HiddenLookup, ...] = ()
    """What the tests looked for in vain, and may do more with under plain pytest."""
    needs_light_control: bool = False
    """A test ends otherwise under the full disguise."""


def clean_runs(
    runner: Runner, suite: Suite, texts: Mapping[str, str], plain: Future[Finished] | None = None
) -> CleanRuns:
    """Tests that are not sound are left out, and the rest must then pass without them.

    `plain` is the suite's `PLAIN_RUN`, if that has been submitted.
    """
    plain = plain or runner.submit(suite, PLAIN_RUN)
    marked = MarkedSources({path: suite.files[path] for path in texts})
    others = [control_step(runner, texts), tracing(runner, marked)]
    baseline = run_baseline(
        runner, suite, replace(PLAIN_RUN, cold=False), others, against_cold=True, begun=plain
    )
    earlier = [run.result for run in baseline.correct]
    try:
        clean = _without_unsound(runner, baseline, texts, marked)
    except XcbError as error:
        raise explain(runner, baseline.suite, earlier, lookups=True).added_to(error, suite) from None
    clean = replace(clean, hidden=needed_files(suite, baseline.first))
    if not (clean.unsound or any(finished.refused for finished in baseline.finished)):
        return clean
    explanation = explain(runner, baseline.suite, earlier)
    not_run = [*explanation.skipped, *clean.ignored]
    if not_run and (needed := _servers_needed(runner, clean, explanation)):
        addresses = map(suite.surroundings.variable_names.in_output, needed)
        raise SERVICE_NOT_OPENED.error(*addresses).showing(explanation)
    # A baseline with an explanation is not cached. A server that is down today may be up for the next scan.
    return (
        replace(clean, explanation=explanation)
        if clean.unsound or explanation.connections or not_run
        else clean
    )


def _servers_needed(runner: Runner, clean: CleanRuns, explanation: Explanation) -> list[str]:
    """The refused addresses with which skipped and xfailed tests might run under plain pytest."""
    refused = [advice.value for advice in explanation.connections]
    if explanation.skipped and (served := list(filter(is_served, refused))):
        return served
    if not refused:
        return []
    # Many a test passes without the host that it calls, so only what the others and the imports call counts.
    rest = runner.submit(clean.suite, Job(skip=(*clean.sound, *clean.unsound))).result()
    return [
        advice.value for advice in on_connections(rest.refused) if is_served(advice.value) or has_network()
    ]


def _without_unsound(
    runner: Runner, baseline: Baseline, texts: Mapping[str, str], marked: MarkedSources
) -> CleanRuns:
    first, traced, reach = baseline.correct[0].result, baseline.finished[1], None
    if traced.result.ending == "complete":
        disturbed = statuses(traced.result).items() ^ statuses(first).items()
        reach = marked.reach(traced, {test for test, _ in disturbed})
    unsound: dict[str, str] = {}
    left_out: tuple[str, ...] = ()
    for _ in range(_ROUNDS):
        soundness = _judge(runner, baseline, texts, left_out)
        if not soundness.unsound:
            break
        unsound |= soundness.unsound
        failed = (test for run in baseline.correct for test, case in run.result.tests.items() if case.failure)
        unsound |= {test: TEST_UNSTABLE.name for test in failed if unsound.get(test) == TESTS_VARY.name}
        # Where the cases vary, the next run's ids are unknown, so all the cases of that function go.
        varying = {function_of(test) for test, code in soundness.unsound.items() if code == TESTS_VARY.name}
        left_out += (*soundness.unsound, *varying)
        if not soundness.sound:
            break
        job, control = Job(skip=left_out, to_end=True), control_step(runner, texts, left_out)
        baseline = run_baseline(runner, baseline.suite, job, [control])
    else:
        raise codes.SCAN_SUITE_UNUSABLE.error(
            *unsound, detail="Other tests fail each time these are left out."
        )
    if not soundness.sound and (unsound or not baseline.suite.may_be_empty):
        detail = "No test passes in every run." if first.collected else "pytest found no test to run."
        raise codes.SCAN_SUITE_UNUSABLE.error(*unsound, detail=detail)
    results = [run.result for run in baseline.correct]
    limits = TimeLimits.calibrated(runner.limits, results)
    sound, ignored = soundness.sound, soundness.ignored
    clean = CleanRuns(
        baseline.suite, texts, first.collected, sound, ignored, unsound, limits, results[1], reach
    )
    return replace(clean, needs_light_control=_needs_light_control(baseline))


def tracing(runner: Runner, marked: MarkedSources) -> TrialStep:
    return TrialStep("control", Job(marked.overlay, 1, _slowed_limits(runner), measure="reach"))


def tracing_a_control(runner: Runner, marked: MarkedSources) -> Job:
    """One run for both. Where a test fails in it, only separate runs can tell why."""
    control = control_step(runner, {path: data.decode() for path, data in marked.overlay.items()}).job
    return replace(tracing(runner, marked).job, overlay=control.overlay, to_end=True)


def control_step(
    runner: Runner, texts: Mapping[str, str], skip: tuple[str, ...] = (), *, light: bool = False
) -> TrialStep:
    """A test that fails on this reads the source, and would kill every mutant without running it."""
    seed, overlay = fresh_seed(), {}
    for path, text in texts.items():
        overlay[path] = disguised(path, text, seed, LEVELS[0])
        if light:
            # Only the code that runs is lighter. Its text keeps whole statements that a test could look for.
            lighter = text if _COMPILES_BYTECODE.search(text) else disguised(path, text, seed, LEVELS[-1])
            with warnings.catch_warnings(action="ignore"):
                code = compile(lighter, path, "exec", dont_inherit=True)
            overlay |= cached(path, overlay[path], code)
    return TrialStep("control", Job(overlay, limits=_slowed_limits(runner), skip=skip))


def _slowed_limits(runner: Runner) -> TimeLimits:
    """Marks and disguises slow the code, which must not count against a test."""
    return TimeLimits.ceiling(runner.limits, 3)


def _judge(runner: Runner, baseline: Baseline, texts: Mapping[str, str], skip: tuple[str, ...]) -> Soundness:
    for run in baseline.correct:
        if (
            run.result.collected or run.result.ending != "session_failed"
        ):  # With no test, pytest exits with 5.
            _require_complete(run.result)
    control = baseline.others[0]
    if _needs_light_control(baseline):
        light = control_step(runner, texts, skip, light=True)
        control = light.as_run(baseline.suite, runner.run(baseline.suite, [light.job])[0])
    runs = [*baseline.correct, control] if control.result.ending == "complete" else baseline.correct
    return judge_soundness(_of_tests_run(runs))


def _needs_light_control(baseline: Baseline) -> bool:
    """Whether a test ends otherwise on the control, for which the disguise may be to blame."""
    return statuses(baseline.others[0].result) != statuses(baseline.correct[0].result)


def _of_tests_run(runs: Sequence[Run]) -> list[Run]:
    changed = msgspec.structs.replace
    return [changed(run, result=changed(run.result, collected=tuple(run.result.tests))) for run in runs]


def _require_complete(result: RunResult) -> None:
    subjects = [result.culprit] if result.culprit else []
    if result.ending == "wrong_import":
        raise SOURCE_NOT_IMPORTED.error(*subjects)
    if result.ending != "complete":
        raise codes.SCAN_SUITE_UNUSABLE.error(*subjects, detail=result.error.partition("\n")[0])
