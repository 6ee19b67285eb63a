import os
import sqlite3
import stat
import subprocess
import sys
import threading
import time

import pytest

from pytest_xcb.accounts import accounts, login_status, reading, runs, state_folder, views, writing
from pytest_xcb.accounts.leases import blocked, lease, quota, resolve_account
from pytest_xcb.accounts.login_status import Window
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.sandbox.launcher import Child
from tests.support.accounts import add_account, raises

RACE = """
import os, sys, time
from pytest_xcb.accounts.leases import lease, resolve_account

account, log = resolve_account(None, "codex", "work"), os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND)
for _ in range(20):
    if os.fork() == 0:
        for _ in range(2):
            with lease(None, account, purpose="race"):
                os.write(log, b"+")
                time.sleep(0.005)
                os.write(log, b"-")
        os._exit(0)
raise SystemExit(sum(os.wait()[1] != 0 for _ in range(20)))
"""


@pytest.fixture
def work(tmp_path):
    return add_account("work", "codex", tmp_path / "login")


def later(monkeypatch, seconds):
    now = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: now)


def stopped(account, category, resets_at=None):
    with lease(None, account, purpose="test") as held:
        held.observe(category, resets_at)


def refreshed(account, *windows):
    with writing(None) as database:
        login_status.store_quota(database, account, windows)


def test_twenty_racing_processes_never_share_a_lease(work, tmp_path):
    log = tmp_path / "log"
    log.touch()
    subprocess.run([sys.executable, "-c", RACE, log], check=True)
    assert log.read_text() == "+-" * 40


def test_racing_first_writers_make_one_store(tmp_path):
    def first_write(number):
        with writing(tmp_path / "new") as database:
            runs.open_session(database, f"s{number}", "codex", "a", None)

    threads = [threading.Thread(target=first_write, args=(number,)) for number in range(8)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert len(views.status(tmp_path / "new", views.Filters(), 50).sessions) == 8


def test_a_second_name_for_a_login_waits_for_the_first(work, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(work.home))

    def give_up():
        raise TimeoutError

    with lease(None, work, purpose="first"), pytest.raises(TimeoutError):
        lease(None, resolve_account(None, "codex", None), purpose="second", waiting=give_up).__enter__()


def test_an_account_may_allow_several_leases(tmp_path):
    wide = add_account("wide", "codex", tmp_path / "login", leases=2)
    with lease(None, wide, purpose="a") as first, lease(None, wide, purpose="b") as second:
        assert first.is_current()
        assert second.is_current()
    assert not first.is_current()


def test_the_store_is_private(tmp_path):
    with writing(tmp_path / "new"):
        pass
    file = tmp_path / "new/state.sqlite3"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]
    file.chmod(0o666)
    with raises("STATE_NOT_PRIVATE"):
        views.account_views(file.parent)


def test_reading_creates_no_store(tmp_path):
    assert views.status(tmp_path / "absent", views.Filters(), 5).runs == []
    assert not (tmp_path / "absent").exists()


def test_a_newer_or_damaged_store_is_refused_and_left_alone(work):
    file = state_folder(None) / "state.sqlite3"
    database = sqlite3.connect(file)
    database.execute("PRAGMA user_version = 99")
    database.close()
    for content, code in [(file.read_bytes(), "FORMAT_TOO_NEW"), (b"not a database" * 99, "STATE_UNUSABLE")]:
        file.write_bytes(content)
        for use in (reading, writing):
            with raises(code), use(None):
                pass
        assert file.read_bytes() == content


def test_a_launch_is_recorded_and_joined_when_the_lease_ends(work, tmp_path):
    with lease(None, work, purpose="test") as held:
        child = held.launch(["/bin/sleep", "600"], env={}, cwd=tmp_path)
    with reading(None) as database:
        (process,) = runs.processes_of(database, held.run_id)
        assert (process.state, process.pid) == ("joined", child.pid)
        assert runs.find_run(database, held.run_id).state == "completed"
    assert os.listdir(state_folder(None) / "witnesses") == []


def test_a_program_that_cannot_start_does_not_hold_the_account(work, tmp_path):
    with pytest.raises((XcbError, OSError)), lease(None, work, purpose="test") as held:
        held.launch([str(tmp_path / "absent")], env={}, cwd=tmp_path)
    assert blocked(None, work) is None


