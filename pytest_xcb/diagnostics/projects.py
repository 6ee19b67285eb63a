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
