"""One role through `codex exec`."""

import os
import stat
from pathlib import Path

import msgspec

from pytest_xcb.agents.codex import setup
from pytest_xcb.agents.codex.audit import CodexAudit
from pytest_xcb.agents.common.audit import Limits
from pytest_xcb.agents.common.exchange import Turn, TurnResult, conclude, watch
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.diagnostics.roles import SOURCE_TOO_LARGE

_MAX_PROMPT_CHARACTERS = 1024 * 1024


def exchange(turn: Turn) -> TurnResult:
    request, options, environment = turn.request, turn.options, turn.supervisor.environment
    if len(request.prompt) > _MAX_PROMPT_CHARACTERS:
        raise SOURCE_TOO_LARGE.error(detail=f"Codex takes {_MAX_PROMPT_CHARACTERS} characters at most.")
    config = setup.tool_less_config(turn.supervisor, options.model, options.effort)
    instructions, schema, response = (
        environment.root / name for name in ("role.md", "schema.json", "response.json")
    )
    instructions.write_bytes(request.instructions.encode())
    schema.write_bytes(msgspec.json.encode(request.schema))
    args = [
        *("exec", "--json", "--ephemeral", "--ignore-user-config", "--ignore-rules", "--strict-config"),
        *("--skip-git-repo-check", "--sandbox", "read-only", "--color", "never"),
        *("--output-schema", str(schema), "-o", str(response)),
        *config,
        *setup.setting("model_instructions_file", str(instructions)),
        "-",
    ]
    if os.path.lexists(response):
        raise codes.RESPONSE_PREEXISTING.error()
    audit = CodexAudit(Limits.for_answer(options.max_answer_bytes), request.schema)
    cut_short = watch(turn, args, request.prompt.encode(), audit)
    if cut_short is None:
        audit.compare_response(_read_regular_file(response, audit.limits.stream_bytes))
    return conclude(audit, cut_short, {"arguments": args})


def _read_regular_file(path: Path, max_bytes: int) -> bytes | None:
    """The CLI is gone by now, so nothing can replace the file between the check and the read."""
    try:
        found = path.lstat()
        return path.read_bytes() if stat.S_ISREG(found.st_mode) and found.st_size <= max_bytes else None
    except OSError:
        return None
