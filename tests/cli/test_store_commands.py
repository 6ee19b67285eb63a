"""The commands that only read or write the store."""

import json
import subprocess
import sys

import pytest

from pytest_xcb.accounts import state_folder, writing
from pytest_xcb.accounts.leases import lease, resolve_account
from tests.support.accounts import add_account, xcb

WATCHED = """
import sys
from pytest_xcb.cli.main import main

STARTS = ("subprocess.Popen", "os.fork", "os.exec", "os.posix_spawn", "os.system", "socket.connect")
started = []
sys.addaudithook(lambda event, _: started.append(event) if event in STARTS else None)
failures = main(["native", "status"]) + main(["native", "inspect", "--session", sys.argv[1]])
raise SystemExit(failures or started or 0)
"""


@pytest.fixture
def sessions(tmp_path):
    """A completed, a failed and an uncertain session, whose stored texts hold a canary."""
    work = add_account("work", "codex", tmp_path / "CANARY-home")
    other = add_account("work2", "claude", tmp_path / "CANARY-other")
    with writing(None) as database:
        database.execute("INSERT INTO tasks VALUES ('task-1', 'codex', '/CANARY', 'CANARY title', 0, 0)")
    with lease(None, work, purpose="run", task="task-1") as completed:
        completed.join(completed.launch(["/bin/echo", "CANARY"], env={"A": "CANARY"}, cwd=tmp_path))
        completed.settle_effect(completed.begin_effect("workspace_exec", "CANARY-call"), "succeeded")
    with pytest.raises(ZeroDivisionError), lease(None, work, purpose="run") as failed:
        raise ZeroDivisionError
    with lease(None, other, purpose="run") as uncertain:
        uncertain.begin_effect("workspace_exec", "call")
    return {"completed": completed.session_id, "failed": failed.session_id, "uncertain": uncertain.session_id}


def test_accounts_are_added_listed_and_removed_and_their_home_is_left_alone(tmp_path):
    (tmp_path / "auth.json").write_text("a login")
    assert xcb("accounts", "add", "work", "--provider", "codex", "--home", tmp_path).status == 0
    listed = {row["id"]: row for row in xcb("accounts", "list", "--json").json["accounts"]}
    assert list(listed) == ["codex-default", "claude-default", "work"]
    assert (listed["work"]["state"], listed["work"]["quota"]) == ("idle", "unknown")
    assert xcb("accounts", "remove", "work").status == 0
    assert "work" not in xcb("accounts", "list").out
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("auth.json", "a login")]


@pytest.mark.parametrize(
    ("name", "home"),
    [("work", "free"), ("second", "login"), ("a b", "free"), ("codex-default", "free"), ("new", "absent")],
)
def test_an_ambiguous_or_impossible_account_is_refused(tmp_path, name, home):
    add_account("work", "codex", tmp_path / "login")
    (tmp_path / "free").mkdir()
    refused = xcb("accounts", "add", name, "--provider", "codex", "--home", tmp_path / home, "--json")
    assert (refused.status, refused.code) == (1, "ACCOUNT_INVALID")
    assert str(tmp_path) not in refused.out + refused.err


def test_only_clear_ends_an_organization_refusal():
    with lease(None, resolve_account(None, "claude", None), purpose="test") as held:
        held.observe("organization")
    assert "organization" in xcb("accounts", "list").out
    assert xcb("accounts", "clear", "claude-default").status == 0
    assert "organization" not in xcb("accounts", "list").out


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ([], ["uncertain", "failed", "completed"]),
        (["--provider", "claude"], ["uncertain"]),
        (["--account", "work"], ["failed", "completed"]),
        (["--account", "work%"], []),
        (["--account", "work", "--session-state", "failed"], ["failed"]),
    ],
)
def test_filters_match_exactly_and_the_newest_comes_first(sessions, filters, expected):
    found = xcb("native", "status", *filters, "--json").json
    assert [row["id"] for row in found["sessions"]] == [sessions[name] for name in expected]
    assert [row["state"] for row in found["runs"]] == expected
    assert len(found["tools"]) == len(set(expected) - {"failed"})


def test_a_bounded_snapshot_says_what_it_cut(sessions):
    lines = xcb("native", "status", "--limit", "2", "--jsonl").out.splitlines()
    records = [json.loads(line) for line in lines]
    assert [record["kind"] for record in records[:-1:2]] == ["account", "session", "run", "tool"]
    assert records[-1] == {"kind": "end", "truncated": ["accounts", "sessions"]}
    assert xcb("native", "status", "--limit", "2").out.count("There are more") == 2


def test_no_view_shows_a_title_path_or_provider_text(sessions):
    inspect = ["native", "inspect", "--session", sessions["completed"]]
    for command in (["native", "status"], inspect, ["accounts", "list"], ["recover"]):
        for form in ([], ["--json"]):
            shown = xcb(*command, *form)
            assert "work" in shown.out
            assert "CANARY" not in shown.out + shown.err
    assert xcb("native", "inspect", "--session", "typo", "--json").code == "SESSION_UNKNOWN"


def test_status_and_inspect_start_no_process_and_change_nothing(sessions):
    file = state_folder(None) / "state.sqlite3"
    before = file.read_bytes()
    watched = subprocess.run(
        [sys.executable, "-c", WATCHED, sessions["uncertain"]], capture_output=True, text=True
    )
    assert (watched.returncode, watched.stderr) == (0, "")
    assert file.read_bytes() == before
