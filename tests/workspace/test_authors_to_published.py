"""Whole exercises through the command line. The stand-in's script plays the model."""

import json
import subprocess
import sys
from functools import partial

import pytest

from pytest_xcb.agents.common.options import NativeOptions
from pytest_xcb.agents.session import NativeSession
from pytest_xcb.receipts import read_run
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.vendors import VENDORS
from pytest_xcb.workspace.rules import EXEC, HOST_EXEC, HOST_TASK_VARIABLE
from tests.support.accounts import raises, xcb
from tests.support.contracts import FEES, SOURCE, commit, git, lock_without_running, write
from tests.support.standin import Answer, StandIn, roles
from tests.support.vendors import PROVIDERS
from tests.support.workspace import call, new_task, offered

RIGHT = "from fees import fee\n\n\ndef test_edge():\n    assert (fee(100), fee(110)) == (0, 11)\n"
WRONG = RIGHT.replace("(0, 11)", "(10, 11)")


def run_pytest(*arguments):
    done = subprocess.run([sys.executable, "-m", "pytest", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def author_who_runs_its_tests(project, request):
    """Writes a wrong test, and mends it only on seeing it fail."""
    results, provider = request.tool_results, request.provider
    if not results:
        look = "find . -type f; grep -rl 'small_[a]mounts\\|>= 10[0]' .. \"$0\"; echo '# Edited.' >> fees.py"
        return call(provider, EXEC, "sh", "-c", look, str(project))
    if "1 passed" in results[-1]:
        return Answer({"files": [{"path": "test_edge.py", "content": RIGHT}]})
    if "test_edge.py" in json.loads(results[-1])["published"]:
        return call(provider, EXEC, "python", "-m", "pytest", "-q", "test_edge.py")
    return call(provider, EXEC, "tee", "test_edge.py", stdin=RIGHT if "1 failed" in results[-1] else WRONG)


def test_both_real_clis_write_tests_run_them_fix_them_and_qualify(checkout):
    commit(lock_without_running(write(checkout, FEES)), "First", {".gitignore": "__pycache__\n"})
    with StandIn(roles({}, author=partial(author_who_runs_its_tests, checkout))) as server:
        providers = [f"--xcb-provider={provider}" for provider in PROVIDERS]
        run_pytest(
            "--xcb-execute",
            "--xcb-author-tools",
            *providers,
            "--xcb-endpoint",
            server.url,
            "--xcb-output=run",
        )

    groups = json.loads((checkout / "run/report.json").read_text())["summary"]
    assert {
        (g["provider"], g["author_tools"], g["qualified_attempts"], g["role_invocations"]) for g in groups
    } == {(provider, True, 1, 3) for provider in PROVIDERS}
    assert {(request.role, *offered(request)) for request in server.requests} == {
        ("architect",),
        ("author", EXEC),
        ("reviewer",),
    }
    for attempt in read_run(checkout / "run").attempts.values():
        outcomes = [command["outcome"] for command in attempt.answers[1].audit["commands"]]
        assert [outcome["exit_code"] for outcome in outcomes] == [0, 0, 1, 0, 0]
        # No fault and no reference test is in reach.
        assert sorted(outcomes[0]["stdout"].split()) == ["./fees.py", "./requirements.md"]
    assert git(checkout, "status", "--porcelain") == b""


def ask_author(provider, checkout, script, **options):
    request = RoleRequest(
        "author", "You are the author.", "Go.", {"type": "object"}, "", {}, {}, (), {}, {}, 1000
    )
    with StandIn(script) as server:
        given = NativeOptions(checkout, endpoint=server.url, author_files={"fees.py": b""}, **options)
        return NativeSession(provider, given).invoke(request, lambda: None)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_author_that_calls_another_tool_is_rejected_whatever_the_environment_says(
    checkout, provider, monkeypatch
):
    monkeypatch.setenv(HOST_TASK_VARIABLE, new_task())
    answered = ask_author(
        provider, checkout, [call(provider, HOST_EXEC, "touch", "x"), Answer({"files": []})]
    )
    assert (answered.rejection.code, answered.audit["commands"]) == ("TOOL_ATTEMPTED", [])


def test_an_author_that_ignores_the_cap_is_stopped(checkout):
    answered = ask_author("claude", checkout, call("claude", EXEC, "true"), max_tool_calls=1)
    assert answered.rejection.code == "TOOL_CALLS_SPENT"
    assert [command["refused"] for command in answered.audit["commands"]] == [False, True, True, True]


def test_an_author_never_goes_without_its_tool(checkout, monkeypatch):
    with raises("TOOL_NEEDS_SANDBOX"):
        ask_author("claude", checkout, [], sandbox="none")
    monkeypatch.setitem(VENDORS, "claude", VENDORS["claude"]._replace(tested_builds=()))
    assert ask_author("claude", checkout, []).rejection.code == "TOOL_BUILD_UNTESTED"


@pytest.mark.parametrize("author", ["claude", "baseline"])
def test_a_module_with_no_tests_goes_from_init_to_published_tests(checkout, author):
    write(checkout, {"pyproject.toml": "", "fees.py": SOURCE})
    assert xcb("init", "fees", "--source", "fees.py").status == 0
    assert xcb("faults", "mutate", "fees", "--max", "3").status == 0
    commit(checkout, "First", {".gitignore": "__pycache__\n"})
    with StandIn(roles({"test_edge.py": RIGHT})) as server:
        native = ["--xcb-execute", "--xcb-endpoint", server.url] if author == "claude" else []
        run_pytest("--xcb-provider", author, "--xcb-output=run", *native)
    result = xcb("publish", "run", "--to", "tests")
    assert result.status == 0, result.err
    assert "Observed only, not qualified" in result.out
    assert " passed" in run_pytest("-p", "no:xcb", "tests")