def test_a_process_not_proven_gone_holds_the_account(work, tmp_path, monkeypatch):
    join = Child.join
    monkeypatch.setattr(Child, "join", lambda child, grace: join(child, grace) and False)
    with lease(None, work, purpose="test") as held:
        assert not held.join(held.launch(["/bin/sleep", "600"], env={}, cwd=tmp_path))
        with raises("ACCOUNT_HELD"):
            held.launch(["/bin/sleep", "600"], env={}, cwd=tmp_path)
    assert blocked(None, work).subjects == ("work", held.run_id)
    with raises("ACCOUNT_HELD"), lease(None, work, purpose="probe", submits=False):
        pass


@pytest.mark.parametrize(
    ("settlements", "state"),
    [([], "uncertain"), (["uncertain", "succeeded"], "uncertain"), (["failed"], "completed")],
)
def test_only_a_settled_effect_lets_the_account_go(work, settlements, state):
    with lease(None, work, purpose="test") as held:
        effect = held.begin_effect("tool", "call-1")
        for settlement in settlements:
            held.settle_effect(effect, settlement)
    assert views.inspect(None, held.session_id, 5).session.state == state
    assert (blocked(None, work) is None) == (state == "completed")


def test_a_stop_refuses_prompts_but_not_probes(work, tmp_path):
    with lease(None, work, purpose="test") as held:
        held.observe("connectivity")
        assert held.is_current()
        held.observe("usage_limit")
        with raises("ACCOUNT_USAGE_STOP"):
            held.launch(["/bin/true"], env={}, cwd=tmp_path)
    with raises("ACCOUNT_USAGE_STOP"), lease(None, work, purpose="test"):
        pass
    with lease(None, work, purpose="probe", submits=False) as probe:
        assert probe.is_current()


@pytest.mark.parametrize(("reset", "seconds"), [(5 * 3600, 5 * 3600), (None, 3600), (10**12, 3600)])
def test_a_usage_stop_ends_when_the_limit_resets(work, monkeypatch, reset, seconds):
    stopped(work, "usage_limit", reset and time.time() + reset)
    later(monkeypatch, seconds - 60)
    assert blocked(None, work).code == "ACCOUNT_USAGE_STOP"
    later(monkeypatch, 120)
    assert blocked(None, work) is None


def test_a_usage_stop_ends_on_a_reading_with_room_and_not_on_an_unknown_one(work):
    stopped(work, "usage_limit")
    refreshed(work)
    assert blocked(None, work).code == "ACCOUNT_USAGE_STOP"
    refreshed(work, Window("five_hour", 3))
    assert blocked(None, work) is None


def test_an_authentication_stop_ends_with_a_new_login(work):
    (work.home / "auth.json").write_text("old")
    stopped(work, "authentication")
    assert blocked(None, work).code == "ACCOUNT_LOGIN_STOP"
    (work.home / "auth.json").write_text("a new login")
    assert blocked(None, work) is None


def test_an_organization_refusal_outlasts_time_a_refresh_and_a_new_name(work, monkeypatch):
    stopped(work, "organization")
    later(monkeypatch, 400 * 24 * 3600)
    refreshed(work, Window("five_hour", 3))
    with writing(None) as database:
        accounts.remove_account(database, "work")
    assert blocked(None, add_account("renamed", "codex", work.home)).code == "ACCOUNT_ORGANIZATION_STOP"


def test_an_old_reading_becomes_unknown_and_never_available(work, monkeypatch):
    assert quota(None, work) == "unknown"
    refreshed(work, Window("five_hour", 100, time.time() + 600), Window("seven_day", 20))
    assert quota(None, work) == "spent"
    later(monkeypatch, 700)
    assert quota(None, work) == "unknown"
    refreshed(work, Window("five_hour", 1))
    assert quota(None, work) == "available"
    later(monkeypatch, 3700)
    assert quota(None, work) == "unknown"


def test_an_endpoint_shares_nothing_with_the_login_and_its_stop_binds_one_command(work, monkeypatch):
    endpoint = resolve_account(None, "codex", "work", "http://127.0.0.1:1")
    assert endpoint.home is None
    assert endpoint.id.startswith("work@endpoint-")
    monkeypatch.setenv("PYTEST_XDIST_TESTRUNUID", "one")
    stopped(endpoint, "organization")
    assert blocked(None, endpoint).code == "ACCOUNT_ORGANIZATION_STOP"
    assert blocked(None, work) is None
    monkeypatch.setenv("PYTEST_XDIST_TESTRUNUID", "another")
    stopped(work, "organization")
    assert blocked(None, endpoint) is None


def test_a_named_account_is_never_replaced_by_another(work):
    with raises("ACCOUNT_OTHER_PROVIDER"):
        resolve_account(None, "claude", "work")
    with raises("ACCOUNT_UNKNOWN"):
        resolve_account(None, "codex", "typo", "http://127.0.0.1:1")
