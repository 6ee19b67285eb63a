"""`pytest --xcb-execute` from end to end, with both real CLIs against the stand-in."""

import json
import subprocess
import sys

import pytest

from pytest_xcb.accounts import state_folder
from tests.support import contracts, vendors
from tests.support.accounts import add_account, xcb
from tests.support.network import only_loopback
from tests.support.standin import Answer, Call, HttpError, Reply, StandIn, roles, usage_limit
from tests.support.standin_service import ServiceStandIn
from tests.support.workspace import files_holding

CANARY = "CANARY-exercise-5d21"
FILES = contracts.FEES | {
    "faults/fees/boundary.patch": None,
    "faults/fees/unseen-edge.patch": contracts.patch("> 100", ">= 100"),
    "faults/fees/unseen-share.patch": contracts.patch("// 10", "// 7919"),
    "reference_tests/fees/test_fees.py": None,
    "reference_tests/fees/test_unseen_reference.py": contracts.TESTS,
    ".gitignore": "reports/\n__pycache__/\n.pytest_cache/\n",
}
HIDDEN_WORDS = ("unseen", "7919", ">= 100", "test_small_amounts_are_free", "reference_tests", "faults/")
CANDIDATE = {
    "test_written.py": "from fees import fee\ndef test_fee(): assert [fee(100), fee(300)] == [0, 30]"
}


@pytest.fixture
def project(home, tmp_path, monkeypatch):
    """A committed project whose user has secrets in the environment."""
    folder = contracts.lock_without_running(contracts.write(tmp_path / "project", FILES))
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        contracts.git(folder, *arguments)
    for name in ("CODEX_API_KEY", "ANTHROPIC_API_KEY", "SOME_TOKEN"):
        monkeypatch.setenv(name, CANARY)
    return folder


def exercise(project, *options, names=vendors.PROVIDERS):
    """Run the CLIs, check that no secret is in anything shareable, and return the status and report."""
    output = project / "reports" / "run"
    providers = [f"--xcb-provider={provider}" for provider in names]
    command = [sys.executable, "-m", "pytest", "--xcb-execute", *providers, f"--xcb-output={output}"]
    junit = project.parent / "junit.xml"
    run = subprocess.run(
        [*command, f"--junitxml={junit}", "-vv", *options], cwd=project, capture_output=True, text=True
    )
    terminal = run.stdout + run.stderr
    print(terminal)
    files = [junit, *(path for path in output.rglob("*") if path.is_file() and "receipts" not in path.parts)]
    assert {"report.json", "report.md", "report.html"} <= {path.name for path in files}
    for text in (terminal, *(path.read_text() for path in files)):
        assert [word for word in ("CANARY", vendors.EMAIL, "Traceback") if word in text] == []
    return run.returncode, json.loads((output / "report.json").read_text())


def codes_by_provider(report):
    return sorted((attempt["provider"], attempt["diagnostic"]["code"]) for attempt in report["attempts"])


def test_both_clis_qualify_as_custom_endpoint_with_no_tools_and_no_sight_of_the_faults(project, home):
    for provider in vendors.PROVIDERS:
        vendors.sign_in(provider, home / f".{provider}")
    with StandIn(roles(CANDIDATE)) as server:
        status, report = exercise(project, f"--xcb-endpoint={server.url}")
    assert status == 0
    keys = ("provider", "evidence", "qualified", "role_invocations", "qualified_detections")
    assert sorted(tuple(attempt[key] for key in keys) for attempt in report["attempts"]) == [
        ("claude", "custom-endpoint", True, 3, 2),
        ("codex", "custom-endpoint", True, 3, 2),
    ]
    for provider, tools in (("codex", []), ("claude", ["StructuredOutput"])):
        sent = [(request.role, request.tools) for request in server.requests if request.provider == provider]
        assert sent == [("architect", tools), ("author", tools), ("reviewer", tools)]
    assert server.everything == server.requests
    for request in server.requests:
        assert "return amount // 10" in request.text
        assert [word for word in (*HIDDEN_WORDS, "CANARY", str(project)) if word in request.text] == []


