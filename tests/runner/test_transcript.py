"""The controller's cross-checks of what a child reports."""

import json

import pytest

from pytest_xcb.runner.suite import Job, RunLimits, TimeLimit
from pytest_xcb.runner.transcript import MAX_BYTES, Transcript

COLLECTED = ["collected", ["a", "b"], [0, 1], 0]
PASS = ["result", "passed", 0, 0, None, {}]
FAIL = ["result", "failed", 0, 0, {"kind": "assertion"}, {}]
DONE = ["done"]


def lines(*events):
    return b"".join(e if isinstance(e, bytes) else json.dumps(e).encode() + b"\n" for e in events)


FULL = TimeLimit(20, 30)


def transcribed(*events, **job):
    transcript = Transcript(Job(**job), RunLimits())
    transcript.feed(lines(*events))
    return transcript


@pytest.mark.parametrize(
    ("events", "status", "ending"),
    [
        ([COLLECTED, PASS, PASS, DONE], 0, "complete"),
        ([COLLECTED, PASS, FAIL, DONE], 1, "complete"),
        ([COLLECTED, PASS, FAIL, DONE], 0, "tampered"),
        ([COLLECTED, PASS, PASS, DONE], 1, "tampered"),
        ([COLLECTED, PASS, FAIL, DONE], -9, "tampered"),
        ([COLLECTED, FAIL, DONE], 1, "tampered"),
        ([COLLECTED, PASS, PASS, PASS, DONE], 0, "tampered"),
        ([COLLECTED, PASS, PASS, DONE, DONE], 0, "tampered"),
        ([COLLECTED, PASS, PASS, DONE, b"more"], 0, "tampered"),
        ([COLLECTED, PASS, COLLECTED, PASS, PASS, DONE], 0, "tampered"),
        ([PASS], 0, "tampered"),
        ([DONE], 0, "tampered"),
        ([["collected", ["a"], [0, 0], 0]], 0, "tampered"),
        ([["collected", ["a"], [1], 0]], 0, "tampered"),
        ([["collected", ["a"], [-1], 0]], 0, "tampered"),
        ([COLLECTED, ["result", "failed", 0, 0, None, {}]], 1, "tampered"),
        ([COLLECTED, ["result", "passed", 1e9, 0, None, {}]], 0, "tampered"),
        ([COLLECTED, ["ended", "complete", "", ""]], 0, "tampered"),
        ([COLLECTED, ["result", "failed", 0, 0, {"kind": "cpu"}, {}]], 1, "tampered"),
        ([COLLECTED, b"\xff\n"], 0, "tampered"),
        ([COLLECTED, b'["measured",{"a":' + b"[" * 100_000 + b"\n"], 0, "tampered"),
        ([COLLECTED, FAIL, FAIL], 1, "crashed"),
        ([COLLECTED, FAIL], -11, "crashed"),
        ([], 0, "crashed"),
    ],
    ids=lambda value: len(value) if isinstance(value, list) else None,
)
def test_events_must_come_in_order_and_match_the_exit_status(events, status, ending):
    transcript = transcribed(*events)
    transcript.exited(status)
    assert transcript.result().ending == ending


def test_events_may_arrive_a_byte_at_a_time():
    transcript = transcribed()
    for byte in lines(COLLECTED, PASS, FAIL, DONE):
        transcript.feed(bytes([byte]))
    transcript.exited(1)
    result = transcript.result()
    assert (result.ending, [case.status for case in result.tests.values()]) == (
        "complete",
        ["passed", "failed"],
    )


@pytest.mark.parametrize(("to_end", "ending"), [(True, "session_failed"), (False, "complete")])
def test_what_follows_the_last_test_counts_only_in_a_run_to_the_end(to_end, ending):
    transcript = transcribed(COLLECTED, PASS, PASS, DONE, to_end=to_end)
    transcript.overran("wall", FULL)
    assert transcript.result().ending == ending


@pytest.mark.parametrize(("allowed", "early"), [(FULL, False), (TimeLimit(19, 30), True)])
def test_an_overrun_says_whether_the_test_had_the_full_limit(allowed, early):
    transcript = transcribed(COLLECTED)
    transcript.overran("cpu", allowed)
    assert transcript.result().tests["a"].failure.early == early


def test_a_flood_ends_the_run():
    assert transcribed(COLLECTED, bytes(MAX_BYTES)).result().ending == "tampered"


@pytest.mark.parametrize(
    ("second", "ending"),
    [
        (["collected", ["a", "b"], [1], 0], "complete"),
        (["collected", ["a", "b"], [0], 0], "tampered"),
        (["collected", ["a", "c"], [1], 0], "crashed"),
    ],
)
def test_the_process_after_an_overrun_may_run_only_the_remaining_tests(second, ending):
    transcript = transcribed(COLLECTED)
    transcript.overran("cpu", FULL)
    assert transcript.needs_another_process
    transcript.next_process()
    transcript.feed(lines(second, PASS, DONE))
    transcript.exited(0)
    result = transcript.result()
    assert (result.ending, result.tests["a"].failure.kind) == (ending, "cpu")


@pytest.mark.parametrize(
    ("events", "ending"), [([], "collection_failed"), ([COLLECTED, PASS, PASS], "crashed")]
)
def test_an_overrun_outside_a_test_fails_no_test(events, ending):
    transcript = transcribed(*events)
    transcript.overran("wall", FULL)
    result = transcript.result()
    assert (result.ending, [case for case in result.tests.values() if case.failure]) == (ending, [])
