"""Native commands in a real checkout, under the real sandbox."""

import os
import socket
from contextlib import contextmanager

import pytest

from pytest_xcb.accounts import leases, state_folder
from pytest_xcb.workspace import helpers
from pytest_xcb.workspace.rules import EXEC, NATIVE_EXEC
from tests.support.accounts import raises, xcb
from tests.support.contracts import FEES, commit, git, write
from tests.support.workspace import (
    TOKEN,
    log_in_to_gh,
    new_task,
    require,
    require_namespaces,
    session,
    ssh_agent,
)

COMMIT = "git -c user.name=N -c user.email=n@example.invalid commit -q"
MARKED = {
    "faults/fees/a.patch": "CANARY fault\n",
    "reference_tests/fees/test_more.py": "# CANARY reference\n",
}


@contextmanager
def granted(*options):
    require_namespaces()
    assert xcb("native", "grant", "--provider", "codex", "--root", "/usr/bin", *options).status == 0
    with session(task=new_task("--requires-native")) as opened:
        yield opened


def test_it_works_on_the_real_files_and_tells_what_changed_even_after_a_failure(checkout):
    write(checkout, {"edit": "", "remove": "", "same": ""})
    with granted() as opened:
        result = opened.shell(NATIVE_EXEC, "pwd; cat > edit; rm remove; ln -s same link; exit 3", stdin="new")
        assert opened.records() == (["failed"], ["joined"]) and opened.lease.is_current()
    assert (result["stdout"], result["exit_code"]) == (f"{checkout}\n", 3)
    assert (result["published"], result["removed"]) == (["edit", "link", "remove"], ["remove"])
    assert (checkout / "edit").read_text() == "new"


def test_secrets_are_unreadable_and_safe_while_dependencies_and_its_own_output_are_there(
    checkout, monkeypatch
):
    commit(
        checkout,
        "First",
        {".gitignore": "*.log\n*.so\nlocal.py\ndata/\nnode_modules/\n", ".env.example": "open"},
    )
    secrets = dict.fromkeys(
        [".env", "app/local.py", "data/db", ".aws/config", "old.log", "state/kept/x"], "CANARY"
    )
    write(checkout, secrets | {"node_modules/a/auth.json": "open", "only/built.so": "open"})
    monkeypatch.setenv("XCB_STATE", str(checkout / "state"))
    with granted() as opened:
        first = opened.shell(
            NATIVE_EXEC, "echo open > new.log; grep -r CANARY .; echo > .env; rm -rf data old.log"
        )
        second = opened.shell(NATIVE_EXEC, "grep -rlx open . | sort")
    assert first["stdout"] == ""
    assert second["stdout"].split() == [
        "./.env.example",
        "./new.log",
        "./node_modules/a/auth.json",
        "./only/built.so",
    ]
    assert {path: (checkout / path).read_text() for path in secrets} == secrets


def test_a_secret_stays_withheld_when_a_command_moves_it_or_rewrites_gitignore(checkout):
    commit(checkout, "First", {".gitignore": "/app/local.py\ntoken.txt\n", "app/main.py": ""})
    write(checkout, {"app/local.py": "CANARY", "token.txt": "CANARY"})
    with granted() as opened:
        assert sorted(opened.shell(NATIVE_EXEC, "mv app lib; : > .gitignore")["exposed"]) == [
            "lib/local.py",
            "token.txt",
        ]
        assert opened.shell(NATIVE_EXEC, "grep -r CANARY .")["stdout"] == ""


@pytest.mark.parametrize("packed", [False, True])
def test_faults_are_unreadable_in_the_tree_and_in_history_and_a_commit_keeps_them(checkout, packed):
    commit(checkout, "First", FEES | MARKED | {"app.py": ""})
    commit(checkout, "Second", {"faults/fees/a.patch": "CANARY again\n"})
    if packed:
        git(checkout, "gc", "-q")
    blob = git(checkout, "rev-parse", "HEAD:faults/fees/a.patch").decode().strip()
    read = f"grep -r CANARY .; git log -p; git show HEAD~:faults/fees/a.patch; git cat-file -p {blob}"
    with granted() as opened:
        assert (
            "CANARY"
            not in opened.shell(NATIVE_EXEC, f"{read}; git cat-file --batch-all-objects --batch")["stdout"]
        )
        done = opened.shell(
            NATIVE_EXEC, f"echo '# More.' >> app.py; touch new; git add -A && {COMMIT} -am Third"
        )
        assert done["exit_code"] == 0, done["stderr"]
        opened.shell(NATIVE_EXEC, f"git gc --prune=now; git update-index --cacheinfo 100644,{blob},new")
        for tool in (NATIVE_EXEC, EXEC):
            assert "CANARY" not in opened.shell(tool, "git show :new; git diff")["stdout"]
    assert git(checkout, "show", "--format=", "--name-status").split() == [b"M", b"app.py", b"A", b"new"]
    assert git(checkout, "fsck", "--no-dangling") == b""


