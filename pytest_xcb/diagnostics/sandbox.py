"""The sandbox and Git."""

from pytest_xcb.diagnostics.core import Code

PLATFORM_UNSUPPORTED = Code(
    "PLATFORM_UNSUPPORTED",
    "pytest-xcb runs tests on Linux and macOS only.",
    "On Windows, install WSL 2 (`wsl --install`) and run pytest-xcb inside it.",
)
SANDBOX_UNAVAILABLE = Code(
    "SANDBOX_UNAVAILABLE",
    "This system does not offer what the sandbox needs, so no test was run.",
    "Use Linux 5.19 or later with Landlock on, or 5.14 or later with user namespaces allowed. "
    "Inside a disposable machine, `--xcb-sandbox none` runs tests unconfined.",
)
SANDBOX_CHECK_FAILED = Code(
    "SANDBOX_CHECK_FAILED",
    "The sandbox failed its self-check, so no test was run.",
    "Report this with your system's version and how Python was installed. "
    "Inside a disposable machine, `--xcb-sandbox none` runs tests unconfined.",
)
LAUNCH_FAILED = Code(
    "LAUNCH_FAILED",
    "A child process could not be set up, so it was not started.",
    "Check that the machine has memory, processes and disk space to spare, and run again.",
    "host",
)
SERVICE_INVALID = Code(
    "SERVICE_INVALID",
    "This is not the address of a service.",
    "Give HOST:PORT, such as localhost:5432, or the absolute path of a unix socket.",
)
SERVICE_UNREACHABLE = Code(
    "SERVICE_UNREACHABLE",
    "A service that the tests are to use does not answer.",
    "Start it, or correct `--xcb-service` or `xcb_services`.",
)
SERVICE_UNSUPPORTED = Code(
    "SERVICE_UNSUPPORTED",
    "This system's sandbox cannot open one service and keep the rest closed.",
    "Use Linux, outside gVisor. For your own tests, `--xcb-sandbox none` runs them unconfined.",
)
GIT_MISSING = Code(
    "GIT_MISSING",
    "This needs Git, and there is no `git` on PATH.",
    "Install Git, or add its folder to PATH.",
)
GIT_DISTRUSTS_OWNER = Code(
    "GIT_DISTRUSTS_OWNER",
    "Git refuses this repository, because it belongs to another user.",
    "If you trust its owner, run `git config --global --add safe.directory FOLDER` for this folder.",
)
GIT_FAILED = Code(
    "GIT_FAILED",
    "A Git command failed.",
    "Run `git status` in the project and mend what it reports. Check any branch or commit that you named.",
)
NOT_COMMITTED = Code(
    "NOT_COMMITTED",
    "The project is not at a clean commit, so a result could not be tied to one.",
    "Commit the project's files, or list them in `.gitignore`, and run again.",
)
