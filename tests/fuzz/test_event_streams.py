"""A damaged stream from a vendor's CLI gives a diagnostic or a fitting answer, never a traceback."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_xcb.agents.codex.app_server_audit import AppServerAudit
from pytest_xcb.agents.common.audit import Limits
from pytest_xcb.diagnostics import table
from tests.agents.roleplay import GOOD, SCHEMA
from tests.agents.streams import HEALTHY, encode, new_audit
from tests.agents.test_audits import CLAUDE_STREAMS, CODEX_STREAMS
from tests.support.fuzzing import damaged_lines, fuzzed

CODES = {code.name for codes in table().values() for code in codes}
WINDOW = {"usedPercent": 100, "resetsAt": 1900000000, "windowDurationMins": 300}
NOTICES = [
    (
        "account/rateLimits/updated",
        {"rateLimits": {"limitId": "codex", "primary": WINDOW, "secondary": WINDOW}},
    ),
    ("configWarning", {"summary": "No bubblewrap."}),
    ("turn/started", {}),
    ("rawResponseItem/completed", {"item": {"type": "additional_tools", "tools": [{"name": "add"}]}}),
    ("item/started", {"item": {"type": "dynamicToolCall", "id": "c", "tool": "add", "namespace": None}}),
    ("item/completed", {"item": {"type": "dynamicToolCall", "id": "c", "tool": "add"}}),
    ("item/completed", {"item": {"type": "agentMessage", "id": "m", "text": encode([GOOD]).decode()}}),
    ("thread/tokenUsage/updated", {"tokenUsage": {"total": {"inputTokens": 1, "outputTokens": 2}}}),
    ("turn/completed", {"turn": {"status": "completed", "error": None}}),
]
TURN = [{"method": method, "params": params} for method, params in NOTICES]
FAILED_TURN = [
    *TURN[:3],
    {"method": "error", "params": {"error": {"message": "x", "codexErrorInfo": "other"}}},
]
STREAMS = {
    "codex": [HEALTHY["codex"](), *(events for events, _ in CODEX_STREAMS.values())],
    "claude": [HEALTHY["claude"](), *(events for events, _ in CLAUDE_STREAMS.values())],
    "app-server": [TURN, FAILED_TURN],
}


def audited(protocol, stream):
    limits = Limits.for_answer()
    audit = AppServerAudit(limits, SCHEMA, ["add"]) if protocol == "app-server" else new_audit(protocol)
    audit.feed(stream)
    audit.finish(0)
    return audit


@pytest.mark.parametrize("protocol", STREAMS)
def test_the_undamaged_stream_passes(protocol):
    audit = audited(protocol, encode(STREAMS[protocol][0]))
    assert (audit.rejection, audit.answer) == (None, GOOD)


@pytest.mark.parametrize("protocol", STREAMS)
@fuzzed(150)
@given(data=st.data())
def test_a_damaged_stream(protocol, data):
    events = data.draw(st.just(STREAMS[protocol][0]) | st.sampled_from(STREAMS[protocol]))
    audit = audited(protocol, data.draw(damaged_lines([e for e in events if not isinstance(e, bytes)])))
    assert audit.rejection.code in CODES if audit.rejection else audit.answer.keys() == GOOD.keys()
