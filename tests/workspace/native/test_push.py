"""Both real CLIs push to a Git server on loopback. The stand-in's script plays the model."""

import tempfile

import pytest

from pytest_xcb.accounts import state_folder
from pytest_xcb.workspace.rules import NATIVE_EXEC
from tests.support.accounts import xcb
from tests.support.contracts import FEES, commit, git
from tests.support.gitserver import git_server
from tests.support.standin import StandIn, Text
from tests.support.vendors import PROVIDERS
from tests.support.workspace import (
    AUTHOR,
    TOKEN,
    call,
    files_holding,
    log_in_to_gh,
    new_task,
    require,
    require_namespaces,
)

pytestmark = pytest.mark.parametrize("provider", PROVIDERS)


@pytest.fixture
def remote(checkout, home, tmp_path, monkeypatch):
    require("gh")
    require_namespaces()
    log_in_to_gh(home)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    commit(checkout, "First", FEES)
    git(tmp_path, "clone", "-q", "--bare", "--no-local", checkout, "server/thing.git")
    git(checkout, "gc", "-q")
    git(checkout, "remote", "add", "origin", "https://github.com/thing.git")
    return tmp_path / "server/thing.git"


@pytest.fixture
def run(provider, remote, monkeypatch):
    """Returns the result, what the model was sent, and the statuses that the Git server gave."""

    def run(script, *access):
        earlier = len(model.requests)
        xcb("native", "grant", "--provider", provider, "--root", "/usr/bin", *access)
        task = new_task("--provider", provider, "--requires-native")
        model.play([call(provider, NATIVE_EXEC, "sh", "-c", script), Text("Done.")])
        with git_server(remote.parent, monkeypatch) as statuses:
            options = ("--provider", provider, "--endpoint", model.url, "--task", task)
            return xcb("run", "--json", *options, "-p", "Go."), model.requests[earlier:], statuses

    with StandIn() as model:
        yield run


def test_under_a_grant_it_pushes_and_the_token_is_nowhere_afterwards(run, remote, home, tmp_path):
    script = """set -e; echo 'def test_it(): ...' > test_new.py; git add -A; git commit -qm Tests
        git push -u origin HEAD:refs/heads/tests; gh auth token"""
    result, requests, statuses = run(script, "--network", "--github")
    assert (result.status, statuses[-1]) == (0, 200), result.err
    assert git(remote, "show", "--format=%an", "--name-only", "tests").decode().split("\n\n") == [
        AUTHOR,
        "test_new.py\n",
    ]
    assert "[redacted]" in requests[-1].tool_results[-1]
    assert TOKEN not in result.out + result.err + "".join(request.text for request in requests)
    assert files_holding(TOKEN, tmp_path, state_folder(None)) == [home / ".config/gh/hosts.yml"]


def test_without_the_grant_the_push_is_refused(run, remote):
    push = "git push origin HEAD:refs/heads/tests"
    result, requests, statuses = run(push)
    assert (result.status, statuses) == (0, []) and '"exit_code":128' in requests[-1].tool_results[-1]
    result, requests, statuses = run(push, "--network")
    assert (result.code, set(statuses), len(requests)) == ("HOST_COMMAND_UNCERTAIN", {401}, 1)
    assert "could not read Username" in result.err and b"tests" not in git(remote, "branch")
    assert run("true", "--network", "--github")[0].code == "ACCOUNT_HELD"
