"""Calls the three roles of one attempt, each at most once, and records what they did."""

import time
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import providers as provider_codes
from pytest_xcb.diagnostics import roles as codes
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.roles.rules import SCHEMAS, Bounds, first_breach
from pytest_xcb.roles.session import RoleSession
from pytest_xcb.verdict.facts import ROLES, Answered, AttemptFact, Launched, Role

RoleCallable = Callable[[RoleRequest], Mapping[str, Any]]


class Unstarted(XcbError):
    """The attempt was left unstarted, and is in no figure."""


class RoleCalls:
    """Calls the roles of one attempt, checks their answers against the rules, and records both.

    `answer` is the default of each role fixture. An override may wrap it, but cannot retry it,
    hide its rejection or keep its invocation out of the receipts.
    """

    def __init__(self) -> None:
        self._session: RoleSession | None = None
        self._request: RoleRequest | None = None
        self._reply: Answered | None = None

    def use_session(
        self, session: RoleSession, record: Callable[[AttemptFact], None], timeout_ms: int
    ) -> None:
        self._session, self._record, self._timeout_ms = session, record, timeout_ms

    def answer(self, request: RoleRequest) -> Mapping[str, Any]:
        if self._session is None or self._request is None or self._request.role != request.role:
            raise RuntimeError("A role fixture is called by xcb_qualify, in its turn.")
        if self._reply is not None:
            raise provider_codes.ROLE_BUDGET_SPENT.error(request.role)
        self._reply = self._call_provider(request)
        if self._reply.rejection:
            raise XcbError(self._reply.rejection)
        return self._reply.answer or {}

    def call(self, role: RoleCallable, request: RoleRequest, bounds: Bounds) -> Answered:
        self._request, self._launched = request, False
        self._reply = None
        try:
            if role == self.answer:
                reply = self._call_provider(request)
                self._withdraw_if_untouched(reply)
            else:
                reply = self._call_override(role, request)
        finally:
            self._request = None
        breach = reply.rejection or first_breach(request.role, reply.answer, bounds)
        reply = msgspec.structs.replace(reply, answer=_storable(reply.answer), rejection=breach)
        self._record(reply)
        return reply

    def _call_override(self, role: RoleCallable, request: RoleRequest) -> Answered:
        self._launch(request)
        reply = _call(role, request)
        if self._reply is None:
            return _unless_late(reply, self._timeout_ms)
        # The provider kept its own deadline, which leaves out any wait for the account.
        rejection = self._reply.rejection or reply.rejection
        return msgspec.structs.replace(self._reply, answer=reply.answer, rejection=rejection)

    def _withdraw_if_untouched(self, reply: Answered) -> None:
        """Another attempt may have stopped the account while this one waited for its first turn."""
        assert self._session is not None
        if reply.role == ROLES[0] and reply.rejection and not self._launched and reply.isolation is None:
            stop = self._session.unavailable()
            if stop and stop.code == reply.rejection.code:
                raise Unstarted(stop)

    def _call_provider(self, request: RoleRequest) -> Answered:
        assert self._session is not None
        return self._session.invoke(request, lambda: self._launch(request))

    def _launch(self, request: RoleRequest) -> None:
        if not self._launched:
            self._record(Launched(request.role, request.instructions, request.prompt, SCHEMAS[request.role]))
            self._launched = True


class PluginSession:
    """A provider from the `pytest_xcb_providers` hook."""

    def __init__(self, provider: RoleCallable, timeout_ms: int) -> None:
        self._provider, self._timeout_ms = provider, timeout_ms

    def unavailable(self) -> None:
        return None

    def invoke(self, request: RoleRequest, launching: Callable[[], None]) -> Answered:
        launching()
        return _unless_late(_call(self._provider, request), self._timeout_ms)

    def drift(self) -> None:
        return None


def _call(role: RoleCallable, request: RoleRequest) -> Answered:
    began = time.monotonic()
    try:
        answer = role(request)
    except XcbError as error:
        return _failed(request.role, began, error)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # `pytest.skip` and `sys.exit` must not make a failed attempt look fine.
        detail = f"It raised {type(error).__name__}."
        return _failed(request.role, began, codes.ROLE_FAILED.error(request.role, detail=detail))
    return Answered(
        request.role, time.monotonic() - began, dict(answer) if isinstance(answer, Mapping) else None
    )


def _unless_late(reply: Answered, timeout_ms: int) -> Answered:
    """Code in our own process cannot be stopped safely, so only its answer is held to the deadline."""
    if reply.rejection or reply.seconds * 1000 <= timeout_ms:
        return reply
    return msgspec.structs.replace(reply, rejection=provider_codes.ROLE_DEADLINE.about(reply.role))


def _failed(role: Role, began: float, error: XcbError) -> Answered:
    audit = {"traceback": traceback.format_exc().encode(errors="replace").decode()}
    return Answered(role, time.monotonic() - began, rejection=error.diagnostic, audit=audit)


def _storable(answer: object) -> dict[str, Any] | None:
    """A copy that a receipt can hold, if there is one."""
    try:
        return msgspec.json.decode(msgspec.json.encode(answer), type=dict[str, Any])
    except (TypeError, ValueError, RecursionError):
        return None
