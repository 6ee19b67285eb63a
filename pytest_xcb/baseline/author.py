"""From the source to a test file that fits the answer and holds on the correct source."""

import bisect
import json
import re
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

from pytest_xcb.baseline.cases import Case, Seen
from pytest_xcb.baseline.probing import observe
from pytest_xcb.baseline.search import search
from pytest_xcb.baseline.selection import rank
from pytest_xcb.baseline.surface import Surface
from pytest_xcb.baseline.writer import Written, write
from pytest_xcb.diagnostics.baseline import BASELINE_FOUND_NOTHING
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.roles.session import Probe
from pytest_xcb.verdict.results import RunResult

_REHEARSALS = 5


def author(request: RoleRequest, probe: Probe) -> dict[str, Any]:
    surface = Surface(request)
    ranking = rank(search(probe, surface), room=request.max_answer_bytes * 5 // 4)
    steady = _steady(probe, surface, ranking)
    stem = re.sub(r"[^A-Za-z0-9]+", "_", surface.modules[0].partition(".")[0]).strip("_")[:40]
    path = f"test_{stem}_baseline.py"
    kept = _fitting(surface, steady, path, request.max_answer_bytes)
    for _ in range(_REHEARSALS):
        if not kept:
            break
        forwards, backwards = write(surface, kept), write(surface, kept, backwards=True)
        failing = _failing(forwards, probe({path: forwards.text}, seed=0))
        failing |= _failing(backwards, probe({path: backwards.text}, seed=1))
        if not failing:
            return _answer(path, forwards)
        kept = {case: seen for case, seen in kept.items() if case not in failing}
        kept = _fitting(surface, kept, path, request.max_answer_bytes)
    raise BASELINE_FOUND_NOTHING.error(*request.sources)


def _answer(path: str, written: Written) -> dict[str, Any]:
    return {"files": [{"path": path, "content": written.text}]}


def _steady(probe: Probe, surface: Surface, cases: list[Case]) -> dict[Case, Seen]:
    """The cases that do the same under both hash seeds, in both orders, and whatever the secrets are."""
    first = observe(probe, surface, cases, seed=0)
    second = observe(partial(probe, other_secrets=True), surface, cases[::-1], seed=1)
    # Code that checks its key as it is imported runs with no other. Masking still finds the key itself.
    second = second or observe(probe, surface, cases[::-1], seed=1)
    both = {case: seen for case, seen in first.items() if case in second}
    varying = {case for case, seen in both.items() if seen.behaviour() != second[case].behaviour()}
    # Two runs can agree by luck, so a path through the code that varied once is not trusted at all.
    tainted = {
        path
        for case in varying
        for path, one, other in zip(
            _paths(case, both[case]), both[case].outcomes, second[case].outcomes, strict=False
        )
        if (one.value, one.error) != (other.value, other.error)
    }
    return {
        case: seen
        for case, seen in both.items()
        if case not in varying and tainted.isdisjoint(_paths(case, seen))
    }


def _paths(case: Case, seen: Seen) -> list[Hashable]:
    return [(step.operation, outcome.arcs) for step, outcome in zip(case.steps, seen.outcomes, strict=False)]


def _fitting(surface: Surface, ranked: Mapping[Case, Seen], path: str, limit: int) -> dict[Case, Seen]:
    items = list(ranked.items())

    def size(count: int) -> int:
        return len(json.dumps(_answer(path, write(surface, dict(items[:count])))))

    count = len(items)
    if size(count) > limit:
        count = bisect.bisect_right(range(1, count), limit, key=size)
    while count and size(count) > limit:  # A table can be shorter than the one function it replaces.
        count -= 1
    return dict(items[:count])


def _failing(written: Written, result: RunResult) -> set[Case]:
    """The cases whose tests did not pass; all of them if the file was not collected as written."""
    tests: dict[str, list[str]] = {}
    for test in result.collected:
        tests.setdefault(test.partition("::")[2].partition("[")[0], []).append(test)
    failing: set[Case] = set()
    for name, rows in written.cases.items():
        ids = tests[name] if len(tests.get(name, ())) == len(rows) else [""] * len(rows)
        for cases, test in zip(rows, ids, strict=True):
            if test not in result.tests or result.tests[test].status != "passed":
                failing.update(cases)
    return failing
