"""The subscription path: real binaries, made-up logins, and a stand-in that poses as the vendor's service."""

import json

import pytest

from pytest_xcb.accounts import state_folder
from pytest_xcb.cli.main import main
from tests.agents.roleplay import GOOD, invoke, session_for
from tests.agents.scripted import script
from tests.support import vendors
from tests.support.accounts import raises, xcb
from tests.support.projects import STRONG, Project
from tests.support.standin import Answer, HttpError, StandIn
from tests.support.standin_service import ServiceStandIn
from tests.support.workspace import files_holding

HOSTS = {"codex": "chatgpt.com", "claude": "api.anthropic.com"}
PERSONAL = "CANARY-personal-90be"


@pytest.fixture
def service(home, tmp_path, monkeypatch):
    with ServiceStandIn(tmp_path, Answer(GOOD)) as server:
        server.trust(monkeypatch)
        yield server


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_only_the_stored_login_is_used_whatever_the_environment_holds(provider, home, service, monkeypatch):
    login = vendors.sign_in(provider, home / f".{provider}")
    before = login.read_bytes(), login.stat().st_mtime_ns
    keys = (
        "CODEX_API_KEY",
        "CODEX_ACCESS_TOKEN",
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
    )
    for name in (*keys, "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_OPUS_MODEL"):
        monkeypatch.setenv(name, PERSONAL)
    with StandIn() as elsewhere:
        for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "CODEX_REFRESH_TOKEN_URL_OVERRIDE"):
            monkeypatch.setenv(name, elsewhere.url)
        played = invoke(session_for(provider))
    [request] = service.requests
    assert (played.code, played.answered.answer, elsewhere.everything) == (None, GOOD, [])
    assert request.headers["host"] == HOSTS[provider]
    assert request.headers["authorization"].endswith(f"{vendors.SECRET}-first")
    assert set(request.tools) <= {"StructuredOutput"}
    assert not any(PERSONAL in sent.text for sent in service.everything)
    assert (login.read_bytes(), login.stat().st_mtime_ns) == before
    assert vendors.SECRET not in repr(played.answered)


def test_nothing_personal_reaches_the_model_and_the_prompt_stays_text(provider, home, service, monkeypatch):
    vendors.sign_in(provider, home / f".{provider}")
    monkeypatch.chdir(home)
    for name in ("AGENTS.md", "CLAUDE.md", ".codex/AGENTS.md", ".claude/CLAUDE.md", "note.txt"):
        write(home / name, PERSONAL)
    for folder in (".codex", ".agents", ".claude"):
        write(
            home / folder / "skills/cost/SKILL.md",
            f"---\nname: cost\ndescription: {PERSONAL}\n---\n{PERSONAL}",
        )
    write(home / ".claude/commands/cost.md", PERSONAL)
    write(home / ".codex/config.toml", f'developer_instructions = "{PERSONAL}"')
    hook = {"hooks": [{"type": "command", "command": f"touch {home}/hooked"}]}
    settings = {
        "env": {"ANTHROPIC_API_KEY": PERSONAL},
        "language": PERSONAL,
        "hooks": {"SessionStart": [hook]},
    }
    write(home / ".claude/settings.json", json.dumps(settings))
    prompt = f"/cost $cost @{home}/note.txt @~/note.txt"
    assert invoke(session_for(provider), prompt=prompt).code is None
    [request] = service.requests
    assert prompt in request.text
    assert PERSONAL not in request.text
    assert not (home / "hooked").exists()


def test_the_clis_own_token_refresh_reaches_the_users_file(provider, home, service):
    login = vendors.sign_in(provider, home / f".{provider}", expired=True)
    write(home / "project/faults/a.patch", "the fault")
    assert invoke(session_for(provider, hidden=(home / "project/faults",))).code is None
    assert service.requests[0].headers["authorization"].endswith(f"{vendors.SECRET}-second")
    assert f"{vendors.SECRET}-renewed" in login.read_text()
    assert not login.is_symlink()


def test_a_named_account_uses_its_own_login(provider, home, service):
    vendors.sign_in(provider, home / f".{provider}", api_key=True)
    vendors.sign_in(provider, home / "work")
    assert main(["accounts", "add", "work", "--provider", provider, "--home", str(home / "work")]) == 0
    assert invoke(session_for(provider, account="work")).code is None
    assert service.requests[0].headers["authorization"].endswith("-first")


def test_no_login_costs_no_invocation(provider, service):
    played = invoke(session_for(provider))
    assert (played.code, played.launches, service.requests) == ("NOT_SIGNED_IN", 0, [])


def test_an_api_key_login_is_refused_unquoted_and_left_alone(provider, home, service):
    login = vendors.sign_in(provider, home / f".{provider}", api_key=True)
    played = invoke(session_for(provider))
    assert (played.code, played.launches, service.requests) == ("LOGIN_IS_API_KEY", 0, [])
    assert "sk-" not in repr(played.answered)
    assert vendors.SECRET in login.read_text()


