import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_xcb.accounts import state_folder
from pytest_xcb.sandbox import backends, launcher
from pytest_xcb.sandbox.launcher import select_sandbox
from pytest_xcb.sandbox.policy import ResourceLimits
from pytest_xcb.workspace import confined
from pytest_xcb.workspace.command import Command, Unrecorded
from pytest_xcb.workspace.confined import Workspace, run_confined
from tests.support.accounts import add_account, raises, xcb
from tests.support.contracts import commit, git, write
from tests.support.workspace import AUTHOR


def shell(script, *options):
    return xcb("exec", "--json", *options, "--", "sh", "-c", script)


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_a_success_publishes_its_changes_and_no_clutter(checkout):
    write(checkout, {"edit.txt": "old", "remove.txt": "", "run.sh": "echo new"})
    (checkout / "run.sh").chmod(0o755)
    result = shell("./run.sh > edit.txt; rm remove.txt; mkdir a __pycache__; touch a/new __pycache__/x.pyc")
    assert (result.status, result.json["published"]) == (0, ["a/new", "edit.txt", "remove.txt"])
    assert names(checkout) == ["a", "a/new", "edit.txt", "run.sh"]
    assert (checkout / "edit.txt").read_text() == "new\n"


def test_the_command_line_passes_on_input_output_and_status_and_a_failure_publishes_nothing(checkout):
    argv = [sys.executable, "-m", "pytest_xcb", "exec", "--", "sh", "-c", "tee made; echo oops >&2; exit 7"]
    done = subprocess.run(argv, input="typed", capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (7, "typed", "oops\n")
    assert names(checkout) == []


def test_a_command_that_overruns_publishes_nothing(checkout):
    result = shell("touch made; exec sleep 600", "--timeout-ms", "200")
    assert (result.status, result.code, result.json["exit_code"]) == (1, "COMMAND_TIMED_OUT", None)
    assert names(checkout) == []


def test_a_command_whose_processes_together_use_too_much_memory_publishes_nothing(checkout, monkeypatch):
    monkeypatch.setattr(confined, "LIMITS", ResourceLimits(memory_bytes=96 * 2**20))
    hog = "python -Sc 'import time; kept = b\"x\" * 40 * 2**20; time.sleep(600)'"
    assert shell(f"touch made; {hog} & {hog} & {hog}", "--timeout-ms", "60000").code == "COMMAND_OVER_LIMIT"
    assert names(checkout) == []


def test_a_command_that_is_not_proven_gone_publishes_nothing(checkout):
    class Doubtful(Unrecorded):
        def join(self, child):
            return not child.join()

    workspace = Workspace(checkout, state_folder(None))
    outcome = run_confined(workspace, Command(["touch", "made"], 60), select_sandbox("auto"), Doubtful())
    assert (outcome.exit_code, outcome.diagnostic.code) == (0, "COMMAND_NOT_JOINED")
    assert names(checkout) == []


def test_a_missing_program_is_named(checkout):
    result = xcb("exec", "--json", "--", "no-such-program")
    assert (result.code, result.json["diagnostic"]["subjects"]) == (
        "COMMAND_NOT_STARTED",
        ["no-such-program"],
    )


def test_long_output_keeps_its_start_and_its_end(checkout):
    output = shell("seq 300000").json["stdout"]
    assert output.startswith("1\n2\n") and output.endswith("\n300000\n") and "bytes left out" in output
    assert len(output) < 1_100_000


def test_pytest_imports_a_src_layout_from_the_copy(checkout):
    test = "import os, thing\ndef test_it(): assert thing.__file__.startswith(os.getcwd())"
    write(checkout, {"src/thing.py": "", "tests/test_thing.py": test})
    result = xcb("exec", "--json", "--", "python", "-m", "pytest", "-q")
    assert (result.status, result.json["published"]) == (0, []), result.out
    assert "1 passed" in result.json["stdout"]


def test_a_command_has_no_secret_file_no_credential_and_no_network(checkout, home, monkeypatch):
    secrets = (".env", "deploy/id_rsa", ".aws/credentials", ".netrc")
    write(checkout, dict.fromkeys(secrets, "CANARY") | {"plain.txt": "visible"})
    write(home, {"private.txt": "CANARY"})
    (checkout / "link.txt").symlink_to(home / "private.txt")
    monkeypatch.setenv("GH_TOKEN", "CANARY")
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()}); print('CAN' + 'ARY')"
        result = shell(
            f"env; grep -R '' .; cat '{checkout}/.env' {home}/private.txt; python -c \"{connect}\""
        )
    assert "visible" in result.out and "Error" in result.json["stderr"]
    assert "CANARY" not in result.out


