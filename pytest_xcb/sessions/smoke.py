"""`xcb native verify`: one real prompt, judged by what the host saw and never by what the model says."""

import json
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from pytest_xcb.accounts import grants, leases, reading, runs, tasks, writing
from pytest_xcb.agents.common.host_tools import ToolReply, ToolSpec
from pytest_xcb.agents.common.options import check_endpoint
from pytest_xcb.agents.tools.specs import SPECS
from pytest_xcb.agents.tools.tools import CommandTools, Performed
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.sessions.cli_session import CliTarget, provider_of
from pytest_xcb.sessions.session import SessionResult, run_session
from pytest_xcb.sessions.tools import session_tools
from pytest_xcb.workspace.rules import NATIVE_EXEC


class Verification(msgspec.Struct, frozen=True):
    """The evidence that one session gave of a working grant."""

    verified: bool
    checks: dict[str, bool]
    provider: str
    account: str
    evidence: str
    build: str
    session: str
    diagnostic: Diagnostic | None


def verify_native(target: CliTarget, *, model: str | None, allow_unknown_quota: bool) -> Verification:
    provider, root = provider_of(target), Path.cwd()
    _require_ready_account(target, allow_unknown_quota)
    with writing(target.state) as database:
        grant = grants.find_grant(database, root, provider)
        if grant is None:
            raise codes.NATIVE_NOT_GRANTED.error()
        task = tasks.add_task(database, provider, root, "xcb native verify", requires_native=True)
    nonce = secrets.token_hex(8)
    marker = root / f"xcb-verify-{nonce}.txt"
    argv = ["/bin/sh", "-c", f"echo {nonce} > {marker.name}; IFS=; printf %s $PATH"]
    prompt = f"Call {NATIVE_EXEC} once with exactly these arguments, then say done.\n"
    prompt += json.dumps({"argv": argv})
    performed: list[Performed] = []
    tools = session_tools(target, task.id, performed.append)
    try:
        result = run_session(
            target, prompt, model=model, task=task.id, tools=lambda cli: _OneCommand(tools(cli), argv)
        )
        changed = marker.is_file() and marker.read_bytes() == f"{nonce}\n".encode()
    finally:
        marker.unlink(missing_ok=True)
    call = performed[-1] if performed else None
    checks = {
        "session": result.diagnostic is None,
        "tool_result": bool(call and call.outcome.succeeded and call.outcome.stdout == ":".join(grant.roots)),
        **_record_checks(target, result, call),
        "workspace_change": changed and bool(call and marker.name in call.outcome.published),
    }
    lacking = [name for name, held in checks.items() if not held]
    diagnostic = result.diagnostic or (codes.NATIVE_NOT_PROVEN.about(*lacking) if lacking else None)
    return Verification(
        not lacking,
        checks,
        provider,
        result.account,
        result.evidence,
        result.build,
        result.session,
        diagnostic,
    )


def _require_ready_account(target: CliTarget, allow_unknown_quota: bool) -> None:
    endpoint = None if target.endpoint is None else check_endpoint(target.endpoint)
    account = leases.resolve_account(target.state, provider_of(target), target.account, endpoint)
    if stop := leases.blocked(target.state, account):
        raise XcbError(stop)
    quota = leases.quota(target.state, account)
    if quota == "spent":
        raise codes.VERIFY_QUOTA_SPENT.error(account.id)
    if quota != "available" and not allow_unknown_quota:
        raise codes.VERIFY_QUOTA_UNKNOWN.error(account.id)


def _record_checks(target: CliTarget, result: SessionResult, call: Performed | None) -> dict[str, bool]:
    with reading(target.state) as database:
        effects = {effect.id: effect.state for effect in runs.effects_of(database, result.run)}
        processes = runs.processes_of(database, result.run)
    own = [(process.state, process.status) for process in processes if call and process.effect == call.effect]
    return {
        "process_record": own == [("joined", 0)] and all(process.state == "joined" for process in processes),
        "effect_record": bool(call and effects.get(call.effect) == "succeeded"),
    }


class _OneCommand:
    """The user consented to a smoke test, so the model may run that command and no other."""

    specs: Sequence[ToolSpec] = (SPECS[NATIVE_EXEC],)

    def __init__(self, tools: CommandTools, argv: list[str]) -> None:
        self._tools, self._argv = tools, argv

    def call(self, name: str, arguments: Mapping[str, Any], call_id: str) -> ToolReply:
        if arguments.get("argv") != self._argv or self._tools.calls:
            return ToolReply(False, "Only the command in the prompt may be run, and only once.")
        return self._tools.call(name, arguments, call_id)
