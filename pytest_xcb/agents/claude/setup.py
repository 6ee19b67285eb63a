"""How Claude Code is started with no tools, none of the user's settings, and the right login."""

import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from pytest_xcb.accounts.accounts import Account
from pytest_xcb.agents.common.builds import Login
from pytest_xcb.agents.common.environment import CliEnvironment
from pytest_xcb.agents.common.process import Supervisor
from pytest_xcb.diagnostics import providers as codes

PLACEHOLDER_TOKEN = "xcb-placeholder"
"""Sent to a custom endpoint, because the CLI makes no request without a token."""

_SWITCHES = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "DISABLE_AUTOUPDATER": "1",
}


class _Status(msgspec.Struct, rename="camel"):
    logged_in: bool
    auth_method: str = "none"
    api_provider: str = "firstParty"
    api_key_source: str | None = None


def prepare(environment: CliEnvironment, account: Account) -> None:
    """Point the CLI at the account's own folder, where it locks and rewrites the login on a refresh.

    An endpoint or a token has no such folder, and gets a private one.
    """
    env, home = environment.env, account.spelled_home
    env.update(_SWITCHES)
    if environment.endpoint is not None:
        env.update(ANTHROPIC_BASE_URL=environment.endpoint, CLAUDE_CODE_OAUTH_TOKEN=PLACEHOLDER_TOKEN)
    elif account.token is not None:
        if account.token.startswith("sk-ant-api"):  # The CLI would call it a subscription's token.
            raise codes.LOGIN_IS_API_KEY.error(account.id)
        if not re.fullmatch(r"[!-~]+", account.token):  # As when it is copied from a terminal that wraps it.
            detail = "The token has a line break, a space or a character outside ASCII. Copy it again."
            raise codes.NOT_SIGNED_IN.error(account.id, detail=detail)
        env["CLAUDE_CODE_OAUTH_TOKEN"] = account.token
    if environment.endpoint is not None or home is None:
        env["CLAUDE_CONFIG_DIR"] = str(environment.root / "claude")
        return
    # The usual login is found only with the variable unset, and macOS finds its keychain through HOME.
    usual = Path(home) == Path.home() / ".claude" and not os.environ.get("CLAUDE_CONFIG_DIR")
    if usual or sys.platform == "darwin":
        env["HOME"] = str(Path.home())
    if not usual:
        env["CLAUDE_CONFIG_DIR"] = home
    _refuse_stored_environment((Path.home() if usual else Path(home)) / ".claude.json")
    _refuse_stored_environment(Path(home, ".config.json"))


def _refuse_stored_environment(state_file: Path) -> None:
    """The CLI applies this file's `env` whatever the flags say, which would undo the allow-list."""
    try:
        state = json.loads(state_file.read_bytes().decode("utf-8-sig", errors="replace"))
    except (OSError, ValueError):
        return
    if isinstance(state, dict) and state.get("env"):
        raise codes.LOGIN_SETS_ENVIRONMENT.error(state_file.name)


def probe_login(supervisor: Supervisor) -> Login:
    """What the CLI says. It may renew an expired token first, and does not try one that looks valid."""
    output = supervisor.ask("--setting-sources", "", "auth", "status")
    try:
        status = msgspec.json.decode(output.stdout, type=_Status)
    except (ValueError, RecursionError):
        raise codes.CLI_UNUSABLE.error("claude", detail="It did not describe its login.") from None
    if output.returncode != 0 or not status.logged_in:
        return "none"
    found = (status.auth_method, status.api_provider, status.api_key_source)
    # `oauth_token` is also what it says of ANTHROPIC_AUTH_TOKEN, so it counts only if we gave a token.
    method = "oauth_token" if supervisor.lease.account.token else "claude.ai"
    return "subscription" if found == (method, "firstParty", None) else "api_key"


def tool_less_arguments(*, model: str | None = None, effort: str | None = None) -> list[str]:
    """A stream-JSON session with no built-in tool, setting, memory, hook or command."""
    return [
        *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
        *("--tools", "", "--setting-sources", "", "--strict-mcp-config", "--safe-mode"),
        *("--disable-slash-commands", "--no-session-persistence"),
        *("--settings", '{"crossSessionInbound":"refuse"}'),
        *(("--model", model) if model else ()),
        *(("--effort", effort) if effort else ()),
    ]


def prompt_arguments(
    environment: CliEnvironment, instructions: str, schema: Mapping[str, Any] | None
) -> list[str]:
    """The system prompt, whose file this writes, and the answer's schema."""
    file = environment.root / "role.md"
    file.write_bytes(instructions.encode())
    if schema is None:
        return ["--system-prompt-file", str(file)]
    # The CLI knows only draft 7, and exits without a word on stdout if the schema names another.
    undated = {key: value for key, value in schema.items() if key != "$schema"}
    return ["--system-prompt-file", str(file), "--json-schema", msgspec.json.encode(undated).decode()]


def user_message(prompt: str) -> bytes:
    """One line for stdin. `client_composed` keeps `@path` and a leading `/` as text."""
    message = {"role": "user", "content": prompt}
    return msgspec.json.encode({"type": "user", "message": message, "client_composed": True}) + b"\n"