def test_on_a_conflict_the_users_edit_wins_and_the_result_is_kept(checkout):
    write(checkout, {"both.txt": "old", "gone.txt": ""})

    def edit(_):
        (checkout / "both.txt").write_text("mine")

    argv = ["sh", "-c", "echo theirs | tee both.txt other.txt; rm gone.txt"]
    command, state = Command(argv, 60, echo=(edit, edit)), state_folder(None)
    outcome = run_confined(Workspace(checkout, state), command, select_sandbox("auto"), Unrecorded())
    assert (outcome.diagnostic.code, outcome.diagnostic.subjects) == ("WORKSPACE_CONFLICT", ("both.txt",))
    assert (names(checkout), (checkout / "both.txt").read_text()) == (["both.txt", "gone.txt"], "mine")
    assert (state / outcome.kept / "files/both.txt").read_text() == "theirs\n"
    assert (state / outcome.kept / "removed.txt").read_text() == "gone.txt\n"


@pytest.mark.parametrize("script", ["ln -s {home}/.gitconfig new", "rm -r a; ln -s {home} a", "mkfifo new"])
def test_a_link_or_a_special_file_stops_the_publication_and_is_not_read(checkout, home, script):
    write(checkout, {"a/.gitconfig": "old"})
    result = shell("touch other; " + script.format(home=home))
    assert result.code == "WORKSPACE_PATH_UNSAFE"
    assert names(checkout) == ["a", "a/.gitconfig"]
    kept = (state_folder(None) / result.json["kept"]).rglob("*")
    assert not any(AUTHOR in path.read_text() for path in kept if path.is_file())


def test_a_file_that_was_left_out_of_the_copy_is_never_replaced_or_removed(checkout):
    write(checkout, {".env": "mine", "a/kept.txt": "mine"})
    assert shell("echo x > .env; touch a/CACHEDIR.TAG; chmod 0 a").json["published"] == []
    assert (checkout / ".env").read_text() == (checkout / "a/kept.txt").read_text() == "mine"


def test_a_state_folder_inside_the_workspace_is_out_of_reach(checkout):
    state = checkout / "state"
    xcb("tasks", "new", "--state", state)
    result = shell("ls; mkdir state; touch state/planted", "--state", state)
    assert (result.code, result.json["stdout"]) == ("WORKSPACE_PATH_UNSAFE", "")
    assert not (state / "planted").exists()


def test_without_a_sandbox_nothing_runs_on_the_host(checkout, tmp_path, monkeypatch):
    command = Command(["touch", str(tmp_path / "ran")], 60)
    with raises("TOOL_NEEDS_SANDBOX"):
        run_confined(Workspace(checkout, state_folder(None)), command, select_sandbox("none"), Unrecorded())

    monkeypatch.setattr(backends, "candidates", list)
    monkeypatch.setattr(launcher, "_strongest_backend", launcher._strongest_backend.__wrapped__)
    result = xcb("exec", "--json", "--", *command.argv)
    assert (result.status, result.code) == (1, "SANDBOX_UNAVAILABLE")
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def repository(checkout):
    commit(checkout, "CANARY message", {"a.txt": "CANARY of history\n"})
    secrets = {".env": "CANARY", "deleted.key": "CANARY"}
    commit(checkout, "Second", {"a.txt": "one\n", "sub/b.txt": "one\n", "deleted.txt": "one\n", **secrets})
    git(checkout, "remote", "add", "origin", "https://CANARY.invalid/x")
    write(checkout, {"a.txt": "staged\n", ".git/hooks/pre-commit": "CANARY"})
    git(checkout, "add", "a.txt")
    write(checkout, {"a.txt": "edited\n", "sub/b.txt": "two\n", "new.txt": "", ".env": "CANARY again"})
    for name in ("deleted.txt", "deleted.key"):
        os.remove(name)
    return checkout


