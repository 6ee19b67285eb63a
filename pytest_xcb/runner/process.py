"""The controller's handle on one confined pytest process, and the watch over its runs."""

import contextlib
import fcntl
import json
import marshal
import os
import select
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import msgspec

from pytest_xcb.runner.child.forks import STATUS
from pytest_xcb.runner.child.protocol import ACCOUNT_SIGNAL, Boot, RunRequest
from pytest_xcb.runner.suite import TimeLimit, TimeLimits
from pytest_xcb.runner.transcript import Transcript
from pytest_xcb.sandbox.child import make_blocking
from pytest_xcb.sandbox.launcher import Sandbox, launch
from pytest_xcb.sandbox.policy import Jail
from pytest_xcb.verdict.results import FailureKind

_TICK = 0.025
_PIPE_BYTES = 1024 * 1024
_START_SECONDS = 300
_TIMEOUT_MARGIN = 2.0
_TICKS_FOR_AN_ACCOUNT = 20


class Stopped(Exception):
    """The runner is closing."""


class Ready(msgspec.Struct, frozen=True, array_like=True):
    """What a server says of itself before its first fork."""

    modules: frozenset[str]
    """The top-level modules that it has imported."""
    may_hold_a_time: bool
    """The project may have read the clock unseen, so that a test fails once the server is old."""


