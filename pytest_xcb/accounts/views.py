"""Bounded, read-only views of the store. None has a field for a title, a path or a provider's text.

A run whose owner died reads as `uncertain`, with all that it left open. Nothing is written or decided here.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Literal, TypeVar

import msgspec

from pytest_xcb.accounts import accounts, login_status, runs
from pytest_xcb.accounts.accounts import Account
from pytest_xcb.accounts.database import reading
from pytest_xcb.diagnostics import accounts as codes

_View = TypeVar("_View")
_RUNS = "runs JOIN runs this ON this.rowid = runs.rowid"
_EFFECTS = "runs JOIN effects this ON this.run = runs.id"
_PROCESSES = "runs JOIN processes this ON this.run = runs.id"


class Filters(msgspec.Struct, frozen=True):
    """Narrows a listing, by exact matches.

    Accounts have no session state, so that filter leaves them alone.
    """

    provider: str | None = None
    account: str | None = None
    session_state: str | None = None
    session: str | None = None


class AccountView(msgspec.Struct, frozen=True):
    """An account as it is shown."""

    id: str
    provider: str
    state: Literal["idle", "busy", "held", "stopped"]
    stop: login_status.Category | None
    stop_ends_at: datetime | None
    quota: login_status.QuotaState
    refreshed_at: datetime | None
    leases: int


class SessionView(msgspec.Struct, frozen=True):
    """A session as it is shown."""

    id: str
    provider: str
    account: str
    task: str | None
    state: str
    started_at: datetime


class RunView(msgspec.Struct, frozen=True):
    """A run as it is shown."""

    id: str
    session: str
    purpose: str
    state: str
    code: str | None
    owner_pid: int
    started_at: datetime
    ended_at: datetime | None


class EffectView(msgspec.Struct, frozen=True):
    """A tool call as it is shown."""

    id: str
    run: str
    tool: str
    state: str
    started_at: datetime
    ended_at: datetime | None


class ProcessView(msgspec.Struct, frozen=True):
    """A process as it is shown."""

    id: str
    run: str
    effect: str | None
    state: str
    pid: int | None
    status: int | None
    started_at: datetime
    ended_at: datetime | None


class Status(msgspec.Struct, frozen=True):
    """The result of `xcb native status`."""

    accounts: list[AccountView]
    sessions: list[SessionView]
    runs: list[RunView]
    tools: list[EffectView]
    truncated: list[str]
    """The lists that had more rows than the limit. Newest rows come first."""


class Inspection(msgspec.Struct, frozen=True):
    """The result of `xcb native inspect`."""

    session: SessionView
    runs: list[RunView]
    held_commands: list[ProcessView]
    """Processes of tool calls that are not proven finished."""
    processes: list[ProcessView]
    effects: list[EffectView]
    truncated: list[str]


def status(state: Path | None, filters: Filters, limit: int) -> Status:
    """The newest sessions that match, with their runs and tool effects."""
    with reading(state) as database:
        snapshot = _Snapshot(state, database, limit)
        found = snapshot.capped("accounts", snapshot.accounts(filters))
        sessions = snapshot.sessions(filters)
        return Status(
            found,
            sessions,
            snapshot.within(sessions, "runs", RunView, _RUNS),
            snapshot.within(sessions, "tools", EffectView, _EFFECTS),
            snapshot.truncated,
        )


def inspect(state: Path | None, session: str, limit: int) -> Inspection:
    with reading(state) as database:
        snapshot = _Snapshot(state, database, limit)
        sessions = snapshot.sessions(Filters(session=session))
        if not sessions:
            raise codes.SESSION_UNKNOWN.error()
        held = "this.effect IS NOT NULL AND this.state IN ('intended', 'started', 'uncertain')"
        return Inspection(
            sessions[0],
            snapshot.within(sessions, "runs", RunView, _RUNS),
            snapshot.within(sessions, "held_commands", ProcessView, _PROCESSES, held),
            snapshot.within(sessions, "processes", ProcessView, _PROCESSES),
            snapshot.within(sessions, "effects", EffectView, _EFFECTS),
            snapshot.truncated,
        )


def account_views(state: Path | None) -> list[AccountView]:
    with reading(state) as database:
        return _Snapshot(state, database, 0).accounts(Filters())


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(int(seconds), UTC)


class _Snapshot:
    def __init__(self, state: Path | None, database: Connection, limit: int) -> None:
        self._database, self._limit = database, limit
        self._holders = runs.holders(database)
        self._held = [run for run in self._holders if runs.is_held(state, run)]
        orphans = [run for run in self._held if not runs.owner_is_present(state, run)]
        names = {name for run in orphans for name in (run.id, run.session)}
        database.create_function("is_orphan", 1, names.__contains__)
        self.truncated: list[str] = []

    def sessions(self, filters: Filters) -> list[SessionView]:
        exact = {
            "provider": filters.provider,
            "account": filters.account,
            "id": filters.session,
            "shown": filters.session_state,
        }
        chosen = {column: value for column, value in exact.items() if value is not None}
        conditions = " AND ".join(f"{column} = ?" for column in chosen) or "1"
        query = f"SELECT {_shown('this.id')}, this.* FROM sessions this WHERE {conditions}"
        return self._newest("sessions", SessionView, query, list(chosen.values()))

    def within(
        self, sessions: list[SessionView], name: str, kind: type[_View], tables: str, where: str = "1"
    ) -> list[_View]:
        marks = ", ".join("?" * len(sessions))
        query = (
            f"SELECT {_shown('runs.id')}, this.* FROM {tables} WHERE runs.session IN ({marks}) AND {where}"
        )
        return self._newest(name, kind, query, [session.id for session in sessions])

    def _newest(self, name: str, kind: type[_View], query: str, values: list[str]) -> list[_View]:
        rows = self._database.execute(f"{query} ORDER BY this.rowid DESC LIMIT {self._limit + 1}", values)
        return self.capped(name, [_view(kind, {**row, "state": row["shown"]}) for row in rows])

    def capped(self, name: str, rows: Sequence[_View]) -> list[_View]:
        if len(rows) > self._limit:
            self.truncated.append(name)
        return list(rows[: self._limit])

    def accounts(self, filters: Filters) -> list[AccountView]:
        known = accounts.all_accounts(self._database)
        for run in self._holders:  # An endpoint's account is listed only while a run holds it.
            session = runs.find_session(self._database, run.session)
            if session and all(account.login != run.login for account in known):
                known.append(Account(session.account, session.provider, None, run.login))
        return [
            self._account(account)
            for account in known
            if filters.provider in (None, account.provider) and filters.account in (None, account.id)
        ]

    def _account(self, account: Account) -> AccountView:
        stop = login_status.active_stop(self._database, account)
        quota = login_status.stored_quota(self._database, account)
        held = any(run.login == account.login for run in self._held)
        busy = any(run.login == account.login for run in self._holders)
        return AccountView(
            account.id,
            account.provider,
            "held" if held else "stopped" if stop else "busy" if busy else "idle",
            stop.category if stop else None,
            moment(stop.ends_at if stop else None),
            quota.state,
            moment(quota.refreshed_at),
            account.leases,
        )


def _shown(holder: str) -> str:
    """SQL for the state of `this` as it is shown, where `holder` is the id of its session or run."""
    orphaned = f"this.state IN ('running', 'intended', 'started') AND is_orphan({holder})"
    return f"CASE WHEN {orphaned} THEN 'uncertain' ELSE this.state END AS shown"


def _view(kind: type[_View], row: dict[str, Any]) -> _View:
    times = {name: moment(row.get(name)) for name in ("started_at", "ended_at")}
    return msgspec.convert({**row, **times}, kind)
