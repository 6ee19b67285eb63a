"""Scans and the pull-request check."""

from pytest_xcb.diagnostics.core import Code

SCAN_INTERRUPTED = Code(
    "SCAN_INTERRUPTED",
    "The scan was interrupted. The report has only the mutants judged by then.",
    "Run it again. `--xcb-budget SECONDS`, `--xcb-diff REF` or a smaller path makes it shorter.",
    "interrupted",
)
SCAN_TESTS_INVALID = Code(
    "SCAN_TESTS_INVALID",
    "This project has no tests at this path.",
    "Name a test file or folder inside the project. Each source to mutate needs its own `--xcb-mutate`.",
)
