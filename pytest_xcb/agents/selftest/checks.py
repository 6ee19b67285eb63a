"""The self-test's checks. Each returns what went wrong, in our own words, or `None`."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace

from pytest_xcb.agents.common.options import NativeOptions
from pytest_xcb.agents.selftest.exercise import ANSWERS, run_exercise
from pytest_xcb.agents.session import NativeSession
from pytest_xcb.agents.standin.replies import Call, like_a_service
from pytest_xcb.agents.standin.request import HttpRequest
from pytest_xcb.agents.standin.server import StandIn, Step
from pytest_xcb.diagnostics.providers import TOOL_ATTEMPTED
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.roles.rules import SCHEMAS
from pytest_xcb.vendors import VENDORS
from pytest_xcb.verdict.facts import Answered
from pytest_xcb.workspace.rules import EXEC

_TESTS = ANSWERS[1]
_PLANTED = Call("xcb_planted_tool")
"""No CLI has such a tool, so nothing runs even if the audit misses the call."""


@dataclass(frozen=True)
class BuildCheck:
    """One thing that a tested build must do. `run` is given options whose endpoint is the stand-in."""

    name: str
    run: Callable[[str, NativeOptions, StandIn], str | None]
    with_tools: bool = False
    """A role without tools does not depend on it."""


def _exercise(provider: str, options: NativeOptions, server: StandIn) -> str | None:
    server.play([like_a_service(answer) for answer in ANSWERS])
    if problem := run_exercise(provider, options):
        return problem
    if len(server.requests) != len(ANSWERS):
        return f"The CLI made {len(server.requests)} requests for {len(ANSWERS)} roles."
    if any(_tools(provider, request) for request in server.requests):
        return "The CLI offered the model a tool."
    return None


def _planted_attempt(provider: str, options: NativeOptions, server: StandIn) -> str | None:
    server.play([like_a_service(_PLANTED, _TESTS), _TESTS])
    rejection = _ask_author(provider, options).rejection
    if rejection is None:
        return "The answer was accepted."
    return None if rejection.code == TOOL_ATTEMPTED.name else f"It ended with {rejection.code}."


def _command(provider: str, options: NativeOptions, server: StandIn) -> str | None:
    content = secrets.token_hex(8)

    def read_then_answer(request: HttpRequest) -> Step:
        name = next((name for name in request.tools if name.endswith(EXEC)), EXEC)
        return like_a_service(_TESTS if request.tool_results else Call(name, {"argv": ["cat", "file"]}))

    server.play(read_then_answer)
    if rejection := _ask_author(
        provider, replace(options, author_files={"file": content.encode()})
    ).rejection:
        return f"It ended with {rejection.code}."
    offered = {name for request in server.requests for name in _tools(provider, request)}
    if not offered:  # Then the stand-in would not see an unwanted tool either.
        return "The stand-in cannot see which tools the CLI offers."
    if any(not name.endswith(EXEC) for name in offered):
        return "The CLI offered the model another tool."
    if not any(content in result for result in server.requests[-1].tool_results):
        return "The command's output did not reach the model."
    return None


def _ask_author(provider: str, options: NativeOptions) -> Answered:
    limit = options.max_answer_bytes
    request = RoleRequest(
        "author", "A self-test.", "Answer.", SCHEMAS["author"], "", {}, {}, (), {}, {}, limit
    )
    return NativeSession(provider, options).invoke(request, lambda: None)


def _tools(provider: str, request: HttpRequest) -> set[str]:
    return {name for name in request.tools if name != VENDORS[provider].answer_tool}


def _planted_attempt_beside_tools(provider: str, options: NativeOptions, server: StandIn) -> str | None:
    return _planted_attempt(provider, replace(options, author_files={}), server)


CHECKS = (
    BuildCheck("a whole exercise qualifies, with no tool on offer", _exercise),
    BuildCheck("a planted tool attempt is rejected", _planted_attempt),
    BuildCheck("a command tool works", _command, with_tools=True),
    BuildCheck(
        "a planted attempt beside that tool is rejected", _planted_attempt_beside_tools, with_tools=True
    ),
)
