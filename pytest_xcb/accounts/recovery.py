"""Lists held runs, and releases one on proof that nothing of it is left."""

from pathlib import Path
from sqlite3 import Connection

import msgspec

from pytest_xcb.accounts import presence, runs
from pytest_xcb.accounts.database import reading, writing
from pytest_xcb.diagnostics import accounts as codes


class HeldRun(msgspec.Struct, frozen=True):
    """An uncertain run, which blocks its account until `xcb recover` releases it."""

    id: str
    session: str
    provider: str
    account: str
    purpose: str
    uncertain_tools: tuple[str, ...]
    """Tools that may have acted, on a remote too. Releasing the run does not say that they did not."""
    present: tuple[str, ...]
    """What is not proven gone. The run can be released once this is empty."""


def held_runs(state: Path | None) -> list[HeldRun]:
    with reading(state) as database:
        return [_examine(state, database, run) for run in runs.holders(database) if runs.is_held(state, run)]


def release(state: Path | None, run_id: str) -> HeldRun:
    """Give the account back. Nothing is signalled, and nothing is run again."""
    with writing(state) as database:
        run = next((run for run in runs.holders(database) if run.id == run_id), None)
        if run is None:
            raise codes.RUN_NOT_HELD.error()
        held = _examine(state, database, run)
        if held.present:
            raise codes.RUN_STILL_PRESENT.error(run.id, detail=f"Still there: {', '.join(held.present)}.")
        runs.release_run(database, run.id)
        witnesses = [run.id, *(process.id for process in runs.processes_of(database, run.id))]
    for name in witnesses:
        presence.discard_witness(state, name)
    return held


def _examine(state: Path | None, database: Connection, run: runs.LeasedRun) -> HeldRun:
    session = runs.find_session(database, run.session)
    assert session is not None
    # Check the owner first: once it has ended, it cannot start a process that we would miss.
    present = [f"owner pid {run.owner_pid}"] if runs.owner_is_present(state, run) else []
    for process in runs.processes_of(database, run.id):
        if process.state in ("intended", "started", "uncertain"):
            present += _remains(state, run, process)
    effects = runs.effects_of(database, run.id)
    tools = tuple(effect.tool for effect in effects if effect.state in ("intended", "uncertain"))
    return HeldRun(run.id, session.id, session.provider, session.account, run.purpose, tools, tuple(present))


def _remains(state: Path | None, run: runs.LeasedRun, process: runs.Process) -> list[str]:
    pids = set(presence.descendants(process.id, process.pid, process.birth, run.pid_space))
    if process.pid and presence.is_alive(process.pid, process.birth, run.pid_space):
        pids.add(process.pid)
    if not pids and presence.witness_is_held(state, process.id):
        return [f"a process that holds witnesses/{process.id} open"]
    return [f"pid {pid}" for pid in sorted(pids)]
