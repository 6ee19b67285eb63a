"""Runs, gates and scans."""

from pytest_xcb.diagnostics.core import Code

NO_CONTRACTS = Code(
    "NO_CONTRACTS",
    "This project has no contracts to exercise.",
    "Make one with `xcb init NAME --source FILE --reference PATH`, or `xcb init example --example`.",
)
OPTIONS_INVALID = Code(
    "OPTIONS_INVALID",
    "The xcb options cannot be used as given.",
    "Correct them; `pytest --help` lists them under `xcb`.",
)
CONSENT_MISSING = Code(
    "CONSENT_MISSING",
    "What can call a model must be asked for on the command line, not in addopts or PYTEST_ADDOPTS.",
    "Type the named option on the pytest command line, and remove it from any configuration.",
)
COMMIT_DRIFTED = Code(
    "COMMIT_DRIFTED",
    "The project's commit changed during the attempt.",
    "Leave the checkout alone while an exercise runs, and start a new attempt.",
    "drift",
)
CONTRACT_DRIFTED = Code(
    "CONTRACT_DRIFTED",
    "The contract changed during the attempt.",
    "Leave its files alone while an exercise runs, and start a new attempt.",
    "drift",
)
WORKER_LOST = Code(
    "WORKER_LOST",
    "The process that ran the attempt ended before judging it.",
    "It counts as failed and is not run again. `xcb recover` shows whether it still holds an account.",
    "host",
)
WORKER_MISMATCH = Code(
    "WORKER_MISMATCH",
    "An xdist worker has other contracts or sources, or another version of pytest-xcb, than the controller.",
    "Check out the same commit on the worker's machine, and install the same version there.",
)
WORKER_UNREACHABLE = Code(
    "WORKER_UNREACHABLE",
    "A worker that `--tx` names could not be started.",
    "Check its address and its `python=`, and that `ssh` reaches it with no prompt.",
)
INTERNAL_ERROR = Code(
    "INTERNAL_ERROR",
    "pytest-xcb itself failed during the attempt.",
    "Report this with the traceback that pytest printed.",
    "host",
)
INVOCATIONS_CAPPED = Code(
    "INVOCATIONS_CAPPED",
    "The attempt was not started, because its three roles could pass `--xcb-max-invocations`.",
    "Continue with `--xcb-resume RUN_DIR` and a new cap.",
)
ALREADY_STARTED = Code(
    "ALREADY_STARTED",
    "This attempt has already been started, and none is run twice.",
    "Use `--xcb-attempts N` for repeats, not a plugin that runs items again.",
)
RESUME_MISMATCH = Code(
    "RESUME_MISMATCH",
    "The run cannot be resumed with these options or contracts.",
    "Give the named option as the first run did, or restore the named contract.",
)
ALREADY_RESUMED = Code(
    "ALREADY_RESUMED",
    "A later run has already spent invocations on this run's unstarted attempts.",
    "Resume the named run instead.",
)
RUN_IN_USE = Code(
    "RUN_IN_USE",
    "Another process is still writing or resuming this run.",
    "Wait for it to end, and resume the run that it leaves.",
)
GATE_MISSED = Code(
    "GATE_MISSED",
    "The ratio is under `--xcb-fail-under`.",
    "Read the report for what was missed.",
    "miss",
)
GATE_EMPTY = Code(
    "GATE_EMPTY",
    "`--xcb-fail-under` has nothing to measure: there were no fault opportunities.",
    "Add an exercise option such as `--xcb-candidate`, on a contract with reference tests and faults.",
)
SCAN_PATH_INVALID = Code(
    "SCAN_PATH_INVALID",
    "There is no Python source of this project at this path.",
    "Give `--xcb-mutate` a module or a package folder inside the project.",
)
SCAN_SUITE_UNUSABLE = Code(
    "SCAN_SUITE_UNUSABLE",
    "The project's suite does not run to a result on the unchanged source.",
    "Make it pass under plain `pytest`, or name the tests to use. It runs on a copy, with no network.",
)
MUTANT_UNKNOWN = Code(
    "MUTANT_UNKNOWN",
    "The source has no mutant with this id.",
    "The line may have changed. Scan again without `--xcb-mutant`.",
)
REF_UNKNOWN = Code(
    "REF_UNKNOWN",
    "Git does not have this revision.",
    "Check its name. In a shallow clone, run `git fetch --depth=1 origin BRANCH` and use FETCH_HEAD.",
)
DETECTION_LOST = Code(
    "DETECTION_LOST",
    "The tests caught this mutant at the base revision and no longer do.",
    "Restore the assertion that caught it, or run `xcb accept ID --reason TEXT`.",
    "miss",
)
CONTRACT_WEAKENED = Code(
    "CONTRACT_WEAKENED",
    "The change removes faults from a contract or lowers its `min_detection`.",
    "Restore them, or run `xcb accept contracts/NAME --reason TEXT`.",
    "miss",
)
NEW_TEST_UNSOUND = Code(
    "NEW_TEST_UNSOUND",
    "A new or edited test fails, is unstable, or fails on a rewrite of the source that behaves the same.",
    "Fix the named test; the report says which it is. `xcb accept TEST` excuses any but a failing one.",
    "wrong_test",
)
MARKER_MISSING = Code(
    "MARKER_MISSING",
    "This test uses an xcb fixture without naming its contract.",
    'Mark it with `@pytest.mark.xcb("NAME")`.',
)