def test_a_refused_login_stops_the_account(provider, home, service):
    vendors.sign_in(provider, home / f".{provider}")
    service.play(HttpError(401, kind="authentication_error"))
    assert invoke(session_for(provider)).code == "HOST_AUTHENTICATION"
    assert session_for(provider).unavailable().code == "ACCOUNT_LOGIN_STOP"


def test_no_variable_lets_another_server_answer_a_native_run(provider, home, tmp_path, monkeypatch):
    vendors.sign_in(provider, home / f".{provider}")
    with ServiceStandIn(tmp_path, Answer(GOOD)) as server:
        server.offer(monkeypatch)
        monkeypatch.setenv("NODE_TLS_REJECT_UNAUTHORIZED", "0")
        played = invoke(session_for(provider))
    assert (played.code, server.everything) == ("HOST_CONNECTIVITY", [])


def test_an_environment_stored_beside_claudes_login_is_refused(home, service):
    vendors.sign_in("claude", home / ".claude")
    write(home / ".claude.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": service.url}}))
    played = invoke(session_for("claude"))
    assert (played.code, played.launches, service.everything) == ("LOGIN_SETS_ENVIRONMENT", 0, [])


def test_a_model_that_codex_does_not_list_costs_no_invocation(home, service):
    vendors.sign_in("codex", home / ".codex")
    played = invoke(session_for("codex", model="no-such-model"))
    assert (played.code, played.launches) == ("MODEL_UNAVAILABLE", 0)


TOKEN = f"sk-ant-oat01-{vendors.SECRET}"


def test_a_token_is_used_only_by_its_own_account_and_is_never_stored(home, service, monkeypatch):
    with raises("ACCOUNT_UNKNOWN"):
        session_for("claude", account="claude-token")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", f"{TOKEN}\n")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", PERSONAL)
    assert invoke(session_for("claude")).code == "NOT_SIGNED_IN"
    before = set(home.rglob("*"))
    played = invoke(session_for("claude", account="claude-token"))
    assert (played.code, service.requests[0].headers["authorization"]) == (None, f"Bearer {TOKEN}")
    assert set(home.rglob("*")) == before
    assert TOKEN not in repr(played.answered) + xcb("accounts", "list", "--json").out
    assert files_holding(TOKEN, state_folder(None)) == []
    with StandIn(Answer(GOOD)) as elsewhere:
        assert invoke(session_for("claude", account="claude-token", endpoint=elsewhere.url)).code is None
    assert TOKEN not in elsewhere.requests[0].text


def test_a_refused_token_stays_stopped_until_it_is_replaced_but_not_by_an_api_key(service, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", TOKEN)
    service.play(HttpError(401, kind="authentication_error"))
    assert invoke(session_for("claude", account="claude-token")).code == "HOST_AUTHENTICATION"
    monkeypatch.setenv("PYTEST_XDIST_TESTRUNUID", "a later command")
    assert session_for("claude", account="claude-token").unavailable().code == "ACCOUNT_LOGIN_STOP"
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-api03-made-up")
    played = invoke(session_for("claude", account="claude-token"))
    assert (played.code, played.launches) == ("LOGIN_IS_API_KEY", 0)


@pytest.mark.parametrize("damage", ["\n", " ", "\u2026"])
def test_a_badly_pasted_token_is_refused_unquoted_and_costs_no_invocation(damage, service, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", f"{TOKEN}{damage}end")
    played = invoke(session_for("claude", account="claude-token"))
    assert (played.code, played.launches) == ("NOT_SIGNED_IN", 0)
    assert TOKEN not in repr(played.answered)


@pytest.mark.parametrize("account", [None, "work"])
def test_claude_gets_its_folder_as_the_user_spelled_it(account, home, tmp_path, monkeypatch):
    (home / "work").mkdir()
    spelled, seen = f"{home}/./work/", tmp_path / "seen"
    if account:
        assert main(["accounts", "add", "work", "--provider", "claude", "--home", spelled]) == 0
    else:
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", spelled)
    note = f"open({str(seen)!r}, 'w').write(os.environ['CLAUDE_CONFIG_DIR'])"
    executable = script(tmp_path, "claude", "pass", on_version=note)["executable"]
    invoke(session_for("claude", account=account, executable=executable))
    assert seen.read_text() == spelled


def test_the_token_is_not_in_a_candidates_environment(tmp_path):
    project = Project(tmp_path)
    look = f"import os\ndef test_look(): assert {vendors.SECRET!r} not in repr(os.environ)\n"
    project.write({"mine/test_mine.py": STRONG + look})
    run = project.pytest("--xcb-candidate=mine", env={"CLAUDE_CODE_OAUTH_TOKEN": TOKEN})
    assert run.attempts("qualified") == [(True,)]