@pytest.mark.parametrize("packed", [False, True])
def test_faults_are_unreadable_in_the_history_of_a_repository_inside_the_workspace(checkout, packed):
    commit(checkout, "First", {"a": ""})
    inner = write(checkout / "service", {"app.py": "# open\n"})
    git(inner, "init", "-q")
    commit(inner, "First", FEES | MARKED)
    if packed:
        git(inner, "gc", "-q")
    with granted() as opened:
        script = "cd service; git show HEAD:app.py; git show HEAD:faults/fees/a.patch"
        assert opened.shell(NATIVE_EXEC, script)["stdout"] == "# open\n"


def test_git_adds_neither_a_secret_nor_what_the_user_ignores_everywhere(checkout, home):
    commit(checkout, "First", {"a": ""})
    write(home, {".config/git/ignore": "*.tmp"})
    write(checkout, {".env": "", "old.tmp": "", "my [x]*.key": "", "new": ""})
    with granted() as opened:
        result = opened.shell(NATIVE_EXEC, "touch new.tmp; git add -A && git status -s")
    assert (result["stdout"], result["stderr"]) == ("A  new\n", "")


def test_gits_hooks_and_configuration_cannot_be_changed(checkout):
    commit(checkout, "First", {"tools/hooks/pre-push": "", "shared.gitconfig": "", "linked-hook": ""})
    git(checkout, "config", "core.hooksPath", "tools/hooks")
    git(checkout, "config", "include.path", "../shared.gitconfig")
    (checkout / "tools/hooks/pre-commit").symlink_to("../../linked-hook")
    commit(write(checkout / "inner", {"hooks/pre-push": ""}), "First", {})
    git(checkout / "inner", "config", "core.hooksPath", "hooks")
    files = ".git/config .git/hooks/new tools/hooks/pre-push tools/hooks/new shared.gitconfig linked-hook"
    files += " inner/.git/config inner/hooks/pre-push"
    script = f"""for file in {files}; do echo '# PLANTED' >> $file; done; git config a.b PLANTED
        for folder in .git/hooks .git tools; do mv $folder $folder.moved; done; grep -rl PLANTED ."""
    with granted() as opened:
        assert opened.shell(NATIVE_EXEC, script)["stdout"] == ""
    assert not any(os.path.exists(folder) for folder in (".git.moved", "tools.moved", ".git/hooks.moved"))


def test_a_new_file_or_link_that_would_configure_git_is_set_aside(checkout):
    commit(checkout, "First", {"hooks/README": ""})
    (checkout / "hooks-link").symlink_to("hooks")
    git(checkout, "config", "core.hooksPath", "hooks-link")
    with granted() as opened:
        result = opened.shell(
            NATIVE_EXEC, "echo ../evil > .git/commondir; ln -sfn evil hooks-link; : > .xcb-journal"
        )
    assert result["diagnostic"]["code"] == "NATIVE_GIT_CHANGED"
    assert sorted(result["diagnostic"]["subjects"]) == [".git/commondir", ".xcb-journal", "hooks-link"]
    assert (os.readlink("hooks-link"), os.path.exists(".git/commondir")) == ("hooks", False)


def test_a_repository_that_a_command_makes_is_set_aside_and_the_users_own_are_not(checkout, home):
    commit(checkout, "First", {".gitignore": "ignored/\n"})
    for folder in (checkout / "mine", checkout / "ignored", home / "outside"):
        git(write(folder, {"a": ""}), "init", "-q")
    script = f"""git init -q made; git init -q node_modules/made; ln -s {home} link
        for folder in mine ignored link/outside node_modules/made; do
            git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),$folder; done"""
    with granted() as opened:
        refusal = opened.shell(NATIVE_EXEC, script)["diagnostic"]
    assert (refusal["code"], refusal["subjects"]) == (
        "NATIVE_GIT_CHANGED",
        ["made/.git", "node_modules/made/.git"],
    )
    assert not os.path.exists("made/.git") and not os.path.exists("node_modules/made/.git")
    assert all(os.path.isdir(f"{folder}/.git") for folder in ("mine", "ignored", "link/outside"))


@pytest.mark.parametrize("left", [{".git/commondir": "../../.git"}, {".git/HEAD": ""}], ids=str)
def test_a_git_folder_that_leads_to_another_repository_does_not_open_that_one(checkout, left):
    commit(checkout, "First", {"a": ""})
    git(checkout.parent, "init", "-q")
    write(checkout, left)
    with granted() as opened:
        assert opened.call(NATIVE_EXEC, "touch", "../.git/made").text.startswith("GIT_FAILED")
        assert opened.records() == (["refused"], [])