def test_git_status_and_diff_agree_with_the_users_own(repository):
    commands = [("status", "--short"), ("diff",), ("diff", "--cached")]
    expected = "".join(git(repository, *args, "--", ":!.env", ":!*.key").decode() for args in commands)
    result = shell(" && ".join("git " + " ".join(args) for args in commands))
    assert (result.json["stdout"], result.json["published"]) == (expected, [])
    assert "MM a.txt" in expected


def test_git_in_a_subfolder_shows_that_folder_alone(repository, monkeypatch):
    monkeypatch.chdir("sub")
    assert shell("git status --short; git ls-files").json["stdout"] == " M b.txt\nb.txt\n"


def test_git_has_no_history_remote_hook_or_setting_and_is_read_only(repository):
    before = git(repository, "log", "--all"), Path(".git/index").read_bytes()
    result = shell(
        "git log --all; git remote -v; git config -l; git cat-file --batch --batch-all-objects;"
        "grep -r '' $(git rev-parse --git-dir); git add new.txt && echo WRITABLE;"
        "rm .git; mkdir -p .git/hooks; touch .git/hooks/planted"
    )
    assert result.json["stdout"].count("\n    Workspace\n") == 1
    assert not any(word in result.out for word in ("CANARY", "WRITABLE", "test@example"))
    assert (git(repository, "log", "--all"), Path(".git/index").read_bytes()) == before
    assert not Path(".git/hooks/planted").exists()


def test_a_double_dash_among_the_arguments_reaches_the_program(checkout):
    assert xcb("exec", "--json", "--", "echo", "a", "--", "--json").json["stdout"] == "a -- --json\n"


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name.")
def test_a_file_name_that_is_not_text_is_published_and_spelled_out(checkout):
    assert shell("touch $(printf 'a\\377')").json["published"] == ["a\\udcff"]
    assert os.listdir(b".") == [b"a\xff"]


def test_a_result_that_cannot_be_read_back_is_refused_without_a_traceback(checkout):
    deep = "import os\nfor _ in range(30): os.mkdir('d' * 200); os.chdir('d' * 200)"
    assert xcb("exec", "--json", "--", "python", "-Sc", deep).code == "WORKSPACE_NOT_COPIED"
    assert names(checkout) == []


@pytest.mark.parametrize("subfolder", [False, True])
def test_published_files_cannot_pose_as_the_users_repository(checkout, tmp_path, monkeypatch, subfolder):
    if subfolder:
        commit(checkout, "First", {"sub/a.txt": ""})
        monkeypatch.chdir("sub")
    config = f"[core]\nrepositoryformatversion = 0\nworktree = .\nfsmonitor = touch {tmp_path}/ran\n"
    write(Path(), {"HEAD": "ref: refs/heads/x\n", "config": config, "objects/x": "", "refs/x": ""})
    assert shell("true").status == 0
    assert not (tmp_path / "ran").exists()


