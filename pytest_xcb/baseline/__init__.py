"""The model-free provider: the control arm that a model must beat.

It reads the source as text and learns what it does only through the confined probe. The author
works in five steps:

1. Read (`surface`). A parameter's type comes from its annotation, its default, its use and the example calls
   in docstrings and requirements. Naming a method in `functions` brings in its whole class.
2. Search (`search`). It tries the examples, boundary values, wrong types, the code's constants and strings
   that match its regular expressions. Classes get sequences of calls, callbacks get stubs, and a clock
   parameter gets a clock that the test moves. Over seven rounds it varies the cases that reached a new
   branch, a new side of a comparison or a new change of state.
3. Rank (`selection`), up to 200 cases for each function or class. No mutant takes part in the choice, since
   a contract's faults may come from the same generator.
4. Filter (`tracer`, `author`). It drops a case that differs between two hash seeds and orders, reads the
   clock or a random source, shows an address or the project's path, sleeps, runs more than 4,000 lines,
   writes a file, connects, or starts a process or thread.
5. Write (`writer`), run the file forwards and backwards, and remove what fails.

What the code returns is untrusted: it reaches a test only as a parsed literal, spelled afresh. Where the code
has a `while` loop, all but the first six rows of a table share one test, because a fault that hangs costs
each test its whole time limit.
"""

import time
from collections.abc import Callable
from typing import Any

from pytest_xcb.baseline.author import author
from pytest_xcb.baseline.cases import Target
from pytest_xcb.baseline.review import review
from pytest_xcb.baseline.surface import Surface
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.roles.session import Probe
from pytest_xcb.verdict.facts import Answered

__all__ = ["BaselineSession"]


class BaselineSession:
    """Answers the three roles by analysing and running the source, with no model."""

    def __init__(self, probe: Probe) -> None:
        self._probe = probe

    def unavailable(self) -> None:
        """It needs no account, so it is always available."""

    def invoke(self, request: RoleRequest, launching: Callable[[], None]) -> Answered:
        launching()
        started = time.monotonic()
        try:
            answer = self._answer(request)
        except XcbError as error:
            return Answered(request.role, time.monotonic() - started, rejection=error.diagnostic)
        return Answered(request.role, time.monotonic() - started, answer)

    def drift(self) -> None:
        """It has no executable that could change."""

    def _answer(self, request: RoleRequest) -> dict[str, Any]:
        if request.role == "architect":
            return _plan(request)
        return (author if request.role == "author" else review)(request, self._probe)


def _plan(request: RoleRequest) -> dict[str, Any]:
    surface = Surface(request)
    plan, room = [], request.max_answer_bytes - 100
    for target in surface.targets:
        item = {"behaviour": f"What {target.name} returns and raises", "cases": _intentions(surface, target)}
        room -= len(ascii(item)) * 5 // 4
        if room > 0:
            plan.append(item)
    return {"plan": plan or [{"behaviour": "No function or class was found", "cases": ["none"]}]}


def _intentions(surface: Surface, target: Target) -> list[str]:
    entry = target.entries[0]
    cases = [f"{each.name}: boundaries of {each.kind.name}, and wrong types" for each in entry.parameters]
    if examples := surface.examples(entry):
        cases.append(f"documented examples: {len(examples)}")
    if numbers := surface.hints[target].numbers[:8]:
        cases.append(f"values at and beside {', '.join(map(str, numbers))}")
    if names := dict.fromkeys(each.name for each in target.members):
        cases.append(f"sequences of {', '.join(names)}")
    return [*cases, "variations that reach new branches"]