def test_both_clis_qualify_as_native_with_a_made_up_subscription(project, home, tmp_path, monkeypatch):
    """The report says `native` only because the test makes the CLIs take the stand-in for their vendor."""
    logins = [vendors.sign_in(provider, home / f".{provider}") for provider in vendors.PROVIDERS]
    before = [login.read_bytes() for login in logins]
    with ServiceStandIn(tmp_path, roles(CANDIDATE)) as service:
        status, report = exercise(project, *service.trust_in_pytest(monkeypatch))
    assert status == 0
    keys = ("provider", "evidence", "qualified_attempts", "role_invocations", "qualified_detections")
    assert sorted(tuple(group[key] for key in keys) for group in report["summary"]) == [
        ("claude", "native", 1, 3, 2),
        ("codex", "native", 1, 3, 2),
    ]
    for provider, host in (("codex", "chatgpt.com"), ("claude", "api.anthropic.com")):
        sent = [request for request in service.requests if request.provider == provider]
        assert [request.role for request in sent] == ["architect", "author", "reviewer"]
        for request in sent:
            assert request.headers["host"] == host
            assert request.headers["authorization"].endswith(f"{vendors.SECRET}-first")
            assert set(request.tools) <= {"StructuredOutput"}
            assert [word for word in (*HIDDEN_WORDS, str(project)) if word in request.text] == []
            assert vendors.SECRET not in json.dumps(request.body)
    assert not any(CANARY in request.text for request in service.everything)
    assert [login.read_bytes() for login in logins] == before
    assert files_holding(vendors.SECRET, project, state_folder(None)) == []
    sessions = xcb("native", "status", "--json").json["sessions"]
    assert sorted((session["account"], session["state"]) for session in sessions) == [
        ("claude-default", "completed"),
        ("codex-default", "completed"),
    ]


def test_a_usage_limit_leaves_later_attempts_unstarted_and_its_words_in_the_receipts_only(project):
    errors = {provider: iter([HttpError(500, CANARY), usage_limit(CANARY)]) for provider in vendors.PROVIDERS}
    with StandIn(roles(CANDIDATE, author=lambda request: next(errors[request.provider]))) as server:
        status, report = exercise(project, f"--xcb-endpoint={server.url}", "--xcb-attempts=3")
    assert status == 1
    assert len(server.requests) == 8
    assert codes_by_provider(report) == [
        (provider, code) for provider in ("claude", "codex") for code in ("HOST_ERROR", "HOST_USAGE_LIMIT")
    ]
    assert [(group["role_invocations"], group["fault_opportunities"]) for group in report["summary"]] == [
        (4, 4)
    ] * 2
    assert any(CANARY in path.read_text() for path in (project / "reports/run/receipts").iterdir())


def test_an_author_that_tries_a_tool_beside_its_answer_is_never_run(project):
    files = {"files": [{"path": path, "content": text} for path, text in CANDIDATE.items()]}
    with StandIn(roles(CANDIDATE, author=Reply(Answer(files), Call(CANARY)))) as server:
        status, report = exercise(project, f"--xcb-endpoint={server.url}")
    assert status == 1
    assert codes_by_provider(report) == [("claude", "TOOL_ATTEMPTED"), ("codex", "TOOL_ATTEMPTED")]
    assert {fault["outcome"] for attempt in report["attempts"] for fault in attempt["faults"]} == {"not_run"}


@pytest.mark.skipif(not only_loopback(), reason="A CLI with a login may reach nothing but loopback.")
def test_api_key_logins_are_refused_before_any_invocation(project, home):
    for provider in vendors.PROVIDERS:
        vendors.sign_in(provider, home / f".{provider}", api_key=True)
    status, report = exercise(project)
    assert status == 1
    assert codes_by_provider(report) == [
        ("claude", "LOGIN_IS_API_KEY"),
        ("codex", "LOGIN_IS_API_KEY"),
    ]
    assert {attempt["role_invocations"] for attempt in report["attempts"]} == {0}


def test_an_exercise_keeps_to_the_named_account_and_never_tries_the_usual_login(project, home, tmp_path):
    vendors.sign_in("codex", home / ".codex", api_key=True)
    add_account("work", "codex", tmp_path / "work")
    status, report = exercise(project, "--xcb-account=work", names=["codex"])
    assert (status, codes_by_provider(report)) == (1, [("codex", "NOT_SIGNED_IN")])
    assert [session["account"] for session in xcb("native", "status", "--json").json["sessions"]] == ["work"]
