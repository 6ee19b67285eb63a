"""A project's variables and services."""

from pytest_xcb.diagnostics.core import Code

VARIABLE_INVALID = Code(
    "VARIABLE_INVALID",
    "An entry of `--xcb-env` or `xcb_env` does not begin with the name of a variable.",
    "Write NAME to pass the shell's value, or NAME=VALUE.",
)
RESET_FAILED = Code(
    "RESET_FAILED",
    "The command in `xcb_reset` failed, so the next run could have met what the last one left.",
    "Run that command in the project's folder, and mend what it reports.",
)
SERVICE_NOT_OPENED = Code(
    "SERVICE_NOT_OPENED",
    "Tests were refused a server and some were skipped, so survivors could be false.",
    "Open it with `--xcb-service ADDRESS` or `xcb_services`, or deselect the tests that are skipped.",
)
PLAIN_RUN_FAILED = Code(
    "PLAIN_RUN_FAILED",
    "Plain pytest could not run the suite, so there is nothing to compare.",
    "Mend what it printed. Give its arguments after `--`, as in `xcb doctor --project -- tests/unit`.",
)
