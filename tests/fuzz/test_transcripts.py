"""Whatever a child writes, its run gets a result that can be stored, never a traceback."""

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from pytest_xcb.verdict.results import RunResult
from tests.runner.test_transcript import transcribed
from tests.support.fuzzing import damaged_lines, fuzzed

FAILURE = {"kind": "assertion", "message": "assert 1 == 2", "path": "test_a.py", "line": 3}
COMPLETE = [
    ["collected", ["a", "b", "c"], [2, 0, 1], 0.5],
    ["result", "passed", 0.1, 0.2, None, {"key": "value"}],
    ["result", "failed", 0, 0, FAILURE, {}],
    ["result", "skipped", 0, 0, None, {}],
    ["measured", {"lines": [1, 2]}],
    ["done"],
]
ABANDONED = [
    COMPLETE[0],
    ["result", "failed", 0, 0, {"kind": "memory"}, {}],
    ["ended", "crashed", "a", "Why."],
]


def result_of(transcript, status):
    transcript.exited(status)
    return transcript.result()


def test_the_undamaged_transcript_is_complete():
    assert result_of(transcribed(*COMPLETE), 1).ending == "complete"


@fuzzed(300)
@given(
    damaged_lines(COMPLETE) | damaged_lines(ABANDONED), st.sampled_from([1, 0, 70, -9]), st.integers(0, 300)
)
def test_a_damaged_transcript(data, status, cut):
    result = result_of(transcribed(data), status)
    assert msgspec.json.decode(msgspec.json.encode(result), type=RunResult) == result
    assert set(result.tests) <= set(result.collected)
    in_two_reads = transcribed(data[:cut])
    in_two_reads.feed(data[cut:])
    assert result_of(in_two_reads, status) == result
