"""Shows why tests fail on the correct source, by one more run that decides nothing.

Secrets are masked in its texts. They hold all else that the tests printed, so they are never stored.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from pytest_xcb.diagnostics import XcbError, printable
from pytest_xcb.engine import advice
from pytest_xcb.engine.advice import Advice
from pytest_xcb.engine.hidden_files import advice_on, needed_files
from pytest_xcb.runner.lookups import HiddenLookup
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite
from pytest_xcb.verdict.results import Failure, RunResult

_MOST_SHOWN = 5
_WIDTH = 72


class _Output(msgspec.Struct):
    failed: dict[str, str] = {}
    skipped: dict[str, str] = {}


@dataclass(frozen=True)
class Explanation:
    """What pytest prints of each test or file that failed or was skipped, and what may have caused it."""

    result: RunResult
    failed: Mapping[str, str]
    skipped: Mapping[str, str]
    connections: Sequence[Advice]
    """They are known for the whole run, and not by test."""
    by_test: Mapping[str, Sequence[Advice]] = field(default_factory=dict)
    hidden: Sequence[HiddenLookup] = ()

    def advice_for(self, tests: Collection[str]) -> list[Advice]:
        own = (entry for test in tests for entry in self.by_test.get(test, ()))
        return list(dict.fromkeys([*self.connections, *own]))

    @property
    def causes(self) -> list[Advice]:
        hidden = map(advice_on, self.hidden[:_MOST_SHOWN])
        return _once_each([*self.advice_for([*self.failed, *self.skipped]), *hidden])

    def added_to(self, error: XcbError, suite: Suite) -> XcbError:
        """The diagnostic is the last thing on the screen, so a known cure becomes its next action."""
        diagnostic = error.diagnostic
        if cure := next((cause for cause in self.causes if cause.setting), None):
            action = suite.surroundings.variable_names.in_output(str(cure))
            diagnostic = msgspec.structs.replace(diagnostic, next_action=action)
        return XcbError(diagnostic).showing(self)

    def __str__(self) -> str:
        lines = []
        for test, text in list(self.failed.items())[:_MOST_SHOWN]:
            lines += [f" {test} ".center(_WIDTH, "_"), *text.expandtabs().splitlines()]
        if (more := len(self.failed) - _MOST_SHOWN) > 0:
            lines.append(f"And {more} more.")
        if causes := self.causes:
            lines += ["", *map(str, causes)]
        return "\n".join(map(printable, lines)).strip("\n")


def explain(
    runner: Runner, suite: Suite, earlier: Sequence[RunResult] = (), *, lookups: bool = False
) -> Explanation:
    """The tests that overran a time limit in the `earlier` runs are not waited for again."""
    overran = {
        test: failure
        for result in earlier
        for test, failure in _failures(result).items()
        if failure.kind in ("cpu", "wall")
    }
    job = Job(skip=tuple(overran), measure="output", cold=lookups, lookups=lookups)
    finished = runner.submit(suite, job).result()
    result = finished.result
    try:
        output = msgspec.convert(finished.measured or {}, _Output)
    except msgspec.ValidationError:  # A candidate wrote it.
        output = _Output()
    failures = _failures(result) | overran
    failed = {test: failure.message for test, failure in failures.items()} | output.failed
    if result.ending != "complete":
        failed.setdefault(result.culprit or "the run", result.error)
    by_test = {
        test: [
            *(advice.on_limit(failures[test].kind, runner.limits) if test in failures else ()),
            *advice.on_imports(text, suite),
            *advice.on_files(text, suite),
            *advice.on_variables(text, suite),
        ]
        for test, text in (output.skipped | failed).items()
    }
    connections, hidden = advice.on_connections(finished.refused), needed_files(suite, finished)
    return Explanation(result, failed, output.skipped, connections, by_test, hidden)


def _once_each(causes: Sequence[Advice]) -> list[Advice]:
    """Of those that ask for the same line, the first."""
    by_cure: dict[object, Advice] = {}
    for cause in causes:
        by_cure.setdefault((cause.setting, cause.value) if cause.setting else cause, cause)
    return list(by_cure.values())


def _failures(result: RunResult) -> dict[str, Failure]:
    return {test: case.failure for test, case in result.tests.items() if case.failure}