def test_a_linked_worktree_commits_and_its_main_checkout_is_out_of_reach(checkout, home):
    main = home.parent / "main"
    commit(write(main, {"a": ""}), "First", {})
    write(main, {".env": "CANARY"})
    git(main, "worktree", "add", "-q", checkout, "-b", "side")
    with granted() as opened:
        script = f"cat {main}/.env; echo > .git; git config a.b c; echo x > a; {COMMIT} -am Second"
        assert opened.shell(NATIVE_EXEC, script)["stdout"] == ""
    assert git(main, "log", "--format=%s", "side").split() == [b"Second", b"First"]
    assert b"a.b" not in git(checkout, "config", "--list")


@pytest.mark.parametrize(
    "setting",
    [
        ("remote.origin.url", "https://me:made-up@example.invalid/a"),
        ("remote.origin.url", "https://glpat-made-up@example.invalid/a"),
        ("http.extraHeader", "Authorization: x"),
        ("--file=.git/modules/library/config", "http.extraHeader", "Authorization: x"),
        ("--file=inner/.git/config", "http.extraHeader", "Authorization: x"),
    ],
)
def test_a_credential_in_the_repositorys_configuration_refuses_the_command(checkout, setting):
    commit(checkout, "First", {"a": ""})
    git(checkout, "init", "-q", "inner")
    os.makedirs(".git/modules/library")
    git(checkout, "config", *setting)
    with granted() as opened:
        assert opened.call(NATIVE_EXEC, "cat", ".git/config").text.startswith("NATIVE_GIT_HOLDS_SECRET")
        assert opened.records() == (["refused"], [])


@pytest.mark.parametrize("options", [(), ("--network",), ("--network", "--github")], ids=len)
def test_the_network_and_the_credentials_are_granted_separately(checkout, home, options):
    require("gh")
    log_in_to_gh(home)
    with socket.create_server(("127.0.0.1", 0)) as listener, granted(*options) as opened:
        connect = f"bash -c ': > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}' && echo connected"
        result = opened.shell(
            NATIVE_EXEC, f"{connect}; echo $GH_TOKEN; cat {home}/.config/gh/*; cat", stdin="input"
        )
    assert result["stdout"].split() == [*["connected", "[redacted]"][: len(options)], "input"]


def test_a_proxys_password_is_scrubbed(checkout, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://me:made-up@proxy.invalid:3128")
    with granted("--network") as opened:
        shown = opened.shell(NATIVE_EXEC, "echo $https_proxy")["stdout"]
    assert shown == "http://me:[redacted]@proxy.invalid:3128\n"


def test_github_is_not_granted_without_the_network(checkout):
    options = ("--provider", "codex", "--root", "/usr/bin", "--github", "--json")
    assert xcb("native", "grant", *options).code == "GRANT_NEEDS_NETWORK"


def test_a_service_finds_gh_where_it_was_installed_while_the_workers_path_stays_its_roots(
    checkout, home, monkeypatch
):
    require("ssh-agent")
    answer = f'[ "$2" = token ] && echo {TOKEN} || echo "username=u\npassword=$GH_TOKEN"'
    write(home, {".local/bin/made-up-gh": f"#!/bin/sh\n{answer}"})
    (home / ".local/bin/made-up-gh").chmod(0o755)
    (home / ".local/bin/gh").symlink_to("made-up-gh")
    monkeypatch.setenv("PATH", helpers.SERVICE_PATH)
    trusted = helpers._trusted  # As on a machine whose system folders have no `gh`.
    monkeypatch.setattr(
        helpers, "_trusted", lambda path: trusted(path) and (path.name != "gh" or home in path.parents)
    )
    with ssh_agent() as agent, granted("--network", "--github") as opened:
        monkeypatch.setenv("SSH_AUTH_SOCK", agent)
        script = "echo $PATH; echo url=https://github.com | git credential fill | tail -2; ssh-add -l"
        path, *lines = opened.shell(NATIVE_EXEC, script)["stdout"].splitlines()
    assert (path, lines[:2], "throwaway" in lines[2]) == (
        "/usr/bin",
        ["username=u", "password=[redacted]"],
        True,
    )


def test_without_credentials_or_a_program_nothing_starts_and_nothing_is_held(checkout):
    with granted("--network", "--github") as opened:
        assert opened.call(NATIVE_EXEC, "true").text.startswith("HOST_CREDENTIALS_UNAVAILABLE")
        assert opened.call(NATIVE_EXEC, "no-such-program").text.startswith("COMMAND_NOT_STARTED")
        assert opened.records() == (["refused"] * 2, []) and opened.lease.is_current()


@pytest.mark.parametrize("ending", ["exit 1", "sleep 600", "sleep 600 &"])
def test_with_the_network_anything_but_success_is_uncertain_and_holds_the_account(checkout, ending):
    with granted("--network") as opened:
        with raises("HOST_COMMAND_UNCERTAIN"):
            opened.shell(NATIVE_EXEC, ending, timeout_seconds=0.3)
        with raises("ACCOUNT_HELD"):
            opened.shell(NATIVE_EXEC, "touch again")
        assert opened.records() == (["uncertain"], ["joined"])
        assert leases.blocked(state_folder(None), opened.lease.account).code == "ACCOUNT_HELD"
    assert os.listdir() == []
