"""`xcb run` and its turn, with the real CLIs against the stand-in."""

import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from pytest_xcb.accounts import state_folder
from pytest_xcb.accounts.leases import lease, resolve_account
from pytest_xcb.agents.common.host_tools import ToolReply, ToolSpec
from pytest_xcb.agents.common.process import Pipes
from pytest_xcb.agents.common.prompting import Prompt
from pytest_xcb.agents.registry import ADAPTERS
from pytest_xcb.diagnostics.accounts import LEASE_LOST
from pytest_xcb.sessions.cli_session import CliTarget, open_cli
from pytest_xcb.sessions.session import run_session
from tests.support import vendors
from tests.support.accounts import add_account, await_clearing, xcb
from tests.support.standin import Answer, Call, Hang, HttpError, Reply, StandIn, Text, Thinking
from tests.support.standin_service import ServiceStandIn

KILLED = """
import contextlib, itertools, os, signal, sys
from pytest_xcb.cli.main import main
from pytest_xcb.accounts import leases

writing, numbers = leases.writing, itertools.count(1)

@contextlib.contextmanager
def fatal(state):
    with writing(state) as database:
        yield database
        # Not those of the throwaway store in which the build is first probed.
        if str(state) == os.environ["XCB_STATE"] and next(numbers) == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)

leases.writing = fatal
main(sys.argv[2:])
"""
SCHEMA = {
    "type": "object",
    "properties": {"sum": {"type": "integer"}},
    "required": ["sum"],
    "additionalProperties": False,
}


class Adder:
    specs = (ToolSpec("add", "Adds.", {"type": "object", "properties": {"terms": {"type": "array"}}}),)

    def __init__(self, action=lambda: None):
        self.calls, self.action = [], action

    def call(self, name, arguments, call_id):
        self.calls.append(arguments)
        self.action()
        return ToolReply(bool(arguments["terms"]), f"sum {sum(arguments['terms'])}")


def add(provider, *terms):
    return Call("add" if provider == "codex" else "mcp__xcb__add", {"terms": terms})


def run(provider, server, *options):
    return xcb("run", "--provider", provider, "--endpoint", server.url, "-p", "CANARY-prompt", *options)


def only_session():
    (session,) = xcb("native", "status", "--json").json["sessions"]
    return xcb("native", "inspect", "--session", session["id"], "--json").json


def start_run(provider, server):
    command = ["run", "--provider", provider, "--endpoint", server.url, "-p", "Hello."]
    owner = subprocess.Popen([sys.executable, "-m", "pytest_xcb", *command], stderr=subprocess.DEVNULL)
    assert server.asked.wait(120)
    return owner


@pytest.fixture
def sent(monkeypatch):
    """The kind of each message that is written to a CLI."""
    kinds, send = [], Pipes.send

    def record(pipes, data, **options):
        if data:
            message = json.loads(data)
            kinds.append(message.get("request", {}).get("subtype") or message.get("type"))
        send(pipes, data, **options)

    monkeypatch.setattr(Pipes, "send", record)
    return kinds


def test_one_prompt_is_one_request_with_no_built_in_tool_and_one_recorded_session(provider, sent):
    with StandIn(Reply(Thinking("Hm."), Text("Scripted\x1b[2J\n\ttext."))) as server:
        done = run(provider, server)
    assert (done.status, done.out) == (0, "Scripted\\x1b[2J\n\ttext.\n"), done.err
    assert "custom-endpoint" in done.err
    (request,) = server.requests
    assert "CANARY-prompt" in request.text
    assert [tool.removeprefix("mcp__xcb__") for tool in request.tools] == ["workspace_exec"]
    assert "interrupt" not in sent
    seen = only_session()
    assert seen["session"]["state"] == "completed"
    assert {process["state"] for process in seen["processes"]} == {"joined"}
    assert b"CANARY" not in (state_folder(None) / "state.sqlite3").read_bytes()


