"""`xcb run`: one audited session under its account's lease."""

from collections.abc import Callable

import msgspec

from pytest_xcb.agents.common.host_errors import STOPS
from pytest_xcb.agents.common.host_tools import HostTools
from pytest_xcb.agents.common.options import check_model
from pytest_xcb.agents.common.prompting import Prompt
from pytest_xcb.agents.registry import ADAPTERS
from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.diagnostics import accounts as codes
from pytest_xcb.sessions.cli_session import CliSession, CliTarget, open_cli, outside_a_role, provider_of

MAX_PROMPT_CHARACTERS = 1024 * 1024
_INSTRUCTIONS = (
    "You are a careful assistant to a software developer. You have only the tools that are offered to you, "
    "which may be none; do not try any other. Say only what you know or what a tool's result showed."
)


class SessionResult(msgspec.Struct, frozen=True):
    """The result of `xcb run`."""

    session: str
    run: str
    provider: str
    account: str
    evidence: str
    build: str
    build_tested: bool
    text: str | None
    """`None` unless the audit accepted the turn."""
    tokens: dict[str, int]
    """As reported by the CLI."""
    diagnostic: Diagnostic | None


def run_session(
    target: CliTarget,
    text: str,
    *,
    model: str | None = None,
    task: str | None = None,
    tools: Callable[[CliSession], HostTools | None] = lambda _: None,
) -> SessionResult:
    """What fails before the CLI's session starts is raised; what fails in it is the result's `diagnostic`.

    `tools` is called under the lease, once the build and the login have passed their probes.
    """
    _check_prompt(text)
    check_model(provider_of(target), model)
    with open_cli(target, "run", submits=True, task=task) as cli:
        cli.require_usable()
        lease = cli.lease
        prompt = Prompt(_INSTRUCTIONS, text, tools=tools(cli), model=model)
        reply = ADAPTERS[cli.provider].converse(cli.supervisor, prompt, lambda: None)
        if rejection := reply.rejection and outside_a_role(reply.rejection):
            lease.observe(STOPS.get(rejection.code, ""), reply.resets_at)
            lease.fail(rejection)
    if rejection is None and lease.ending == "uncertain":  # However well the turn went.
        rejection = codes.ACCOUNT_HELD.about(lease.account.id, lease.run_id)
    return SessionResult(
        lease.session_id,
        lease.run_id,
        cli.provider,
        lease.account.id,
        "custom-endpoint" if target.endpoint else "native",
        cli.build.version,
        cli.build.tested,
        reply.answer["text"] if reply.answer and rejection is None else None,
        reply.tokens,
        rejection,
    )


def _check_prompt(text: str) -> None:
    if not text.strip() or len(text) > MAX_PROMPT_CHARACTERS:
        raise codes.PROMPT_INVALID.error()
    try:
        text.encode()
    except UnicodeEncodeError:
        raise codes.PROMPT_INVALID.error() from None
