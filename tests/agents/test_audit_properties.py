"""Seeded properties of the audits."""

import itertools
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_xcb.agents.common.audit import Limits
from pytest_xcb.diagnostics import table
from tests.agents.streams import HEALTHY, audited, encode
from tests.agents.test_audits import CLAUDE_STREAMS, CODEX_STREAMS

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=120, suppress_health_check=list(HealthCheck)
)
CODES = {code.name for codes in table().values() for code in codes}
AWKWARD = {"verdict": "é\u2028😀\n"}
STREAMS = {"codex": CODEX_STREAMS, "claude": CLAUDE_STREAMS}
STDERR = (b"", b"WARNING: harmless\n", b"... ERROR codex_core::tools::router: error=unsupported call: x\n")
TIGHT = Limits(answer_bytes=40, event_bytes=200, stream_bytes=500, stderr_bytes=40)

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


def cut(data, places):
    edges = [0, *sorted(place % (len(data) + 1) for place in places), len(data)]
    return [data[start:end] for start, end in itertools.pairwise(edges)]


def summary(audit):
    return audit.rejection, audit.answer, audit.tokens, audit.stdout, audit.stderr


@seeded
@given(data=st.data(), places=st.lists(st.integers(0, 2000), max_size=12))
def test_any_chunking_gives_the_same_verdict(provider, data, places):
    streams = [HEALTHY[provider](AWKWARD), *(events for events, _ in STREAMS[provider].values())]
    stdout = encode(data.draw(st.sampled_from(streams))) + data.draw(st.sampled_from([b"", b"\xff"]))
    stderr = data.draw(st.sampled_from(STDERR))
    limits = data.draw(st.sampled_from([None, TIGHT]))
    whole = audited(provider, [stdout], [stderr], limits=limits)
    pieces = audited(provider, cut(stdout, places), cut(stderr, places), limits=limits)
    assert summary(pieces) == summary(whole)


def test_a_healthy_stream_passes_byte_by_byte(provider):
    audit = audited(provider, [bytes([byte]) for byte in encode(HEALTHY[provider](AWKWARD))])
    assert (audit.rejection, audit.answer) == (None, AWKWARD)


def test_no_truncation_is_accepted(provider):
    stream = encode(HEALTHY[provider](AWKWARD))
    codes = {audited(provider, [stream[:end]]).rejection.code for end in range(len(stream))}
    assert codes == {"STREAM_TRUNCATED", "NO_TERMINAL_SUCCESS"}


def test_no_loss_or_reordering_of_events_is_accepted(provider):
    events = HEALTHY[provider]()
    orders = [list(order) for size in range(5) for order in itertools.permutations(events, size)]
    assert [order for order in orders if audited(provider, [encode(order)]).rejection is None] == [events]


@seeded
@given(chunks=st.lists(st.binary() | st.sampled_from([b"\n", b"{", b"}", b'"type":']), max_size=8))
def test_random_bytes_give_nothing_but_a_diagnostic(provider, chunks):
    assert audited(provider, chunks, chunks).rejection.code in CODES


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


@seeded
@given(data=st.data(), value=json_values)
def test_any_value_in_any_field_gives_a_diagnostic_or_a_fitting_answer(provider, data, value):
    name = data.draw(st.sampled_from(sorted(STREAMS[provider])))
    events = json.loads(json.dumps(STREAMS[provider][name][0]))
    places = list(places_in(events))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = value
    audit = audited(provider, [encode(events)])
    assert audit.rejection.code in CODES if audit.rejection else audit.answer.keys() == {"verdict"}
