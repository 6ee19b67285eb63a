"""Leases: every provider process runs under one, on its exact account, with its intent recorded first."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from pytest_xcb.accounts import accounts, login_status, presence, reading, runs, state_folder, writing
from pytest_xcb.accounts.accounts import Account
from pytest_xcb.diagnostics import Code, Diagnostic, XcbError
from pytest_xcb.diagnostics import accounts as codes
from pytest_xcb.sandbox import launcher
from pytest_xcb.sandbox.policy import Jail

__all__ = ["Account", "Lease", "blocked", "lease", "quota", "resolve_account"]

_STOPS: dict[login_status.Category, Code] = {
    "usage_limit": codes.ACCOUNT_USAGE_STOP,
    "authentication": codes.ACCOUNT_LOGIN_STOP,
    "organization": codes.ACCOUNT_ORGANIZATION_STOP,
}
_WAIT_SECONDS = 0.05
_CALL_ID_CHARACTERS = 128


def resolve_account(
    state: Path | None, provider: str, account: str | None, endpoint: str | None = None
) -> Account:
    """The named account, or the user's usual login. With an endpoint, an account that has no login."""
    with reading(state) as database:
        if account is None or account == "default":
            found = accounts.default_account(database, provider)
        else:
            found = accounts.find_account(database, account)
    if found.provider != provider:
        raise codes.ACCOUNT_OTHER_PROVIDER.error(found.id, detail=f"It is a {found.provider} account.")
    return accounts.endpoint_account(found, endpoint) if endpoint else found


def blocked(state: Path | None, account: Account) -> Diagnostic | None:
    """Why no prompt may be submitted on this account: it is held, or has a recorded stop."""
    with reading(state) as database:
        return _held(state, database, account) or _stopped(database, account)


def quota(state: Path | None, account: Account) -> login_status.QuotaState:
    """What the last `xcb accounts refresh` still says."""
    with reading(state) as database:
        return login_status.stored_quota(database, account).state


