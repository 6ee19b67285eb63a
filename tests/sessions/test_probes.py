"""The commands that start a real CLI and submit no prompt."""

import time

import pytest

from pytest_xcb.accounts import state_folder
from pytest_xcb.accounts.leases import lease, resolve_account
from tests.support import vendors
from tests.support.accounts import add_account, xcb
from tests.support.standin_service import ServiceStandIn


def usage_routes(percent):
    window = {"used_percent": percent, "limit_window_seconds": 18000, "reset_after_seconds": 600}
    limit = {"allowed": percent < 100, "limit_reached": percent >= 100}
    return {
        "/wham/usage": {
            "plan_type": "plus",
            "rate_limit": limit | {"primary_window": window | {"reset_at": int(time.time()) + 600}},
        },
        "/oauth/usage": {"five_hour": {"utilization": percent, "resets_at": "2099-01-01T00:00:00+00:00"}},
    }


@pytest.fixture
def service(home, tmp_path, monkeypatch):
    """Afterwards: no inference, nothing spent, no secret stored, and every process joined."""
    with ServiceStandIn(tmp_path) as service:
        service.trust(monkeypatch)
        yield service
    assert service.requests == []
    assert [request.path for request in service.everything if request.method != "GET"] == []
    assert b"CANARY" not in (state_folder(None) / "state.sqlite3").read_bytes()
    for session in xcb("native", "status", "--json").json["sessions"]:
        seen = xcb("native", "inspect", "--session", session["id"], "--json").json
        assert {process["state"] for process in seen["processes"]} <= {"joined"}


@pytest.fixture
def work(provider, tmp_path):
    account = add_account("work", provider, tmp_path / "login")
    vendors.sign_in(provider, account.home)
    return account


def listed(name):
    return next(row for row in xcb("accounts", "list", "--json").json["accounts"] if row["id"] == name)


def test_describe_shows_names_and_usage_and_nothing_else_and_stores_no_quota(work, service, tmp_path):
    service.routes |= usage_routes(42)
    shown = xcb("native", "describe", "--account", "work")
    assert shown.status == 0, shown.err
    label = {"codex": "m***@example.invalid, plus", "claude": "Claude Max"}[work.provider]
    assert [line for line in shown.out.splitlines() if line.startswith("Label")] == [f"Label: {label}"]
    assert "Quota: available" in shown.out
    assert "42% used" in shown.out
    assert {"codex": "gpt-", "claude": "general-purpose"}[work.provider] in shown.out
    for private in (vendors.SECRET, vendors.EMAIL, vendors.CHATGPT_ACCOUNT, "/", "researching"):
        assert private not in shown.out + shown.err
    assert listed("work")["quota"] == "unknown"


def test_refresh_stores_what_it_read_and_keeps_an_organization_refusal(work, service):
    with lease(None, work, purpose="test") as held:
        held.observe("organization")
    service.routes |= usage_routes(100)
    refreshed = xcb("accounts", "refresh", "work", "--json")
    assert refreshed.status == 0, refreshed.err
    assert refreshed.json["models"]
    assert refreshed.json["stop"]["code"] == "ACCOUNT_ORGANIZATION_STOP"
    assert (listed("work")["quota"], listed("work")["stop"]) == ("spent", "organization")


def test_a_quota_that_the_service_does_not_give_is_unknown(work, service):
    refreshed = xcb("accounts", "refresh", "work")
    assert (refreshed.status, refreshed.out.splitlines()[1:]) == (0, ["Quota: unknown"]), refreshed.err
    assert listed("work")["quota"] == "unknown"


def test_runtime_status_is_counts_only(home, service):
    vendors.sign_in("claude", home / ".claude")
    shown = xcb("native", "describe", "--account", "claude-default", "--runtime-status", "--json").json
    assert (shown.pop("account"), shown.pop("mcp_servers"), shown.pop("truncated")) == (
        "claude-default",
        [],
        [],
    )
    assert {type(value) for value in shown.values()} == {int}
    assert shown["context_limit"] > shown["context_tokens"] > 0
    refused = xcb("native", "describe", "--account", "codex-default", "--runtime-status", "--json")
    assert refused.code == "CONTROL_UNSUPPORTED"


def test_doctor_names_each_problem_with_its_next_action(home, service):
    vendors.sign_in("codex", home / ".codex", api_key=True)
    with lease(None, resolve_account(None, "codex", None, "http://127.0.0.1:1"), purpose="test") as held:
        held.begin_effect("push", "call")
    checked = xcb("doctor", "--json")
    assert checked.status == 1
    assert [(row["executable"], row["support"], row["login"]) for row in checked.json["providers"]] == [
        (str(vendors.binary("codex").resolve()), "tested", "api_key"),
        (str(vendors.binary("claude").resolve()), "tested", "none"),
    ]
    problems = checked.json["problems"]
    assert [problem["code"] for problem in problems] == ["LOGIN_IS_API_KEY", "NOT_SIGNED_IN", "ACCOUNT_HELD"]
    assert all(problem["next_action"] for problem in problems)
    assert [run["id"] for run in checked.json["held_runs"]] == [held.run_id]
    assert "CANARY" not in checked.out + checked.err


def test_doctor_is_content_with_one_working_cli_and_attests_no_account(home, service, tmp_path):
    vendors.sign_in("codex", home / ".codex")
    (tmp_path / "bin/claude").unlink()
    checked = xcb("doctor")
    assert checked.status == 0, checked.out
    for words in (
        "subscription",
        "attests no account",
        "claude: not installed",
        "self-check passed",
        "git, from a",
    ):
        assert words in checked.out
    assert listed("codex-default")["refreshed_at"] is None
    assert xcb("doctor", "--provider", "claude", "--json").json["problems"][0]["code"] == "CLI_NOT_FOUND"
