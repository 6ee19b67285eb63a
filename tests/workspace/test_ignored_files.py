"""What Git ignores is no part of a command's copy."""

import pytest

from pytest_xcb import limits
from pytest_xcb.accounts import state_folder
from pytest_xcb.sandbox.launcher import select_sandbox
from pytest_xcb.workspace.command import Command, Unrecorded
from pytest_xcb.workspace.confined import Workspace, run_confined
from pytest_xcb.workspace.rules import EXEC, NATIVE_EXEC
from tests.support.accounts import xcb
from tests.support.contracts import commit, git, write
from tests.support.workspace import new_task, require_namespaces, session

IGNORED = "local.py\n*.sqlite3\ndata/\n*.so\n_version.py\n*.log\n"
SECRETS = dict.fromkeys(["app/local.py", "db [1].sqlite3", "data/deep/rows.csv", "old.log"], "CANARY")
FIND = "grep -rl 'CANARY\\|shown' . --exclude-dir=.git | sort"


def shell(script):
    return xcb("exec", "--json", "--", "sh", "-c", script).json


@pytest.mark.parametrize("under_git", [True, False])
def test_the_copy_has_no_ignored_file_but_build_products(checkout, under_git):
    write(checkout, {".gitignore": IGNORED, "app/main.py": "shown"})
    if under_git:
        commit(checkout, "First", {})
    write(
        checkout, SECRETS | {"app/fast.abi3.so": "shown", "gen/_version.py": "shown", "untracked.py": "shown"}
    )
    (checkout / "link.py").symlink_to("app/local.py")
    shown = ["./app/fast.abi3.so", "./app/main.py", "./gen/_version.py", "./untracked.py"]
    assert shell(FIND)["stdout"].split() == shown


def test_a_tracked_file_is_shown_whatever_its_name_and_an_inner_repository_has_its_own_rules(checkout):
    commit(checkout, "First", {".gitignore": IGNORED})
    git(write(checkout, {"tracked.log": "shown"}), "add", "--force", "tracked.log")
    commit(write(checkout / "inner", {"a": "shown"}), "First", {".gitignore": "own.txt"})
    write(checkout, {"inner/own.txt": "CANARY"})
    assert shell(FIND)["stdout"].split() == ["./inner/a", "./tracked.log"]


def test_a_file_that_the_command_could_not_see_is_never_replaced(checkout):
    commit(checkout, "First", {".gitignore": IGNORED, "app/main.py": ""})
    write(checkout, SECRETS)
    result = shell("echo new | tee app/local.py new.log; mkdir data; touch data/new")
    assert (result["published"], result["discarded"]) == (["new.log"], ["app/local.py", "data/"])
    assert shell("rm -r app")["removed"] == ["app/main.py"]
    assert {path: (checkout / path).read_text() for path in SECRETS} == SECRETS


def test_an_ignored_file_that_the_user_saves_during_a_command_is_not_the_commands(checkout):
    commit(checkout, "First", {".gitignore": IGNORED})
    workspace = Workspace(checkout, state_folder(None))

    def run(script, echo=None):
        command = Command(["sh", "-c", script], 60, echo=(echo, echo))
        return run_confined(workspace, command, select_sandbox("auto"), Unrecorded())

    run("mkdir data; echo shown | tee made.log data/made", lambda _: write(checkout, {"local.py": "CANARY"}))
    assert run(FIND).stdout.split() == ["./data/made", "./made.log"]


def test_ignored_data_does_not_count_against_the_copys_size(checkout, monkeypatch):
    monkeypatch.setattr(limits, "STAGED_BYTES", 1000)
    commit(checkout, "First", {".gitignore": IGNORED})
    write(checkout, {"data/big": "x" * 2000, "big.sqlite3": "x" * 2000})
    assert shell("true")["exit_code"] == 0


@pytest.mark.parametrize("tool", [EXEC, NATIVE_EXEC])
def test_xcb_include_adds_more_but_a_command_cannot_use_it_or_gitignore_to_read_on(checkout, tool):
    require_namespaces()
    settings = "[pytest]\nxcb_include =\n  data/deep/open.csv\n  data/whole\n  fixture.sqlite3\n"
    commit(checkout, "First", {".gitignore": IGNORED, "pytest.ini": settings, "app/main.py": ""})
    shown = ["./data/deep/open.csv", "./data/whole/a/b", "./fixture.sqlite3"]
    write(checkout, SECRETS | dict.fromkeys(shown, "shown"))
    xcb("native", "grant", "--provider", "codex", "--root", "/usr/bin")
    with session(task=new_task("--requires-native")) as opened:
        script = "echo '  *.sqlite3' >> pytest.ini; sed -i /local/d .gitignore; echo shown > made.log"
        assert sorted(opened.shell(tool, script)["exposed"]) == ["app/local.py", "db [1].sqlite3"]
        assert opened.shell(tool, FIND)["stdout"].split() == [*shown, "./made.log"]


@pytest.mark.parametrize("tool", [EXEC, NATIVE_EXEC])
def test_what_a_command_stops_ignoring_stays_withheld_until_the_user_adds_it(checkout, tool, monkeypatch):
    require_namespaces()
    commit(checkout, "First", {".gitignore": IGNORED, "app/main.py": ""})
    write(checkout, SECRETS)
    xcb("native", "grant", "--provider", "codex", "--root", "/usr/bin")
    with session(task=new_task("--requires-native")) as opened:
        assert len(opened.shell(tool, ": > .gitignore")["exposed"]) == len(SECRETS)
        blob = git(checkout, "rev-parse", ":app/main.py").decode().strip()
        forged = opened.shell(NATIVE_EXEC, f"git update-index --add --cacheinfo 100644,{blob},old.log")
        assert forged["exit_code"] == 0
    assert shell(f"touch new; {FIND}")["stdout"] == ""
    monkeypatch.chdir("app")
    assert shell(FIND)["stdout"] == ""
    monkeypatch.chdir("..")
    git(checkout, "add", "data", "app")
    assert shell(FIND)["stdout"].split() == ["./app/local.py", "./data/deep/rows.csv"]


def test_one_that_the_user_stops_ignoring_or_that_a_command_only_made_is_not_remembered(checkout):
    commit(checkout, "First", {".gitignore": IGNORED})
    write(checkout, {"local.py": "shown"})
    shell("echo shown > made.log")
    write(checkout, {".gitignore": ""})
    assert shell(FIND)["stdout"].split() == ["./local.py", "./made.log"]


def test_a_new_file_is_not_withheld_for_having_the_inode_of_a_deleted_one(checkout):
    commit(checkout, "First", {".gitignore": IGNORED})
    write(checkout, {".main.py.swp": "", "local.py": "CANARY"})
    workspace = Workspace(checkout, state_folder(None))
    command = Command(["sh", "-c", f"{FIND}; touch made"], 60)
    run_confined(workspace, command, select_sandbox("auto"), Unrecorded())
    (checkout / "local.py").rename(checkout / "moved.py")
    # What ext4 makes of a deletion and a new file.
    (checkout / ".main.py.swp").rename(checkout / "main.py")
    write(checkout, {"main.py": "shown"})
    assert run_confined(workspace, command, select_sandbox("auto"), Unrecorded()).stdout == "./main.py\n"
