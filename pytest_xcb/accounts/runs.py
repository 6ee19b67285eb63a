"""Sessions, their runs, and each run's processes and tool effects.

A run is one lease. It holds its account while it is `running` or `uncertain`, and only its owner (with proof)
or `xcb recover` (with proof) moves it out of those states.
"""

import os
import secrets
import time
from pathlib import Path
from sqlite3 import Connection
from typing import Literal

import msgspec

from pytest_xcb.accounts import presence
from pytest_xcb.accounts.database import records

RunState = Literal["running", "completed", "failed", "interrupted", "uncertain", "recovered"]
ProcessState = Literal["intended", "started", "joined", "never_started", "uncertain", "gone"]
Settlement = Literal["succeeded", "failed", "refused", "uncertain"]

_OPEN_PROCESS = "state IN ('intended', 'started', 'uncertain')"
_OPEN_EFFECT = "state IN ('intended', 'uncertain')"


class Session(msgspec.Struct, frozen=True):
    """One command's use of a provider, or one attempt."""

    id: str
    provider: str
    account: str
    task: str | None
    state: RunState
    """That of its latest run."""
    started_at: float


class LeasedRun(msgspec.Struct, frozen=True):
    """One hold of an account's lease within a session, by one owner process."""

    id: str
    session: str
    login: str
    purpose: str
    state: RunState
    code: str | None
    owner_pid: int
    owner_birth: str
    pid_space: str
    started_at: float
    ended_at: float | None


class Process(msgspec.Struct, frozen=True):
    """A process that a run launched, or was about to."""

    id: str
    run: str
    effect: str | None
    """Set for the command of a tool call; `None` for the provider's own process."""
    state: ProcessState
    pid: int | None
    birth: str | None
    status: int | None
    started_at: float
    ended_at: float | None


class Effect(msgspec.Struct, frozen=True):
    """A tool call of a run, recorded before the tool acts."""

    id: str
    run: str
    tool: str
    call: str
    state: Literal["intended"] | Settlement
    started_at: float
    ended_at: float | None


def new_id(kind: str) -> str:
    return f"{kind}-{secrets.token_hex(6)}"


def find_session(database: Connection, session: str) -> Session | None:
    found = records(Session, database.execute("SELECT * FROM sessions WHERE id = ?", (session,)))
    return found[0] if found else None


def find_run(database: Connection, run: str) -> LeasedRun | None:
    found = records(LeasedRun, database.execute("SELECT * FROM runs WHERE id = ?", (run,)))
    return found[0] if found else None


def holders(database: Connection, login: str | None = None) -> list[LeasedRun]:
    """The runs that hold a lease, on one login or on any."""
    query = "SELECT * FROM runs WHERE state IN ('running', 'uncertain') AND login = coalesce(?, login)"
    return records(LeasedRun, database.execute(f"{query} ORDER BY rowid", (login,)))


def processes_of(database: Connection, run: str) -> list[Process]:
    return records(Process, database.execute("SELECT * FROM processes WHERE run = ? ORDER BY rowid", (run,)))


def effects_of(database: Connection, run: str) -> list[Effect]:
    return records(Effect, database.execute("SELECT * FROM effects WHERE run = ? ORDER BY rowid", (run,)))


def owner_is_present(state: Path | None, run: LeasedRun) -> bool:
    return presence.is_alive(run.owner_pid, run.owner_birth, run.pid_space) or presence.witness_is_held(
        state, run.id
    )


def is_held(state: Path | None, run: LeasedRun) -> bool:
    """Whether the run is uncertain, or would say so had its owner lived to write it down."""
    return run.state == "uncertain" or (run.state == "running" and not owner_is_present(state, run))


def open_session(database: Connection, session: str, provider: str, account: str, task: str | None) -> None:
    database.execute(
        "INSERT INTO sessions VALUES (?, ?, ?, ?, 'running', ?)"
        " ON CONFLICT (id) DO UPDATE SET state = 'running'",
        (session, provider, account, task, time.time()),
    )


def start_run(database: Connection, run: str, session: str, login: str, purpose: str) -> None:
    owner = os.getpid()
    database.execute(
        "INSERT INTO runs VALUES (?, ?, ?, ?, 'running', NULL, ?, ?, ?, ?, NULL)",
        (run, session, login, purpose, owner, presence.birth(owner), presence.pid_space(), time.time()),
    )


def end_run(database: Connection, run: str, state: RunState, code: str | None = None) -> RunState:
    """Record how a run ended. Anything of it that is still open becomes uncertain, and the run with it."""
    unproven = _doubt_effects(database, run)
    unproven += database.execute(
        f"UPDATE processes SET state = 'uncertain' WHERE run = ? AND {_OPEN_PROCESS}", (run,)
    ).rowcount
    state = "uncertain" if unproven else state
    set_state(database, run, state)
    database.execute("UPDATE runs SET code = ?, ended_at = ? WHERE id = ?", (code, time.time(), run))
    return state


def release_run(database: Connection, run: str) -> None:
    """For a run proven gone. What its tools did before they died stays uncertain for good."""
    _doubt_effects(database, run)
    database.execute(f"UPDATE processes SET state = 'gone' WHERE run = ? AND {_OPEN_PROCESS}", (run,))
    set_state(database, run, "recovered")


def set_state(database: Connection, run: str, state: RunState) -> None:
    database.execute("UPDATE runs SET state = ? WHERE id = ?", (state, run))
    database.execute(
        "UPDATE sessions SET state = ? WHERE id = (SELECT session FROM runs WHERE id = ?)", (state, run)
    )


def intend_process(database: Connection, process: str, run: str, effect: str | None) -> None:
    database.execute(
        "INSERT INTO processes VALUES (?, ?, ?, 'intended', NULL, NULL, NULL, ?, NULL)",
        (process, run, effect, time.time()),
    )


def start_process(database: Connection, process: str, pid: int) -> None:
    database.execute(
        "UPDATE processes SET state = 'started', pid = ?, birth = ? WHERE id = ?",
        (pid, presence.birth(pid), process),
    )


def end_process(database: Connection, process: str, state: ProcessState, status: int | None = None) -> None:
    database.execute(
        "UPDATE processes SET state = ?, status = ?, ended_at = ? WHERE id = ?",
        (state, status, None if state == "uncertain" else time.time(), process),
    )


def intend_effect(database: Connection, effect: str, run: str, tool: str, call: str) -> None:
    database.execute(
        "INSERT INTO effects VALUES (?, ?, ?, ?, 'intended', ?, NULL)", (effect, run, tool, call, time.time())
    )


def settle_effect(database: Connection, effect: str, state: Settlement) -> None:
    """An effect is settled once: a later, kinder report does not replace `uncertain`."""
    database.execute(
        "UPDATE effects SET state = ?, ended_at = ? WHERE id = ? AND state = 'intended'",
        (state, time.time(), effect),
    )


def _doubt_effects(database: Connection, run: str) -> int:
    query = f"UPDATE effects SET state = 'uncertain' WHERE run = ? AND {_OPEN_EFFECT}"
    return database.execute(query, (run,)).rowcount