def test_the_named_account_is_the_one_used_and_its_usage_limit_stops_the_next_run(
    provider, tmp_path, monkeypatch
):
    vendors.sign_in(provider, add_account("work", provider, tmp_path / "work").home)
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(int(time.time()) + 7200),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    script = [Text("Scripted."), HttpError(429, "CANARY-error", "usage_limit_reached", headers)]
    with ServiceStandIn(tmp_path, script) as service:
        service.trust(monkeypatch)
        runs = [
            xcb("run", "--provider", provider, "--account", "work", "-p", "Hi.", "--json") for _ in range(3)
        ]
    assert (runs[0].json["text"], runs[0].json["account"]) == ("Scripted.", "work"), runs[0].err
    assert [done.code for done in runs[1:]] == ["HOST_USAGE_LIMIT", "ACCOUNT_USAGE_STOP"]
    assert [vendors.SECRET in request.headers["authorization"] for request in service.requests] == [
        True,
        True,
    ]
    assert not any("CANARY" in done.out + done.err for done in runs)
    rows = {
        row["id"]: (row["state"], row["quota"]) for row in xcb("accounts", "list", "--json").json["accounts"]
    }
    assert (rows["work"], rows[f"{provider}-default"]) == (("stopped", "unknown"), ("idle", "unknown"))


def test_a_login_whose_service_is_out_of_reach_gets_a_connectivity_code(provider, home, monkeypatch):
    vendors.sign_in(provider, home / f".{provider}")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert xcb("run", "--provider", provider, "-p", "Hi.", "--json").code == "HOST_CONNECTIVITY"


def test_a_model_without_auto_mode_is_refused_before_any_prompt(home, sent):
    with StandIn(Text("Scripted.")) as server:
        refused = run("claude", server, "--model", "claude-haiku-4-5", "--json")
    assert refused.code == "PERMISSION_MODE_REFUSED"
    assert "claude-sonnet-" in refused.json["diagnostic"]["detail"]
    assert (set(sent) - {"control_response"}, server.requests) == ({"initialize"}, [])


def test_a_tool_attempt_is_rejected_beside_an_answer(provider):
    with StandIn([Reply(Text("Scripted."), Call("shell")), Text("Scripted.")]) as server:
        refused = run(provider, server, "--json")
    assert (refused.status, refused.code, refused.json["text"]) == (1, "TOOL_ATTEMPTED", None)
    assert [(row["state"], row["code"]) for row in only_session()["runs"]] == [("failed", "TOOL_ATTEMPTED")]


def test_another_model_is_rejected_and_its_tool_call_is_not_run(provider):
    tools = Adder()
    with StandIn(Reply(add(provider, 1), model="other-model")) as server:
        result = run_session(CliTarget(provider=provider, endpoint=server.url), "Hi.", tools=lambda _: tools)
    assert (result.diagnostic.code, tools.calls) == ("MODEL_SWAPPED", [])


def test_host_tools_are_offered_and_served_before_a_structured_answer(provider):
    tools = Adder()
    with (
        StandIn([add(provider), add(provider, 1, 2), Answer({"sum": 3})]) as server,
        open_cli(CliTarget(provider=provider, endpoint=server.url), "test") as cli,
    ):
        outcome = ADAPTERS[provider].converse(
            cli.supervisor, Prompt("You add.", "Add.", SCHEMA, tools), lambda: None
        )
    assert (outcome.rejection, outcome.answer) == (None, {"sum": 3})
    assert outcome.tokens["output"] == 21
    assert set(server.requests[0].tools) - {"StructuredOutput"} == {add(provider).name}
    assert [text[:5] for text in server.requests[-1].tool_results] == ["sum 0", "sum 3"]


def test_a_tool_that_raises_ends_the_turn_with_its_code(home, sent):
    def refuse():
        raise LEASE_LOST.error()

    with StandIn(add("claude", 1)) as server:
        result = run_session(
            CliTarget(provider="claude", endpoint=server.url), "Hi.", tools=lambda _: Adder(refuse)
        )
    assert (result.diagnostic.code, len(server.requests), sent.count("interrupt")) == ("LEASE_LOST", 1, 1)


def test_a_good_answer_does_not_excuse_an_unsettled_effect(home):
    with StandIn([add("codex", 1), Text("All done.")]) as server:
        result = run_session(
            CliTarget(provider="codex", endpoint=server.url),
            "Hi.",
            tools=lambda cli: Adder(lambda: cli.lease.begin_effect("add", "call")),
        )
    assert (result.diagnostic.code, result.text) == ("ACCOUNT_HELD", None)


