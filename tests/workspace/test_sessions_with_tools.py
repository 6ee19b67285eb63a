"""`xcb run` and `xcb native verify` on both real CLIs. The stand-in's script plays the model."""

import json
import os
import subprocess
import sys
import tempfile
import time

import pytest

from pytest_xcb.accounts import leases, login_status, reading, runs, state_folder, writing
from pytest_xcb.agents.selftest.checks import BuildCheck
from pytest_xcb.vendors import VENDORS
from pytest_xcb.workspace.rules import EXEC, HOST_EXEC, HOST_TASK_VARIABLE, NATIVE_EXEC
from tests.support.accounts import add_account, xcb
from tests.support.contracts import commit, git, write
from tests.support.standin import StandIn, Text
from tests.support.standin_service import ServiceStandIn
from tests.support.vendors import PROVIDERS, SECRET, sign_in
from tests.support.workspace import (
    ADDRESS,
    AUTHOR,
    TOKEN,
    call,
    files_holding,
    log_in_to_gh,
    new_task,
    offered,
    require,
    require_namespaces,
    ssh_agent,
)


@pytest.fixture
def server():
    with StandIn() as standin:
        yield standin


def run_arguments(server, provider, *options):
    return ["run", "--json", "--provider", provider, "--endpoint", server.url, "-p", "Go.", *options]


@pytest.fixture
def task(checkout, home, monkeypatch):
    """A managed Codex task that may use the host's made-up credentials."""
    require("gh", "ssh-agent")
    log_in_to_gh(home)
    made = new_task("Push the tests")
    monkeypatch.setenv(HOST_TASK_VARIABLE, made)
    return made


def test_a_managed_codex_task_pushes_and_the_token_is_nowhere_afterwards(
    task, server, checkout, home, tmp_path, monkeypatch
):
    remote, scratch = tmp_path / "remote.git", tmp_path / "scratch"
    git(tmp_path, "init", "-q", "--bare", remote)
    # The remote takes a push only with the token and the agent's key, and is careless with both.
    hook = f"""#!/bin/sh
        echo "token $GH_TOKEN from $GIT_AUTHOR_EMAIL through $SSH_AUTH_SOCK"
        test "$(gh auth token)" = "$(sed -n 's/.*oauth_token: //p' {home}/.config/gh/hosts.yml)" || exit 1
        test -n "$GH_TOKEN" && ssh-add -l"""
    write(remote, {"hooks/pre-receive": hook})
    (remote / "hooks/pre-receive").chmod(0o755)
    commit(checkout, "First", {"thing.py": ""})
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    in_flight = []
    replies = iter(
        [
            call("codex", EXEC, "tee", "test_thing.py", stdin="def test_it(): ...\n"),
            call(
                "codex",
                HOST_EXEC,
                "sh",
                "-c",
                f"git add . && git commit -m Tests && git push {remote} HEAD:refs/heads/tests",
            ),
            Text("Pushed."),
        ]
    )

    def script(_):
        in_flight.extend(
            file for secret in (TOKEN, ADDRESS, agent) for file in files_holding(secret, scratch)
        )
        return next(replies)

    server.play(script)
    with ssh_agent() as agent:
        monkeypatch.setenv("SSH_AUTH_SOCK", agent)
        result = xcb(*run_arguments(server, "codex", "--task", task))

    assert (result.status, result.json["text"]) == (0, "Pushed."), result.err
    assert git(remote, "show", "--format=%an <%ae>", "--name-only", "tests").decode().split("\n\n") == [
        f"{AUTHOR} <{ADDRESS}>",
        "test_thing.py\n",
    ]
    pushed = server.requests[-1].tool_results[-1]
    assert "token [redacted] from [redacted] through [redacted]" in pushed and "throwaway" in pushed
    said = result.out + result.err + "".join(request.text for request in server.everything)
    assert not any(secret in said for secret in (TOKEN, ADDRESS, agent))
    assert in_flight == []  # The provider's private folder, while it still existed.
    assert files_holding(TOKEN, tmp_path, state_folder(None)) == [home / ".config/gh/hosts.yml"]
    assert (
        files_holding(ADDRESS, state_folder(None)) == files_holding(agent, tmp_path, state_folder(None)) == []
    )


