"""One role through `claude -p`."""

from pytest_xcb.agents.claude import setup
from pytest_xcb.agents.claude.audit import ClaudeAudit, LaunchSettings
from pytest_xcb.agents.common.audit import Limits
from pytest_xcb.agents.common.exchange import Turn, TurnResult, conclude, watch
from pytest_xcb.diagnostics import Diagnostic

LINGER_SECONDS = 3.0
"""Claude Code is known to hang after its result now and then."""


def exchange(turn: Turn) -> TurnResult:
    request, options, environment = turn.request, turn.options, turn.supervisor.environment
    expected = LaunchSettings(options.model, subscription=environment.endpoint is None)
    args = [
        *setup.tool_less_arguments(model=options.model, effort=options.effort),
        *("--permission-mode", expected.permission_mode, "--max-turns", "1"),
        *setup.prompt_arguments(environment, request.instructions, request.schema),
    ]
    audit = ClaudeAudit(Limits.for_answer(options.max_answer_bytes), request.schema, expected)
    cut_short = watch(turn, args, setup.user_message(request.prompt), audit, LINGER_SECONDS)
    return reply_of(audit, cut_short, args)


def reply_of(audit: ClaudeAudit, cut_short: Diagnostic | None, args: list[str]) -> TurnResult:
    limit = audit.rate_limit
    notes = {"arguments": args, "model": audit.model, "extra_usage": bool(limit and limit.is_using_overage)}
    return conclude(audit, cut_short, notes, limit.resets_at if limit else None)
