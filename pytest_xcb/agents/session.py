"""The roles of one attempt on a vendor's CLI: lease, probes, one invocation, drift."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import msgspec

from pytest_xcb.accounts import leases
from pytest_xcb.agents import author
from pytest_xcb.agents.common.builds import Build, require_subscription, require_supported
from pytest_xcb.agents.common.drift import DriftCheck
from pytest_xcb.agents.common.environment import private_environment
from pytest_xcb.agents.common.exchange import Turn, TurnResult
from pytest_xcb.agents.common.host_errors import STOPS
from pytest_xcb.agents.common.options import NativeOptions, check_endpoint, check_limits, check_model
from pytest_xcb.agents.common.process import Supervisor
from pytest_xcb.agents.registry import ADAPTERS
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.diagnostics.roles import ANSWER_INVALID
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.sandbox.policy import HiddenPaths
from pytest_xcb.verdict.facts import Answered, Role

_CHECK_THE_SERVER = (
    "The server at your endpoint probably does not enforce the answer's JSON schema, and the model did not "
    "keep to it unaided. Use a server with structured output, or a larger model. "
    "The role's private receipt holds the reply."
)


@dataclass
class _Progress:
    """What is known of a role so far, however it ends."""

    started: float | None = None
    build: Build | None = None
    enforced: list[bool] = field(default_factory=list)
    reply: TurnResult = field(default_factory=TurnResult)

    def reject(self, diagnostic: Diagnostic) -> None:
        self.reply = replace(self.reply, rejection=diagnostic)

    def isolation(self) -> Literal["enforced", "audited"] | None:
        return ("enforced" if all(self.enforced) else "audited") if self.enforced else None


class NativeSession:
    """A `RoleSession` on a vendor's CLI. Making one checks all that needs no process; raises `XcbError`."""

    def __init__(self, provider: str, options: NativeOptions) -> None:
        check_model(provider, options.model, options.effort)
        check_limits(options.timeout_ms, options.max_answer_bytes)
        self._provider = provider
        self._options = options
        self._exchanges = {} if options.author_files is None else author.exchanges(provider, options)
        self._endpoint = None if options.endpoint is None else check_endpoint(options.endpoint)
        self._account = leases.resolve_account(options.state, provider, options.account, self._endpoint)
        self._drift_check = DriftCheck(provider, options)
        self._stored_session: str | None = None
        self._invoked: set[Role] = set()
        self._needs_tested_build = False

    def require_tested_build(self) -> None:
        """Have the first role refuse an untested build, after its probe and before its invocation."""
        self._needs_tested_build = True

    def unavailable(self) -> Diagnostic | None:
        return leases.blocked(self._options.state, self._account)

    def drift(self) -> Diagnostic | None:
        return self._drift_check.drift()

    def invoke(self, request: RoleRequest, launching: Callable[[], None]) -> Answered:
        progress = _Progress()
        try:
            if request.role in self._invoked:
                raise codes.ROLE_BUDGET_SPENT.error(request.role)
            self._invoked.add(request.role)
            self._invoke_under_lease(request, launching, progress)
        except XcbError as error:
            progress.reject(self.drift() or error.diagnostic)
        reply, build = progress.reply, progress.build
        return Answered(
            role=request.role,
            seconds=0.0 if progress.started is None else time.monotonic() - progress.started,
            answer=reply.answer,
            rejection=reply.rejection and self._advised(reply.rejection),
            tokens=reply.tokens,
            build=build.version if build else None,
            build_tested=build.tested if build else None,
            isolation=progress.isolation(),
            audit={"timeout_ms": self._timeout_ms(request), "digests": self._drift_check.digests}
            | reply.receipt,
        )

    def _advised(self, rejection: Diagnostic) -> Diagnostic:
        if self._endpoint and rejection.code in (ANSWER_INVALID.name, codes.ANSWER_MISSING.name):
            return msgspec.structs.replace(rejection, next_action=_CHECK_THE_SERVER)
        return rejection

    def _timeout_ms(self, request: RoleRequest) -> int:
        longer = self._options.author_timeout_ms if request.role == "author" else None
        return longer or self._options.timeout_ms

    def _invoke_under_lease(
        self, request: RoleRequest, launching: Callable[[], None], progress: _Progress
    ) -> None:
        state, session = self._options.state, self._stored_session
        with leases.lease(state, self._account, purpose=request.role, session=session) as lease:
            self._stored_session = lease.session_id
            self._drift_check.require_no_drift()
            try:
                progress.reply = self._probe_and_exchange(request, launching, lease, progress)
            except OSError as error:
                raise codes.CLI_UNUSABLE.error(self._provider, detail=error.strerror or "") from None
            if (rejection := progress.reply.rejection) and rejection.code in STOPS:
                lease.observe(STOPS[rejection.code], progress.reply.resets_at)
            if rejection := self.drift() or rejection:
                progress.reject(rejection)
                lease.fail(rejection)

    def _probe_and_exchange(
        self, request: RoleRequest, launching: Callable[[], None], lease: leases.Lease, progress: _Progress
    ) -> TurnResult:
        def launch_unless_drifted() -> None:
            self._drift_check.require_no_drift()
            if time.monotonic() >= supervisor.deadline:
                raise codes.ROLE_DEADLINE.error()
            launching()

        provider, options, adapter = self._provider, self._options, ADAPTERS[self._provider]
        progress.started = time.monotonic()
        deadline = progress.started + self._timeout_ms(request) / 1000
        policy = HiddenPaths(options.hidden) if options.sandbox == "auto" else None
        with private_environment(self._drift_check.binary, self._endpoint) as environment:
            adapter.prepare(environment, self._account)
            supervisor = Supervisor(environment, lease, policy, deadline, progress.enforced)
            progress.build = supervisor.build
            require_supported(provider, progress.build)
            if self._needs_tested_build and len(self._invoked) == 1 and not progress.build.tested:
                detail = "It did not tell this version when the self-test asked, so it was not tested."
                raise codes.SELFTEST_FAILED.error(f"{provider} {progress.build.version}", detail=detail)
            if self._endpoint is None:
                require_subscription(provider, adapter.probe_login(supervisor))
            exchange = self._exchanges.get(request.role, adapter.exchange)
            return exchange(Turn(request, options, progress.build, supervisor, launch_unless_drifted))