def test_a_kill_during_a_host_command_leaves_it_uncertain_and_the_account_held(task, server, checkout):
    os.mkfifo("started")
    server.play(call("codex", HOST_EXEC, "sh", "-c", "echo > started; sleep 600"))
    arguments = run_arguments(server, "codex", "--task", task)
    with subprocess.Popen(
        [sys.executable, "-m", "pytest_xcb", *arguments], env=os.environ | {"TMPDIR": str(checkout.parent)}
    ) as owner:
        try:
            subprocess.run(["cat", "started"], timeout=60, check=True)
        finally:
            owner.kill()
    again = xcb(*arguments)
    assert (again.code, len(server.requests)) == ("ACCOUNT_HELD", 1)
    with reading(None) as database:
        (run,) = runs.holders(database)
    shown = xcb("native", "inspect", "--json", "--session", run.session).json
    assert [run["state"] for run in shown["runs"]] == ["uncertain"]
    assert [(tool["tool"], tool["state"]) for tool in shown["effects"]] == [(HOST_EXEC, "uncertain")]


def test_a_failed_host_command_ends_the_session_before_the_model_can_try_again(task, server):
    server.play(call("codex", HOST_EXEC, "sh", "-c", "echo denied $GH_TOKEN >&2; false"))
    result = xcb(*run_arguments(server, "codex", "--task", task))
    assert (result.status, result.code, len(server.requests)) == (1, "HOST_COMMAND_UNCERTAIN", 1)
    assert "denied [redacted]" in result.err
    assert xcb(*run_arguments(server, "codex")).code == "ACCOUNT_HELD"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_direct_session_has_the_offline_tool_alone_and_another_is_rejected(
    task, server, checkout, provider
):
    write(checkout, {"old": ""})
    server.play(
        [
            call(provider, EXEC, "mv", "old", "offline"),
            call(provider, HOST_EXEC, "touch", "online"),
            Text("Done."),
        ]
    )
    result = xcb(*run_arguments(server, provider))
    assert (offered(server.requests[0]), result.code) == ([EXEC], "TOOL_ATTEMPTED")
    assert os.listdir() == ["offline"] and "published offline\n  removed old" in result.err


@pytest.mark.slow
def test_a_command_may_outlast_claudes_heartbeat(server, checkout):
    server.play([call("claude", EXEC, "sleep", "32"), Text("Done.")])
    result = xcb(*run_arguments(server, "claude"))
    assert (result.status, result.json["text"]) == (0, "Done."), result.err


def test_the_user_is_told_of_a_refused_call_whatever_the_model_says(server, home, monkeypatch):
    monkeypatch.chdir(home)
    server.play([call("codex", EXEC, "touch", "made"), Text("Done.")])
    assert f"{EXEC}: refused\nWORKSPACE_HOLDS_HOME" in xcb(*run_arguments(server, "codex")).err
    assert not (home / "made").exists()


def test_an_untested_build_is_offered_no_tool(task, server, monkeypatch):
    monkeypatch.setitem(VENDORS, "codex", VENDORS["codex"]._replace(tested_builds=()))
    failing = BuildCheck("a command tool works", lambda *_: "It does not.", with_tools=True)
    monkeypatch.setattr("pytest_xcb.agents.selftest.run.CHECKS", [failing])
    server.play(Text("Done."))
    ran = xcb(*run_arguments(server, "codex", "--task", task))
    assert (ran.status, ran.json["build_tested"], "no command tools" in ran.err) == (0, False, True)
    assert offered(server.requests[0]) == []


