"""The one place where child processes start."""

import copy
import errno
import functools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Literal

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.sandbox import (
    LAUNCH_FAILED,
    PLATFORM_UNSUPPORTED,
    SANDBOX_CHECK_FAILED,
    SANDBOX_UNAVAILABLE,
)
from pytest_xcb.sandbox import backends
from pytest_xcb.sandbox.backends import Sandbox
from pytest_xcb.sandbox.capture import Capture, Completed
from pytest_xcb.sandbox.child import Child, SetupFailed, Stream, Streams
from pytest_xcb.sandbox.keeper.plan import LaunchPlan
from pytest_xcb.sandbox.monitor import ResourceUsage
from pytest_xcb.sandbox.policy import HiddenPaths, Jail

__all__ = [
    "DEVNULL",
    "PIPE",
    "STDOUT",
    "Child",
    "Completed",
    "ResourceUsage",
    "Sandbox",
    "launch",
    "run",
    "select_sandbox",
]

Argv = Sequence[str | os.PathLike[str]]

_MAX_OUTPUT = 16 * 1024 * 1024
_WATCH_SECONDS = 0.05
_selecting = threading.Lock()


def select_sandbox(choice: Literal["auto", "none"]) -> Sandbox:
    """The strongest back end of this machine, if it passes its self-check. Never the host instead."""
    _require_supported_platform()
    if choice == "none":
        return Sandbox(backends.NONE, ("Tests ran unconfined, with all the user's rights.",))
    with _selecting:
        return _strongest_backend()


def check_ahead() -> None:
    """Begins the self-check on another core. `select_sandbox` waits for it, and repeats one that failed."""

    def attempt() -> None:
        with suppress(XcbError):
            select_sandbox("auto")

    threading.Thread(target=attempt, name="xcb-self-check").start()


@functools.cache
def _strongest_backend() -> Sandbox:
    refusals = []
    for sandbox in backends.candidates():
        try:
            return self_check(sandbox)
        except SetupFailed as failure:
            refusals.append(f"The `{sandbox.backend}` back end: {failure}.")
    raise SANDBOX_UNAVAILABLE.error(detail="\n".join(refusals) or "It needs 64-bit x86 or ARM.")


def self_check(sandbox: Sandbox) -> Sandbox:
    from pytest_xcb.sandbox.selfcheck import check

    def start(argv: Argv, env: Mapping[str, str], cwd: Path, jail: Jail) -> Child:
        return _start_jailed(_plain_plan(argv, env, cwd, ()), (DEVNULL, PIPE, PIPE), jail, sandbox)

    try:
        return check(sandbox, start)
    except OSError as error:
        raise SANDBOX_CHECK_FAILED.error(detail=f"It could not be run: {error.strerror}.") from error


def _require_supported_platform() -> None:
    if sys.platform not in ("linux", "darwin"):
        raise PLATFORM_UNSUPPORTED.error()


def launch(
    argv: Argv,
    *,
    env: Mapping[str, str],
    cwd: Path,
    policy: Jail | HiddenPaths | None = None,
    sandbox: Sandbox | None = None,
    stdin: Stream = DEVNULL,
    stdout: Stream = DEVNULL,
    stderr: Stream = DEVNULL,
    pass_fds: Sequence[int] = (),
) -> Child:
    """Returns once the program runs. As with `subprocess`, one that cannot be executed is an `OSError`."""
    _require_supported_platform()
    plan, streams = _plain_plan(argv, env, cwd, pass_fds), (stdin, stdout, stderr)
    try:
        if isinstance(policy, Jail):
            if sandbox is None:
                raise ValueError("a Jail needs the sandbox that select_sandbox() returns")
            return _start_jailed(plan, streams, policy, sandbox)
        if policy and (child := _start_with_hidden_paths(plan, streams, policy)):
            return child
        return Child(plan, streams, enforced=False, memory_limit=None)
    except SetupFailed as failure:
        raise LAUNCH_FAILED.error(detail=f"{failure}.") from failure


def _start_jailed(plan: LaunchPlan, streams: Streams, jail: Jail, sandbox: Sandbox) -> Child:
    backends.add_jail(plan, jail, sandbox)
    return Child(plan, streams, enforced=plan.jailed, memory_limit=jail.limits.memory_bytes)


def _start_with_hidden_paths(plain: LaunchPlan, streams: Streams, policy: HiddenPaths) -> Child | None:
    for sandbox in backends.candidates():
        plan = copy.copy(plain)
        backends.add_hidden_paths(plan, policy, sandbox)
        with suppress(SetupFailed):
            return Child(plan, streams, enforced=True, memory_limit=None)
    return None


def _plain_plan(argv: Argv, env: Mapping[str, str], cwd: Path, pass_fds: Sequence[int]) -> LaunchPlan:
    name = os.fspath(argv[0])
    program = name if os.sep in name else shutil.which(name, path=env.get("PATH", os.defpath))
    if program is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    plan = LaunchPlan()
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
    policy: Jail | HiddenPaths | None = None,
    sandbox: Sandbox | None = None,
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
            over_limit = isinstance(policy, Jail) and child.poll() is None and exceeds(child.usage(), policy)
        timed_out = child.poll() is None and not over_limit
        gone = child.join(grace=0 if over_limit else 0.5)
        capture.pump(1.0)
        status = child.poll()
    returncode = -signal.SIGKILL if status is None else status
    output = bytes(capture.stdout), bytes(capture.stderr)
    return Completed(returncode, *output, timed_out, capture.truncated, gone, over_limit)


def exceeds(usage: ResourceUsage, jail: Jail) -> bool:
    """The limits on a whole family of processes, which whoever waits for it must watch."""
    return usage.memory_bytes > jail.limits.memory_bytes or usage.processes > jail.limits.tasks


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
