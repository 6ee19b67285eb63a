"""The model-free provider: the control arm that a model must beat.

It reads the source as text and learns what it does only through the confined probe.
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