class PytestProcess:
    """A fork server, or with the fork point `never` a process that makes one run itself."""

    def __init__(
        self,
        python_options: Sequence[str],
        boot: Boot,
        env: dict[str, str],
        cwd: Path,
        jail: Jail,
        sandbox: Sandbox,
        stop: threading.Event,
    ) -> None:
        self._forks = boot["fork_point"] != "never"
        self._limits = jail.limits
        self._stop = stop
        self._control, theirs = socket.socketpair()
        make_blocking(theirs)
        with theirs:
            self._child = launch(
                [
                    sys.executable,
                    *python_options,
                    "-m",
                    f"{__package__}.child",
                    str(theirs.fileno()),
                    json.dumps(boot),
                ],
                env=env,
                cwd=cwd,
                policy=jail,
                sandbox=sandbox,
                stderr=subprocess.PIPE,
                pass_fds=(theirs.fileno(),),
            )
        assert self._child.stderr is not None
        self._stderr = self._child.stderr.fileno()
        os.set_blocking(self._stderr, False)
        self._errors = b""

    @property
    def last_error(self) -> str:
        """The last line that pytest printed before it ran any test."""
        lines = [line for line in self._errors.decode(errors="replace").splitlines() if line.strip()]
        errors = [line for line in lines if "error" in line.lower()]
        return (errors or lines or [""])[-1].strip()

    def await_ready(self, first_part: RunRequest | None = None) -> Ready | None:
        """`None`, and closed, if the server did not get to its fork point.

        `first_part` is the run that a checkpoint makes up to its fork point.
        """
        line, deadline, ready = b"", time.monotonic() + _START_SECONDS, None
        try:
            if first_part:
                os.close(self._send(first_part))
            while not line.endswith(b"\n") and time.monotonic() < deadline:
                if self._tick():
                    if not (data := self._receive(65536)):
                        break
                    line += data
            with contextlib.suppress(msgspec.DecodeError):
                ready = msgspec.json.decode(line, type=Ready)
        finally:
            if ready is None:
                self.close()
        return ready

    def _send(self, request: RunRequest) -> int:
        """Hand over a request, and return the descriptor from which its events can be read."""
        events, theirs = os.pipe()
        os.set_blocking(events, False)
        if sys.platform == "linux":
            with contextlib.suppress(OSError):  # With room to spare, a child need not wait for a tick.
                fcntl.fcntl(events, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        with _scratch_file() as file, contextlib.suppress(ConnectionError):
            file.write(marshal.dumps(request))  # type: ignore[arg-type]
            file.flush()
            socket.send_fds(self._control, [b"."], [file.fileno(), theirs])
        os.close(theirs)
        return events

    def run(self, request: RunRequest, limits: TimeLimits, transcript: Transcript) -> bool:
        """Watch one process of a run until all it started is dead. Says whether the server can go on."""
        self._child.forget_last_run()
        self._errors = b""
        events = self._send(request)
        try:
            status, overrun = self._watch(events, limits, transcript)
            if overrun in ("cpu", "wall") and request["observe"] and self._forks and sys.platform == "linux":
                status = self._ask_for_account(events, transcript)
            reusable = self._child.clear_below() if self._forks else self._child.join(grace=0)
            if status is None and reusable and self._forks:
                self._await_status()
            if overrun:
                # Later events are dropped: they were written after the limit was passed.
                transcript.overran(overrun, _limit(limits, transcript))
            elif status is not None:
                _drain(events, transcript)
                transcript.exited(status)
        finally:
            os.close(events)
        return reusable and self._forks and self._child.poll() is None

    def _watch(
        self, events: int, limits: TimeLimits, transcript: Transcript
    ) -> tuple[int | None, FailureKind | None]:
        """The exit status, or else the limit that was passed."""
        watched: object = None
        cpu_at_start = asleep = 0.0
        while (status := self._poll()) is None:
            _drain(events, transcript)
            usage = self._child.usage(below=self._forks)
            if transcript.ended:
                return None, None
            if watched != transcript.step:
                watched, cpu_at_start, asleep = transcript.step, usage.cpu_seconds, 0.0
                continue
            # Whole ticks, not elapsed time: a stalled or suspended controller must not charge the test.
            asleep += 0.0 if usage.runnable else _TICK
            transcript.closing_seconds += _TICK * transcript.closing
            allowed = _limit(limits, transcript)
            if usage.processes > self._limits.tasks:
                return None, "processes"  # A failure, as it is where the kernel refuses the fork.
            if usage.memory_bytes > self._limits.memory_bytes:
                return None, "memory"
            if usage.cpu_seconds - cpu_at_start > allowed.cpu_seconds:
                return None, "cpu"
            if asleep > allowed.wall_seconds:
                return None, "wall"
        return status, None

    def _ask_for_account(self, events: int, transcript: Transcript) -> int | None:
        """Without one, a timeout is run again after every edit. Returns the exit status, if it came."""
        self._child.signal_below(ACCOUNT_SIGNAL)
        statuses = (self._poll() for _ in range(_TICKS_FOR_AN_ACCOUNT))
        status = next((status for status in statuses if status is not None), None)
        with contextlib.suppress(BlockingIOError):
            transcript.take_last_account(os.read(events, _PIPE_BYTES))
        return status

    def _poll(self) -> int | None:
        """Wait for one tick at most."""
        if self._forks:
            return self._read_status() if self._tick() else None
        if self._stop.is_set():
            raise Stopped
        status = self._child.wait(_TICK)
        self._keep_errors()
        return status

    def _await_status(self) -> None:
        while not self._tick():
            self._child.clear_below()
        self._read_status()

    def _read_status(self) -> int:
        data = self._receive(STATUS.size)
        if len(data) == STATUS.size:
            return int(STATUS.unpack(data)[0])
        self._child.join(grace=0)
        return -9

    def _tick(self) -> bool:
        """Whether the server said something within one tick."""
        if self._stop.is_set():
            raise Stopped
        poller = select.poll()
        poller.register(self._control, select.POLLIN)
        ready = bool(poller.poll(_TICK * 1000))
        self._keep_errors()
        return ready

    def _receive(self, size: int) -> bytes:
        try:
            return self._control.recv(size)
        except ConnectionError:
            return b""

    def _keep_errors(self) -> None:
        with contextlib.suppress(OSError):
            self._errors = (self._errors + os.read(self._stderr, 65536))[-4096:]

    def refused_addresses(self) -> tuple[str, ...]:
        """In the last run."""
        return self._child.refused_addresses()

    def lookups(self) -> bytes:
        return self._child.lookups()

    def close(self) -> None:
        self._control.close()
        with self._child:
            self._child.join(grace=0)


def _limit(limits: TimeLimits, transcript: Transcript) -> TimeLimit:
    """For what the run is doing now. Where pytest-timeout has a limit for the test, that one comes first."""
    if transcript.current is None:
        return limits.collection
    ours = limits.tests.get(transcript.current, limits.default)
    theirs = transcript.timeout + _TIMEOUT_MARGIN if transcript.timeout else 0.0
    return ours.at_least(TimeLimit(theirs, theirs))


def _scratch_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):  # Builds of Python for an old glibc lack it.
        return open(os.memfd_create("request"), "r+b")
    return tempfile.TemporaryFile()


def _drain(events: int, transcript: Transcript) -> None:
    with contextlib.suppress(BlockingIOError):
        while not transcript.ended and (data := os.read(events, _PIPE_BYTES)):
            transcript.feed(data)