class Lease:
    """One run's hold on its account. Only `lease` makes one."""

    def __init__(self, state: Path, account: Account, session_id: str, *, submits: bool) -> None:
        self.state = state
        self.account = account
        self.session_id = session_id
        self.run_id = runs.new_id("run")
        self.ending: runs.RunState | None = None
        """How the run was recorded, once the lease is over."""
        self._submits = submits
        self._unjoined: dict[launcher.Child, str] = {}
        self._failure: Diagnostic | None = None

    def launch(
        self,
        argv: launcher.Argv,
        *,
        env: Mapping[str, str],
        effect: str | None = None,
        pass_fds: Sequence[int] = (),
        **options: Any,
    ) -> launcher.Child:
        """As `launcher.launch`. `effect` marks the process as the command of that tool call."""
        process = runs.new_id("process")
        with writing(self.state) as database:
            self._require_current(database)
            runs.intend_process(database, process, self.run_id, effect)
        try:
            witness = presence.hold_witness(self.state, process)
            try:
                marked = {**env, presence.MARKER: process}
                # Untrusted code gets no descriptor that leads out of its jail.
                kept = pass_fds if isinstance(options.get("policy"), Jail) else (*pass_fds, witness)
                child = launcher.launch(argv, env=marked, pass_fds=kept, **options)
            finally:
                os.close(witness)
        except BaseException as error:
            if not presence.witness_is_held(self.state, process):
                if isinstance(error, XcbError | OSError | ValueError):
                    self._end_process(process, "never_started")
                elif not presence.descendants(process, None, None, ""):  # An interrupt: it may have begun.
                    self._end_process(process, "gone")
            raise
        self._unjoined[child] = process
        with writing(self.state) as database:
            runs.start_process(database, process, child.pid)
        return child

    def join(self, child: launcher.Child, grace: float = 2.0) -> bool:
        """End the child and all its descendants. Without proof of that, the account stays held."""
        gone = child.join(grace)
        if process := self._unjoined.pop(child, None):
            self._end_process(process, "joined" if gone else "uncertain", child.poll())
        return gone

    def begin_effect(self, tool: str, call_id: str) -> str:
        """Record that a tool is about to act. Unless `settle_effect` follows, the run ends uncertain."""
        effect = runs.new_id("effect")
        with writing(self.state) as database:
            self._require_current(database)
            runs.intend_effect(database, effect, self.run_id, tool, call_id[:_CALL_ID_CHARACTERS])
        return effect

    def settle_effect(self, effect: str, state: runs.Settlement) -> None:
        with writing(self.state) as database:
            runs.settle_effect(database, effect, state)
            if state == "uncertain":
                runs.set_state(database, self.run_id, "uncertain")

    def observe(self, category: str, resets_at: float | None = None) -> None:
        """Note a host error. A usage limit or a refusal of the login or organization stops the account."""
        for stop in _STOPS:
            if stop == category:
                with writing(self.state) as database:
                    login_status.record_stop(database, self.account, stop, resets_at)

    def fail(self, diagnostic: Diagnostic) -> None:
        """Have the run end as failed, for a rejection that is returned and not raised."""
        self._failure = self._failure or diagnostic

    def is_current(self) -> bool:
        """Whether this process still owns the run, and the account is neither held nor stopped."""
        with reading(self.state) as database:
            return self._obstacle(database) is None

    def _obstacle(self, database: Connection) -> Diagnostic | None:
        if held := _held(self.state, database, self.account):
            return held
        run = runs.find_run(database, self.run_id)
        if run is None or run.state != "running" or run.owner_pid != os.getpid():
            return codes.LEASE_LOST.about(self.run_id)
        return _stopped(database, self.account) if self._submits else None

    def _require_current(self, database: Connection) -> None:
        if obstacle := self._obstacle(database):
            raise XcbError(obstacle)

    def _end_process(self, process: str, state: runs.ProcessState, status: int | None = None) -> None:
        with writing(self.state) as database:
            runs.end_process(database, process, state, status)
            if state == "uncertain":
                runs.set_state(database, self.run_id, "uncertain")
        if state != "uncertain":
            presence.discard_witness(self.state, process)

    def _try_to_start(self, purpose: str, task: str | None) -> int | None:
        """The descriptor of the owner's witness, or `None` while other runs have every lease."""
        account = self.account
        with writing(self.state) as database:
            stop = _stopped(database, account) if self._submits else None
            if obstacle := _held(self.state, database, account) or stop:
                raise XcbError(obstacle)
            if len(runs.holders(database, account.login)) >= account.leases:
                return None
            runs.open_session(database, self.session_id, account.provider, account.id, task)
            runs.start_run(database, self.run_id, self.session_id, account.login, purpose)
            return presence.hold_witness(self.state, self.run_id)

    def _end(self, state: runs.RunState) -> None:
        try:
            for child in list(self._unjoined):
                self.join(child)
        finally:
            if failure := self._failure:
                state = "interrupted" if failure.cause == "interrupted" else "failed"
            with writing(self.state) as database:
                self.ending = runs.end_run(database, self.run_id, state, failure.code if failure else None)
            presence.discard_witness(self.state, self.run_id)


@contextmanager
def lease(
    state: Path | None,
    account: Account,
    *,
    purpose: str,
    session: str | None = None,
    task: str | None = None,
    submits: bool = True,
    waiting: Callable[[], None] | None = None,
) -> Iterator[Lease]:
    """Wait for the account, then hold it as one run of a new session, or of an earlier lease's `session`.

    Raises `XcbError` if the account is held, or stopped while the run `submits` a prompt. `waiting` is called
    once if the account is busy. Leaving the block joins whatever was launched and not yet joined.
    """
    held = Lease(state_folder(state), account, session or runs.new_id("session"), submits=submits)
    while (witness := held._try_to_start(purpose, task)) is None:
        if waiting:
            waiting()
            waiting = None
        time.sleep(_WAIT_SECONDS)
    ending: runs.RunState = "failed"
    try:
        yield held
        ending = "completed"
    except XcbError as error:
        held.fail(error.diagnostic)
        raise
    except KeyboardInterrupt:
        ending = "interrupted"
        raise
    finally:
        try:
            held._end(ending)
        finally:
            os.close(witness)


def _held(state: Path | None, database: Connection, account: Account) -> Diagnostic | None:
    held = [run.id for run in runs.holders(database, account.login) if runs.is_held(state, run)]
    return codes.ACCOUNT_HELD.about(account.id, *held) if held else None


def _stopped(database: Connection, account: Account) -> Diagnostic | None:
    stop = login_status.active_stop(database, account)
    if stop is None:
        return None
    if account.is_endpoint:
        detail = "This is an endpoint's stop: it ends with the present command."
    elif stop.ends_at:
        detail = time.strftime("The stop ends by %Y-%m-%d %H:%M UTC.", time.gmtime(stop.ends_at))
    else:
        detail = ""
    return _STOPS[stop.category].about(account.id, detail=detail)
