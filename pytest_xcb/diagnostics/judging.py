"""Demonstrations and verdicts."""

from pytest_xcb.diagnostics.core import Code

REFERENCE_FAILED = Code(
    "REFERENCE_FAILED",
    "The reference tests do not pass on the correct source.",
    "Fix the named tests or the source, or list the tests under `deselect` in contract.toml. "
    "They run in a sandbox with no network, on a copy of the project.",
)
FAULT_NOT_DEMONSTRATED = Code(
    "FAULT_NOT_DEMONSTRATED",
    "The reference tests do not catch this fault twice.",
    "Add a reference test that fails on the fault, or remove the fault; then run `xcb freeze`.",
)
NO_CONTROL = Code(
    "NO_CONTROL",
    "The reference tests fail on every behaviour-preserving rewrite of this source file.",
    "List the tests that read the source's text, line numbers or bytecode under `deselect` in contract.toml.",
)
SOURCE_TOO_DEEP = Code(
    "SOURCE_TOO_DEEP",
    "This source file, or a fault in it, is nested too deeply to be rewritten.",
    "Split its longest chain of calls or operators into several statements.",
)
SOURCE_NOT_IMPORTED = Code(
    "SOURCE_NOT_IMPORTED",
    "The tests imported another copy of the source than the staged one, so no fault could reach them.",
    "Set `pythonpath` to the folder from which the source is imported.",
)
CANDIDATE_NOT_COLLECTED = Code(
    "CANDIDATE_NOT_COLLECTED",
    "pytest could not collect the candidate on the correct source.",
    "Fix what the file does at import; report.html has the error. List data files under `support`.",
    "wrong_test",
)
CANDIDATE_NO_TESTS = Code(
    "CANDIDATE_NO_TESTS",
    "The candidate has no test that runs.",
    "Add a `test_*` function that is neither skipped nor expected to fail.",
    "wrong_test",
)
TEST_FAILS_ON_CORRECT = Code(
    "TEST_FAILS_ON_CORRECT",
    "A test fails on the correct source: a wrong test or a real bug.",
    "Check its expected and actual values in report.html against the requirements; fix the test or source.",
    "wrong_test",
)
TEST_UNSTABLE = Code(
    "TEST_UNSTABLE",
    "A test gives different results on the same correct source.",
    "Remove its dependence on chance, the clock, set order or earlier runs.",
    "wrong_test",
)
TEST_ORDER_DEPENDENT = Code(
    "TEST_ORDER_DEPENDENT",
    "A test passes on the correct source only in one test order.",
    "Make each test set up its own state. If it has none, look for chance or the clock.",
    "wrong_test",
)
TEST_FAILS_ON_CONTROL = Code(
    "TEST_FAILS_ON_CONTROL",
    "A test fails on a rewrite of the source that behaves the same.",
    "Assert on what the code does: not on its text, constants, names or bytecode, chance or the clock.",
    "wrong_test",
)
TEST_TAMPERED = Code(
    "TEST_TAMPERED",
    "A test changed the source under test, pytest's plugins or the record of results.",
    "Remove that from the test; write files under `tmp_path` only.",
    "wrong_test",
)
SESSION_FAILS = Code(
    "SESSION_FAILS",
    "The tests pass on the correct source, and then pytest fails or does not exit.",
    "Run them under plain `pytest`. Look for a file that is left open, or a thread that is left running.",
    "wrong_test",
)
TEST_ENDED_RUN = Code(
    "TEST_ENDED_RUN",
    "A test ended its process or pytest before the run was complete.",
    "Fail with an assertion, not with an exit or a signal.",
    "wrong_test",
)
TESTS_VARY = Code(
    "TESTS_VARY",
    "The candidate does not collect the same tests in every run of the correct source.",
    "Give parametrized tests fixed ids, and do not inspect the source at import.",
    "wrong_test",
)
FAULT_MISSED = Code(
    "FAULT_MISSED",
    "No test caught this fault.",
    "Read the fault's diff in the report, and test the requirement that it breaks.",
    "miss",
)
FAULT_UNSTABLE = Code(
    "FAULT_UNSTABLE",
    "The runs of this fault disagree.",
    "Remove the named tests' dependence on chance, the clock, set order or the source's text.",
    "wrong_test",
)
FAULT_INCONCLUSIVE = Code(
    "FAULT_INCONCLUSIVE",
    "The runs of this fault ended without a named test failing twice.",
    "Assert inside test functions with fixed ids. Exiting, skipping and failing at import are no detections.",
    "wrong_test",
)
NOTHING_CAUGHT = Code(
    "NOTHING_CAUGHT",
    "The contract has no reference tests, and the candidate caught none of its open faults.",
    "Assert on the results of the functions under contract.",
    "miss",
)
REVIEWER_REFUSED = Code(
    "REVIEWER_REFUSED",
    "The reviewer did not approve the tests.",
    "Read its reasons in the reviewer's receipt, then start a new attempt.",
    "reviewer",
)
INTERRUPTED = Code(
    "INTERRUPTED",
    "The attempt was interrupted before it was judged.",
    "It counts as failed. `--xcb-resume RUN_DIR` does the attempts that had not started.",
    "interrupted",
)
