"""The audit of `codex app-server`, on notifications that a server cannot provoke."""

import itertools

import pytest

from pytest_xcb.agents.codex.app_server_audit import AppServerAudit
from pytest_xcb.agents.common.audit import Limits


def notice(method, **params):
    return {"method": method, "params": params}


def raw(kind, **fields):
    return notice("rawResponseItem/completed", item={"type": kind, **fields})


def says(text, method="item/completed", name="m"):
    return notice(method, item={"type": "agentMessage", "id": name, "text": text})


BEGIN, END = notice("turn/started"), notice("turn/completed", turn={"status": "completed"})
ANSWER = says('{"n": 1}')


def verdict(*events):
    audit = AppServerAudit(Limits.for_answer(), {"required": ["n"]}, ["add"])
    for event in events:
        audit.feed_event(event, 1)
    audit.finish(0)
    return audit.rejection and audit.rejection.code


def test_a_turn_with_host_calls_and_commentary_passes():
    idle = notice("thread/status/changed")
    assert verdict(idle, BEGIN, raw("function_call", name="add"), says("So:"), ANSWER, END, idle) is None


@pytest.mark.parametrize(
    ("event", "code"),
    [
        (raw("custom_tool_call", name="add"), "TOOL_ATTEMPTED"),
        (raw("function_call", name="add", namespace="mcp__other"), "TOOL_ATTEMPTED"),
        (notice("item/started", item={"type": "commandExecution"}), "TOOL_ATTEMPTED"),
        (raw("additional_tools", tools=[{"tools": [{"name": "exec"}]}]), "SESSION_NOT_ISOLATED"),
        (raw("other"), "ITEM_UNKNOWN"),
        (notice("hook/started"), "ITEM_UNKNOWN"),
        (notice("error", error={"message": "x", "codexErrorInfo": "unauthorized"}), "HOST_AUTHENTICATION"),
        (notice("error", error={"message": "workspace routing discovery timed out"}), "HOST_CONNECTIVITY"),
        (notice("configWarning", summary="x"), "HOST_ERROR"),
        (says("", "item/started", "unfinished"), "EVENT_INCOMPLETE"),
        (says('{"n": 2}'), "ANSWERS_CONFLICT"),
        (notice("item/completed", item=5), "EVENT_MALFORMED"),
        (BEGIN, "EVENT_OUT_OF_ORDER"),
    ],
)
def test_one_bad_event_rejects_a_good_answer(event, code):
    assert verdict(BEGIN, event, ANSWER, END) == code


@pytest.mark.parametrize(
    ("events", "code"),
    [
        ([BEGIN, ANSWER], "NO_TERMINAL_SUCCESS"),
        ([BEGIN, ANSWER, notice("turn/completed", turn={"status": "interrupted"})], "NO_TERMINAL_SUCCESS"),
        ([ANSWER, END], "EVENT_OUT_OF_ORDER"),
        ([BEGIN, ANSWER, END, ANSWER], "EVENT_AFTER_TERMINAL"),
        ([BEGIN, END], "ANSWER_MISSING"),
        ([BEGIN, says("{}"), END], "ANSWER_INVALID"),
        ([BEGIN, ANSWER, says("Prose."), END], "ANSWER_INVALID"),
    ],
)
def test_only_a_whole_turn_with_a_valid_last_answer_passes(events, code):
    assert verdict(*events) == code


def test_no_loss_or_reordering_of_a_turns_events_is_accepted():
    events = (BEGIN, ANSWER, END)
    orders = [order for size in range(4) for order in itertools.permutations(events, size)]
    assert [order for order in orders if verdict(*order) is None] == [events]


BUBBLEWRAP = "Codex could not find Bubblewrap on PATH."


@pytest.mark.parametrize(
    ("events", "code"),
    [
        ([notice("configWarning", summary=BUBBLEWRAP), BEGIN], None),
        ([notice("configWarning", summary=BUBBLEWRAP.lower()), BEGIN], None),
        ([BEGIN, notice("configWarning", summary=BUBBLEWRAP.lower())], "HOST_ERROR"),
        ([notice("warning", summary=BUBBLEWRAP.lower()), BEGIN], "HOST_ERROR"),
    ],
)
def test_only_the_start_up_warning_about_codexs_own_sandbox_is_excused(events, code):
    assert verdict(*events, ANSWER, END) == code


def test_a_renewed_login_passes_and_a_late_notice_does_not():
    renewal = [notice(f"modelProvider/authRecovery{stage}") for stage in ("Started", "Completed")]
    assert verdict(BEGIN, *renewal, ANSWER, END) is None
    assert verdict(BEGIN, ANSWER, END, notice("model/verification")) == "EVENT_AFTER_TERMINAL"
