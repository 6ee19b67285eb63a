"""One role through `claude -p`."""

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.providers.claude import setup
from pytest_xcb.providers.claude.audit import ClaudeAudit, Expected
from pytest_xcb.providers.native.audit import Limits
from pytest_xcb.providers.native.exchange import Outcome, Turn, conclude, watch

LINGER_SECONDS = 3.0
"""Claude Code is known to hang after its result now and then."""


def exchange(turn: Turn) -> Outcome:
    request, options, site = turn.request, turn.options, turn.supervisor.site
    expected = Expected(options.model, subscription=site.endpoint is None)
    args = [
        *setup.tool_less_arguments(model=options.model, effort=options.effort),
        *("--permission-mode", expected.permission_mode, "--max-turns", "1"),
        *setup.prompt_arguments(site, request.instructions, request.schema),
    ]
    audit = ClaudeAudit(Limits.for_answer(options.max_answer_bytes), request.schema, expected)
    cut_short = watch(turn, args, setup.user_message(request.prompt), audit, LINGER_SECONDS)
    return outcome_of(audit, cut_short, args)


def outcome_of(audit: ClaudeAudit, cut_short: Diagnostic | None, args: list[str]) -> Outcome:
    limit = audit.rate_limit
    notes = {"arguments": args, "model": audit.model, "extra_usage": bool(limit and limit.is_using_overage)}
    return conclude(audit, cut_short, notes, limit.resets_at if limit else None)
