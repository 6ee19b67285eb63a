"""Real owners, killed at each step of a run."""

import os
import signal
import subprocess
import sys

import pytest

from pytest_xcb.accounts import presence, reading, runs, writing
from pytest_xcb.accounts.leases import blocked, lease
from tests.support.accounts import add_account, await_clearing, raises, xcb

OWNER = """
import os, signal, sys
from pathlib import Path
from pytest_xcb.accounts import runs
from pytest_xcb.accounts.leases import lease, resolve_account

step = getattr(runs, sys.argv[1])

def fatal(*arguments):
    step(*arguments)  # Its transaction is open, and never commits.
    os.kill(os.getpid(), signal.SIGKILL)

setattr(runs, sys.argv[1], fatal)
with lease(None, resolve_account(None, "codex", "work"), purpose="test") as held:
    effect = held.begin_effect("push", "call-1")
    child = held.launch(["/bin/sleep", "600"], env={}, cwd=Path("/"), effect=effect)
    held.join(child)
    held.settle_effect(effect, "succeeded")
"""


@pytest.fixture
def work(tmp_path):
    return add_account("work", "codex", tmp_path / "login")


def kill_owner_in(step):
    assert subprocess.run([sys.executable, "-c", OWNER, step]).returncode == -signal.SIGKILL
    await_clearing()


def states(rows):
    return [row["state"] for row in rows]


def test_a_kill_before_the_lease_is_recorded_leaves_nothing(work):
    kill_owner_in("start_run")
    assert xcb("native", "status", "--json").json["runs"] == []
    assert blocked(None, work) is None


@pytest.mark.parametrize(
    ("step", "processes", "effects"),
    [
        ("intend_effect", [], []),
        ("intend_process", [], ["uncertain"]),
        ("start_process", ["uncertain"], ["uncertain"]),
        ("end_process", ["uncertain"], ["uncertain"]),
        ("settle_effect", ["joined"], ["uncertain"]),
        ("end_run", ["joined"], ["succeeded"]),
    ],
)
def test_a_kill_at_any_later_step_reads_uncertain_and_recovers(work, step, processes, effects):
    kill_owner_in(step)
    (session,) = xcb("native", "status", "--session-state", "uncertain", "--json").json["sessions"]
    seen = xcb("native", "inspect", "--session", session["id"], "--json").json
    assert (states(seen["runs"]), states(seen["processes"]), states(seen["effects"])) == (
        ["uncertain"],
        processes,
        effects,
    )
    assert len(seen["held_commands"]) == processes.count("uncertain")
    run = seen["runs"][0]["id"]
    assert run in xcb("recover").out
    with raises("ACCOUNT_HELD"), lease(None, work, purpose="next"):
        pass

    released = xcb("recover", run)

    assert released.status == 0
    assert ("push" in released.out) == (effects == ["uncertain"])
    seen = xcb("native", "inspect", "--session", session["id"], "--json").json
    assert (seen["session"]["state"], states(seen["effects"]), seen["held_commands"]) == (
        "recovered",
        effects,
        [],
    )
    with lease(None, work, purpose="next") as held:
        assert held.is_current()


def test_a_run_is_not_released_while_its_owner_lives(work):
    with lease(None, work, purpose="test") as held:
        assert xcb("recover", "--json").json["held"] == []
        assert xcb("recover", held.run_id, "--json").code == "RUN_STILL_PRESENT"
        held.begin_effect("push", "call-1")
    refused = xcb("recover", "--all", "--json")
    assert (refused.status, refused.json["held"][0]["present"]) == (1, [f"owner pid {os.getpid()}"])
    assert xcb("accounts", "remove", "work", "--json").code == "ACCOUNT_INVALID"
    assert xcb("recover", "run-typo", "--json").code == "RUN_NOT_HELD"


def test_a_stranger_with_a_reused_pid_neither_holds_the_run_nor_is_signalled(work):
    kill_owner_in("end_process")
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        with writing(None) as database:
            database.execute("UPDATE runs SET owner_pid = ?", (stranger.pid,))
            database.execute("UPDATE processes SET pid = ?, birth = '1'", (stranger.pid,))
        assert xcb("recover", "--all").status == 0
        assert stranger.poll() is None
    assert blocked(None, work) is None


@pytest.mark.parametrize("trace", ["pid", "marker", "witness"])
def test_any_trace_of_a_surviving_process_keeps_the_account_held(work, trace):
    kill_owner_in("start_process")
    with reading(None) as database:
        (run,) = runs.holders(database)
        (process,) = runs.processes_of(database, run.id)
    env = {presence.MARKER: process.id} if trace == "marker" else {}
    kept = [presence.hold_witness(None, process.id)] if trace == "witness" else []
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env=env, pass_fds=kept) as survivor:
        for descriptor in kept:
            os.close(descriptor)
        if trace == "pid":
            with writing(None) as database:
                runs.start_process(database, process.id, survivor.pid)
        assert xcb("recover", run.id, "--json").code == "RUN_STILL_PRESENT"
        assert blocked(None, work).code == "ACCOUNT_HELD"
    assert xcb("recover", run.id).status == 0
