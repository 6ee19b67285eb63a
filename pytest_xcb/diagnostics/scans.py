"""Scans."""

from pytest_xcb.diagnostics.core import Code

SCAN_INTERRUPTED = Code(
    "SCAN_INTERRUPTED",
    "The scan was interrupted. The report has only the mutants judged by then.",
    "Go on with `pytest --xcb-resume RUN_DIR`.",
    "interrupted",
)
SCAN_CHANGED = Code(
    "SCAN_CHANGED",
    "The scan cannot be resumed, because these have changed since it ran.",
    "Give the same tests and pytest options as it had, or start a new scan without `--xcb-resume`.",
)
SCAN_CONDITIONS_CHANGED = Code(
    "SCAN_CONDITIONS_CHANGED",
    "The suite passed when the scan began, and now fails on the unchanged source. Its kills would be false.",
    "Check that the temporary folder has room. If a test keeps state outside the project, reset it, and keep"
    " the sandbox on.",
    "host",
)
GATE_SUITE_FAILS = Code(
    "GATE_SUITE_FAILS",
    "These tests fail on the unchanged source, so the gate cannot pass.",
    "Fix them, or leave them out with `--deselect`.",
    "wrong_test",
)
SCAN_TESTS_INVALID = Code(
    "SCAN_TESTS_INVALID",
    "This project has no tests at this path.",
    "Name a test file or folder inside the project. Each source to mutate needs its own `--xcb-mutate`.",
)
