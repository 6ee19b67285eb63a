"""One role through `claude -p`."""

import msgspec

from pytest_xcb.providers.claude import setup
from pytest_xcb.providers.claude.audit import ClaudeAudit, Expected
from pytest_xcb.providers.native.audit import Limits
from pytest_xcb.providers.native.exchange import Outcome, Turn, conclude, watch

LINGER_SECONDS = 3.0
"""Claude Code is known to hang after its result now and then."""


def exchange(turn: Turn) -> Outcome:
    request, options, site = turn.request, turn.options, turn.supervisor.site
    expected = Expected(options.model, subscription=site.endpoint is None)
    instructions = site.root / "role.md"
    instructions.write_bytes(request.instructions.encode())
    # The CLI knows only draft 7, and exits without a word on stdout if the schema names another.
    schema = {key: value for key, value in request.schema.items() if key != "$schema"}
    args = [
        *setup.tool_less_arguments(model=options.model, effort=options.effort),
        *("--permission-mode", expected.permission_mode, "--max-turns", "1"),
        *("--system-prompt-file", str(instructions), "--json-schema", msgspec.json.encode(schema).decode()),
    ]
    audit = ClaudeAudit(Limits.for_answer(options.max_answer_bytes), request.schema, expected)
    cut_short = watch(turn, args, setup.user_message(request.prompt), audit, LINGER_SECONDS)
    limit = audit.rate_limit
    notes = {"arguments": args, "model": audit.model, "extra_usage": bool(limit and limit.is_using_overage)}
    return conclude(audit, cut_short, notes, limit.resets_at if limit else None)
