"""The runner."""

from pytest_xcb.diagnostics.core import Code

PYTEST_CONFIG_INVALID = Code(
    "PYTEST_CONFIG_INVALID",
    "The project's pytest configuration cannot be read.",
    "Fix the named file; plain `pytest` shows the same problem.",
)
RUNNER_FAILED = Code(
    "RUNNER_FAILED",
    "pytest could not be started on the staged copy.",
    "Check that plain `pytest` starts here and that the temporary folder has room, then run `xcb doctor`.",
    "host",
)
