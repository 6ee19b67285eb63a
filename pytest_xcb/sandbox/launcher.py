"""The one place where child processes start."""

import errno
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from pytest_xcb.diagnostics.sandbox import LAUNCH_FAILED
from pytest_xcb.sandbox.capture import Capture, Completed
from pytest_xcb.sandbox.census import Usage
from pytest_xcb.sandbox.child import Child, SetupFailed, Stream
from pytest_xcb.sandbox.keeper.plan import Plan
from pytest_xcb.sandbox.policy import Blindfold, Jail

__all__ = ["DEVNULL", "PIPE", "STDOUT", "Child", "Completed", "Usage", "launch", "run"]

Argv = Sequence[str | os.PathLike[str]]

_MAX_OUTPUT = 16 * 1024 * 1024
_WATCH_SECONDS = 0.05


def launch(
    argv: Argv,
    *,
    env: Mapping[str, str],
    cwd: Path,
    policy: Jail | Blindfold | None = None,
    sandbox: None = None,
    stdin: Stream = DEVNULL,
    stdout: Stream = DEVNULL,
    stderr: Stream = DEVNULL,
    pass_fds: Sequence[int] = (),
) -> Child:
    """Returns once the program runs. As with `subprocess`, one that cannot be executed is an `OSError`."""
    if isinstance(policy, Jail):
        raise ValueError("a Jail needs the sandbox that admit() returns")
    plan = _plain_plan(argv, env, cwd, pass_fds)
    try:
        return Child(plan, (stdin, stdout, stderr), enforced=False, memory_limit=None)
    except SetupFailed as failure:
        raise LAUNCH_FAILED.error(detail=f"{failure}.") from failure


def _plain_plan(argv: Argv, env: Mapping[str, str], cwd: Path, pass_fds: Sequence[int]) -> Plan:
    name = os.fspath(argv[0])
    program = name if os.sep in name else shutil.which(name, path=env.get("PATH", os.defpath))
    if program is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    plan = Plan()
    plan.argv = [os.fsencode(word) for word in (program, *argv)]
    plan.env = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
    plan.cwd = os.fsencode(os.path.realpath(cwd))
    plan.pass_fds = list(pass_fds)
    return plan


def run(
    argv: Argv,
    *,
    env: Mapping[str, str],
    cwd: Path,
    policy: Jail | Blindfold | None = None,
    sandbox: None = None,
    input: bytes = b"",
    timeout: float,
    max_output: int = _MAX_OUTPUT,
) -> Completed:
    """Launches, collects at most `max_output` bytes of each stream, and joins."""
    deadline = time.monotonic() + timeout
    stdin = PIPE if input else DEVNULL
    with launch(
        argv, env=env, cwd=cwd, policy=policy, sandbox=sandbox, stdin=stdin, stdout=PIPE, stderr=PIPE
    ) as child:
        capture = Capture(child, input, max_output)
        over_limit = False
        while child.poll() is None and not over_limit and (left := deadline - time.monotonic()) > 0:
            if capture.pump(min(left, _WATCH_SECONDS)):
                child.wait(min(left, _WATCH_SECONDS))
            over_limit = isinstance(policy, Jail) and child.poll() is None and _exceeds(child.usage(), policy)
        timed_out = child.poll() is None and not over_limit
        gone = child.join(grace=0 if over_limit else 0.5)
        capture.pump(1.0)
        status = child.poll()
    returncode = -signal.SIGKILL if status is None else status
    output = bytes(capture.stdout), bytes(capture.stderr)
    return Completed(returncode, *output, timed_out, capture.truncated, gone, over_limit)


def _exceeds(usage: Usage, jail: Jail) -> bool:
    return usage.memory_bytes > jail.limits.memory_bytes or usage.processes > jail.limits.processes


def run_trusted(argv: Argv, *, env: Mapping[str, str], cwd: Path, input: bytes, timeout: float) -> Completed:
    """For a short command of the user's own, such as `git`: no keeper, so no proof about descendants."""
    with subprocess.Popen(
        argv, env=env, cwd=cwd, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
    ) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except subprocess.TimeoutExpired:
            return Completed(-signal.SIGKILL, b"", b"", timed_out=True, gone=False)
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
    return Completed(process.returncode, stdout, stderr, gone=False)