def test_no_program_in_the_workspace_is_run_on_the_host(checkout, tmp_path, monkeypatch):
    commit(checkout, "First", {"a.txt": ""})
    git(checkout, "config", "core.fsmonitor", "bin/git")
    write(checkout, {"bin/git": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (checkout / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{checkout}/bin:{os.environ['PATH']}")
    assert shell("git ls-files").json["stdout"] == "a.txt\n"
    assert not (tmp_path / "ran").exists()


def test_a_login_inside_the_workspace_is_neither_copied_nor_changed(checkout, monkeypatch):
    write(checkout, {"work/.claude.json": "CANARY", "usual/config.toml": "CANARY", "plain.txt": "visible"})
    add_account("work", "claude", checkout / "work")
    monkeypatch.setenv("CODEX_HOME", str(checkout / "usual"))
    result = shell("grep -rh '' .; mkdir -p work; echo changed > work/settings.json")
    assert (result.json["stdout"], result.code) == ("visible\n", "WORKSPACE_PATH_UNSAFE")
    assert os.listdir("work") == [".claude.json"]


def test_the_home_folder_is_no_workspace(home, monkeypatch):
    monkeypatch.chdir(home)
    assert shell("touch .bashrc").code == "WORKSPACE_HOLDS_HOME"
    assert not (home / ".bashrc").exists()


@pytest.mark.parametrize(
    ("mark", "planted"),
    [
        ("venv/pyvenv.cfg", "venv/bin/pytest_xcb.py"),
        ("remote/HEAD", "remote/hooks/post-receive"),
        ("contracts/fees/contract.toml", "reference_tests/fees/conftest.py"),
    ],
)
def test_nothing_is_added_to_a_folder_that_was_left_out_for_what_it_holds(checkout, mark, planted):
    write(
        checkout, dict.fromkeys([mark, "remote/objects/x", "remote/refs/x", "reference_tests/fees/t.py"], "")
    )
    result = shell(f"mkdir -p {Path(planted).parent}/empty; touch {planted} plain.txt")
    assert result.json["published"] == ["plain.txt"]
    assert not Path(planted).exists() and not Path(planted).with_name("empty").exists()
    assert result.json["discarded"] == [planted.partition("/")[0] + "/"]


@pytest.mark.parametrize(
    ("script", "target"), [("mv a/notes.txt a/notes.bak", "a/notes.bak"), ("mv a build", "build/")]
)
def test_a_move_to_a_name_that_is_never_published_does_not_lose_the_file(checkout, script, target):
    write(checkout, {"a/notes.txt": "the only copy"})
    result = shell(script)
    assert names(checkout) == ["a", "a/notes.txt"]
    assert (result.code, result.json["diagnostic"]["subjects"]) == ("WORKSPACE_WOULD_LOSE", [target])


def test_the_user_is_told_of_a_discarded_file_but_not_of_caches(checkout):
    result = shell("mkdir .ruff_cache dist; touch .ruff_cache/x .coverage dist/a dist/b .env")
    assert (result.status, result.json["discarded"], names(checkout)) == (0, [".env", "dist/"], [])


def test_folders_come_and_go_as_the_command_left_them(checkout):
    write(checkout, {"old/deep/a.txt": "", "secret/a.txt": "", "secret/.env": "", "emptied/a.txt": ""})
    result = shell("mkdir -p new/deep && rm -r old secret emptied/a.txt")
    assert names(checkout) == ["emptied", "new", "new/deep", "secret", "secret/.env"]
    assert "new/deep/" in result.json["published"]
    assert shell("touch new/deep/a.txt").json["published"] == ["new/deep/a.txt"]


def test_a_swap_of_a_file_and_a_folder_takes_two_commands(checkout):
    write(checkout, {"file": "", "folder/a": ""})
    assert shell("rm file; mkdir file; touch file/a").code == "WORKSPACE_PATH_UNSAFE"
    assert shell("rm -r folder; touch folder").code == "WORKSPACE_CONFLICT"
    assert names(checkout) == ["file", "folder", "folder/a"]
    assert (shell("rm -r file folder").status, shell("mkdir file; touch folder").status) == (0, 0)
    assert (Path("file").is_dir(), Path("folder").is_file()) == (True, True)


def test_git_does_not_bring_back_a_deleted_file_of_a_folder_that_is_left_out(checkout):
    files = {"work/.claude.json": "CANARY", "reference_tests/fees/test_a.py": "CANARY", "plain.txt": "shown"}
    commit(checkout, "First", files | {"contracts/fees/contract.toml": "", "work/other": ""})
    add_account("work", "claude", checkout / "work")
    for path in files:
        os.remove(path)
    diff = shell("git diff").json["stdout"]
    assert "-shown" in diff and "CANARY" not in diff


def test_a_sparse_partial_clone_is_clean_and_its_remote_is_never_asked(checkout, tmp_path):
    origin = tmp_path / "origin"
    origin.mkdir()
    commit(origin, "First", {"here.txt": "here", "far/away.txt": "away"})
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(checkout, "clone", "--filter=blob:none", "--sparse", origin.as_uri(), ".")
    packs = names(checkout / ".git/objects")
    assert shell("git status --short; git ls-files").json["stdout"] == "here.txt\n"
    git(checkout, "update-index", "--no-skip-worktree", "far/away.txt")
    assert shell("true").code == "GIT_FAILED"
    assert names(checkout / ".git/objects") == packs
