"""The project's suite on the unchanged source: which tests can be trusted, and what each reaches."""

import secrets
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.diagnostics.judging import SOURCE_NOT_IMPORTED, TESTS_VARY
from pytest_xcb.disguise import LEVELS, disguise
from pytest_xcb.runner.bytecode import cached
from pytest_xcb.runner.child.protocol import Warmth
from pytest_xcb.runner.child.reaching import BEFORE_TESTS
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import HASH_SEEDS, Job, Suite, TimeLimits
from pytest_xcb.source.text import encode_source
from pytest_xcb.verdict.results import Run, RunResult
from pytest_xcb.verdict.rules import Soundness, judge_soundness

_ROUNDS = 12


class Reach(msgspec.Struct, frozen=True):
    """For each line, the positions in `tests` of those that ran it."""

    tests: list[str]
    lines: dict[str, dict[int, list[int]]]
    opaque: list[int]
    """Tests that started a process, and so may have run anything."""

    def positions(self, path: str, lines: Iterable[int]) -> set[int]:
        ran = self.lines.get(path, {})
        return {position for line in lines for position in ran.get(line, ())}

    def at_import(self, path: str, lines: Iterable[int]) -> bool:
        return BEFORE_TESTS in self.opaque or BEFORE_TESTS in self.positions(path, lines)

    def named(self, positions: Iterable[int]) -> list[str]:
        return [self.tests[position] for position in sorted(positions) if 0 <= position < len(self.tests)]


@dataclass(frozen=True)
class Survey:
    suite: Suite
    texts: Mapping[str, str]
    collected: tuple[str, ...]
    sound: tuple[str, ...]
    unsound: Mapping[str, str]
    allowances: TimeLimits
    seconds: Mapping[str, float]
    warmth: Warmth | None
    reach: Reach | None
    """`None` where tracing changed what the tests did. Then nothing is assumed of any mutant."""


def trace(runner: Runner, suite: Suite) -> Reach:
    """Only what the tests reach."""
    finished = runner.submit(suite, _tracing(runner, ())).result()
    _require_complete(finished.result)
    return msgspec.convert(finished.measured, Reach, strict=False)


def survey(runner: Runner, suite: Suite, texts: Mapping[str, str]) -> Survey:
    """Tests that are not sound are left out, and the rest must then pass without them."""
    unsound: dict[str, str] = {}
    collected: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    for _ in range(_ROUNDS):
        runs, warmth, reach = _clean_runs(runner, suite, texts, left_out)
        collected = collected or runs[0].result.collected
        soundness = _judge(runs, left_out)
        unsound |= soundness.unsound
        # Where ids vary, the next run's are unknown, so all the cases of that function go.
        varying = {t.partition("[")[0] for t, code in soundness.unsound.items() if code == TESTS_VARY.name}
        left_out += (*soundness.ignored, *soundness.unsound, *varying)
        # Leaving out a test that only skipped changes nothing for the others.
        if not soundness.unsound and all(
            runs[0].result.tests[t].status == "skipped" for t in soundness.ignored
        ):
            break
    else:
        raise codes.SCAN_SUITE_UNUSABLE.error(
            *unsound, detail="Other tests fail each time these are left out."
        )
    if not soundness.sound:
        raise codes.SCAN_SUITE_UNUSABLE.error(*unsound, detail="No test passes in every run.")
    allowances = TimeLimits.calibrated(runner.limits, [runs[-1].result])
    seconds = {test: case.wall_seconds for test, case in runs[-1].result.tests.items()}
    return Survey(suite, texts, collected, soundness.sound, unsound, allowances, seconds, warmth, reach)


def _tracing(runner: Runner, skip: tuple[str, ...]) -> Job:
    return Job(seed=1, allowances=TimeLimits.ceiling(runner.limits, 3), skip=skip, measure="reach")


def _clean_runs(
    runner: Runner, suite: Suite, texts: Mapping[str, str], skip: tuple[str, ...]
) -> tuple[list[Run], Warmth | None, Reach | None]:
    """Two runs where they agree: a traced one, and a control under the other hash seed."""
    pending = (
        runner.submit(suite, _tracing(runner, skip)),
        runner.submit(suite, replace(_control(texts, LEVELS[0], skip), measure="warmth")),
    )
    traced, controlled = (future.result() for future in pending)
    correct, control = [Run("correct", HASH_SEEDS[1], traced.result)], controlled.result
    if traced.result.ending != "complete" or _statuses(control) != _statuses(traced.result):
        # The tracer, the disguise or chance may be the cause.
        jobs = [Job(seed=0, skip=skip), Job(seed=1, skip=skip), _control(texts, LEVELS[-1], skip)]
        *plain, light = runner.run(suite, jobs)
        correct = [Run("correct", seed, result) for seed, result in zip(HASH_SEEDS, plain, strict=True)]
        control = control if _statuses(control) == _statuses(plain[0]) else light
    for run in correct:
        _require_complete(run.result)
    runs = [*correct, Run("control", HASH_SEEDS[0], control)] if control.ending == "complete" else correct
    faithful = _statuses(traced.result) == _statuses(correct[-1].result)
    reach = msgspec.convert(traced.measured, Reach, strict=False) if faithful else None
    return runs, msgspec.convert(controlled.measured, Warmth | None), reach


def _control(texts: Mapping[str, str], level: str, skip: tuple[str, ...]) -> Job:
    """A test that fails on this reads the source, and would kill every mutant without running it."""
    seed, overlay = secrets.token_bytes(16), {}
    for path, text in texts.items():
        overlay[path] = encode_source(disguise(text, seed, LEVELS[0]))
        if level != LEVELS[0]:
            # Only the code that runs is lighter. Its text keeps whole statements that a test could look for.
            with warnings.catch_warnings(action="ignore"):
                code = compile(disguise(text, seed, level), path, "exec", dont_inherit=True)
            overlay |= cached(path, overlay[path], code)
    return Job(overlay, skip=skip)


def _statuses(result: RunResult) -> object:
    return result.ending, {test: case.status for test, case in result.tests.items()}


def _judge(runs: Sequence[Run], left_out: Sequence[str]) -> Soundness:
    def without_left_out(run: Run) -> Run:
        ran = tuple(run.result.tests)
        return msgspec.structs.replace(run, result=msgspec.structs.replace(run.result, collected=ran))

    return judge_soundness([without_left_out(run) for run in runs] if left_out else runs)


def _require_complete(result: RunResult) -> None:
    subjects = [result.culprit] if result.culprit else []
    if result.ending == "wrong_import":
        raise XcbError(SOURCE_NOT_IMPORTED.about(*subjects))
    if result.ending != "complete":
        raise codes.SCAN_SUITE_UNUSABLE.error(*subjects, detail=result.error.partition("\n")[0])