def test_claude_is_asked_once_to_stop_when_interrupted_in_a_tool_and_custody_is_kept(home, sent):
    def interrupted(lease):
        lease.begin_effect("add", "call")
        raise KeyboardInterrupt

    with StandIn(add("claude", 1)) as server, pytest.raises(KeyboardInterrupt):
        target = CliTarget(provider="claude", endpoint=server.url)
        run_session(target, "Hi.", tools=lambda cli: Adder(lambda: interrupted(cli.lease)))
    assert (sent.count("interrupt"), sent[-1]) == (1, "interrupt")
    seen = only_session()
    assert {process["state"] for process in seen["processes"]} == {"joined"}
    assert (seen["session"]["state"], seen["effects"][0]["state"]) == ("uncertain", "uncertain")


def test_an_interrupted_run_is_joined_and_frees_its_account(provider):
    with StandIn(Reply(Text("Scripted."), Hang())) as server, start_run(provider, server) as owner:
        owner.terminate()
    seen = only_session()
    assert (owner.returncode, seen["session"]["state"]) == (130, "interrupted")
    assert {process["state"] for process in seen["processes"]} == {"joined"}


def test_a_killed_run_holds_its_account_until_it_is_recovered(provider):
    with StandIn([Hang(), Text("Scripted.")]) as server:
        with start_run(provider, server) as owner:
            assert only_session()["session"]["state"] == "running"
            owner.send_signal(signal.SIGKILL)
        assert only_session()["processes"][0]["state"] == "uncertain"
        assert run(provider, server, "--json").code == "ACCOUNT_HELD"
        await_clearing()
        assert xcb("recover", "--all").status == 0
        assert run(provider, server).out == "Scripted.\n"


def test_a_kill_in_each_transaction_of_a_real_run_leaves_a_store_that_recovers(home):
    with StandIn(Text("Scripted.")) as server:
        command = ["run", "--provider", "claude", "--endpoint", server.url, "-p", "Hi."]
        # The first transaction takes the lease. Each process has three, and the last ends the run.
        for number in range(2, 9):
            owner = subprocess.run([sys.executable, "-c", KILLED, str(number), *command])
            assert owner.returncode == -signal.SIGKILL
            assert xcb("native", "status", "--json").json["runs"][0]["state"] == "uncertain"
            assert run("claude", server, "--json").code == "ACCOUNT_HELD"
            await_clearing()
            assert xcb("recover", "--all").status == 0
        assert len(server.requests) == 2, "Only the two runs that got as far submitted a prompt, once each."


def test_waiting_for_the_account_does_not_spend_the_deadline(home, monkeypatch):
    def wait_an_hour():
        monkeypatch.setattr(time, "monotonic", lambda clock=time.monotonic: clock() + 3600)
        first.close()

    with StandIn(Text("Scripted.")) as server, ExitStack() as first:
        held = first.enter_context(
            lease(None, resolve_account(None, "codex", None, server.url), purpose="first")
        )
        result = run_session(CliTarget(provider="codex", endpoint=server.url, waiting=wait_an_hour), "Hi.")
        assert (result.text, held.ending) == ("Scripted.", "completed")


@pytest.mark.parametrize(
    ("options", "code"),
    [
        (["-p", " "], "PROMPT_INVALID"),
        (["-p", "\udcff"], "PROMPT_INVALID"),
        (["--task", "typo"], "TASK_UNKNOWN"),
        (["--account", "typo"], "ACCOUNT_UNKNOWN"),
        (["--model=--help"], "PROVIDER_OPTION_INVALID"),
        (["--endpoint", ""], "ENDPOINT_INVALID"),
        (["--executable", "absent"], "CLI_NOT_FOUND"),
    ],
)
def test_what_can_fail_for_free_starts_no_run(home, options, code):
    assert xcb("run", "--provider", "codex", "-p", "Hi.", *options, "--json").code == code
    assert xcb("native", "status", "--json").json["runs"] == []