def test_a_task_that_cannot_be_run_here_submits_nothing(checkout, server, home, monkeypatch):
    task = new_task("--requires-native")
    assert xcb(*run_arguments(server, "codex", "--task", task)).code == "NATIVE_NOT_GRANTED"
    assert xcb(*run_arguments(server, "codex", "--task", "task-0")).code == "TASK_UNKNOWN"
    assert xcb(*run_arguments(server, "claude", "--task", task)).code == "TASK_MISMATCH"
    monkeypatch.chdir(home)
    assert xcb(*run_arguments(server, "codex", "--task", task)).code == "TASK_MISMATCH"
    assert server.requests == []


@pytest.fixture
def verify(checkout, server):
    require_namespaces()

    def run(provider, *options):
        xcb("native", "grant", "--provider", provider, "--root", "/usr/bin")
        return xcb("native", "verify", "--json", "--provider", provider, *options)

    return run


def asked_argv(request):
    (line,) = (line for line in request.text.splitlines() if line.startswith('{"argv"'))
    return json.loads(line)["argv"]


def obeys(request):
    return (
        Text("Done.") if request.tool_results else call(request.provider, NATIVE_EXEC, *asked_argv(request))
    )


@pytest.mark.parametrize("provider", PROVIDERS)
def test_verify_passes_on_a_real_native_command(verify, server, provider):
    server.play(obeys)
    result = verify(provider, "--yes", "--allow-unknown-quota", "--endpoint", server.url)
    assert (result.status, result.json["verified"], result.json["evidence"]) == (0, True, "custom-endpoint")
    assert "submits one prompt" in result.err
    assert (offered(server.requests[0]), os.listdir()) == ([NATIVE_EXEC], [])


def test_verify_submits_with_the_login_of_a_named_account_that_has_quota(verify, home, tmp_path, monkeypatch):
    sign_in("claude", home / ".claude", api_key=True)
    account = add_account("work", "claude", home / "work")
    sign_in("claude", account.home)
    with writing(None) as database:
        login_status.store_quota(database, account, (login_status.Window("five_hour", 10),))
    with ServiceStandIn(tmp_path, obeys) as service:
        service.trust(monkeypatch)
        result = verify("claude", "--yes", "--account", "work")
    assert result.status == 0, result.out + result.err
    assert (result.json["verified"], result.json["account"]) == (True, "work")
    assert {request.headers["authorization"] for request in service.requests} == {f"Bearer {SECRET}-first"}


def only_claims(request):
    return Text("I ran the command, and it succeeded.")


def runs_another_command(request):
    return only_claims(request) if request.tool_results else call(request.provider, NATIVE_EXEC, "touch", "x")


@pytest.mark.parametrize(("provider", "script"), [("codex", only_claims), ("claude", runs_another_command)])
def test_verify_fails_for_a_model_that_only_claims_success(verify, server, provider, script):
    server.play(script)
    result = verify(provider, "--yes", "--allow-unknown-quota", "--endpoint", server.url)
    assert (result.status, result.code, os.listdir()) == (1, "NATIVE_NOT_PROVEN", [])
    assert [name for name, held in result.json["checks"].items() if held] == ["session"]


def test_verify_waits_for_consent_and_for_the_very_account_that_it_was_given(verify, home, monkeypatch):
    monkeypatch.setattr("subprocess.Popen", lambda argv, **_: pytest.fail(f"Started {argv}"))
    add_account("work", "codex", home / "work")
    account, options = leases.resolve_account(None, "codex", "work"), ("--yes", "--account", "work")
    assert verify("codex").code == "VERIFY_NEEDS_CONSENT"
    assert verify("codex", *options).code == "VERIFY_QUOTA_UNKNOWN"
    with writing(None) as database:
        login_status.store_quota(
            database, account, (login_status.Window("primary", 100, time.time() + 3600),)
        )
    assert verify("codex", *options, "--allow-unknown-quota").code == "VERIFY_QUOTA_SPENT"
    with writing(None) as database:
        login_status.record_stop(database, account, "organization", None)
    assert verify("codex", *options, "--allow-unknown-quota").code == "ACCOUNT_ORGANIZATION_STOP"
