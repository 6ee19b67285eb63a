"""A running program, seen through its keeper."""

import os
import select
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

from pytest_xcb.sandbox.keeper import plan as wire
from pytest_xcb.sandbox.keeper import tree
from pytest_xcb.sandbox.keeper.plan import LaunchPlan
from pytest_xcb.sandbox.monitor import CLEARING_SECONDS, ProcessMonitor, ProcMonitor, ResourceUsage
from pytest_xcb.sandbox.services import worth_naming

Stream = int | IO[bytes] | None
Streams = tuple[Stream, Stream, Stream]

_IMPORT_ROOT = str(Path(__file__).parents[2])
_INTERPRETER_NEEDS = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_KILLED = -9
_REFUSAL_BYTES = 1024 * 1024


def python_command(module: str) -> list[str]:
    """Runs `main` of one of our modules in a bare interpreter, from cached bytecode."""
    code = f"import sys; sys.path.append(sys.argv[1]); from {module} import main; main()"
    return [sys.executable, "-I", "-S", "-c", code, _IMPORT_ROOT]


def interpreter_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _INTERPRETER_NEEDS if name in os.environ}


class SetupFailed(Exception):
    """The keeper could not carry out its plan, and started nothing."""


def make_blocking(channel: socket.socket) -> None:
    """Whatever default timeout the host program has set, and under gevent, whose sockets only pretend to."""
    channel.setblocking(True)
    os.set_blocking(channel.fileno(), True)


class Child:
    """A confined process, in a session of its own.

    When the program ends, or we do, so does everything that it started.
    """

    def __init__(
        self, plan: LaunchPlan, streams: Streams, *, enforced: bool, memory_limit: int | None
    ) -> None:
        self.enforced = enforced
        """Whether the operating system enforces the policy."""
        self._has_pid_namespace = plan.jailed and plan.namespaces
        self._status: int | None = None
        self._gone: bool | None = None
        self._keeper_ended = False
        self._cpu_seconds = {False: 0.0, True: 0.0}
        self._reading, self._joining, self._counting = threading.RLock(), threading.RLock(), threading.RLock()
        self._start_keeper(plan, streams)
        self.stdin, self.stdout, self.stderr = self._keeper.stdin, self._keeper.stdout, self._keeper.stderr
        self._monitor: ProcessMonitor | None = None
        try:
            self.pid, inner_pid, self.abilities = self._await_start(plan)
            self._monitor = self._start_monitor(inner_pid, memory_limit)
        except BaseException:
            self.__exit__()
            raise

    def _start_keeper(self, plan: LaunchPlan, streams: Streams) -> None:
        # The keeper stops when these close. A parent-death signal would fire when our thread ends.
        self._orders, their_orders = socket.socketpair()
        self._reports, their_reports = socket.socketpair()
        self._refusals, their_refusals = socket.socketpair()
        self._refusals.setblocking(False)
        their_refusals.setblocking(False)
        self._refused: tuple[str, ...] = ()
        plan.refusals = their_refusals.fileno()
        self._lookups = tempfile.TemporaryFile() if plan.known_folders else None  # noqa: SIM115
        plan.lookups = self._lookups.fileno() if self._lookups else -1
        with their_orders, their_reports, their_refusals:
            channels = (their_orders.fileno(), their_reports.fileno())
            for channel in (self._orders, self._reports, their_orders, their_reports):
                make_blocking(channel)
            try:
                self._keeper = subprocess.Popen(
                    [*python_command("pytest_xcb.sandbox.keeper.main"), *map(str, channels)],
                    env=interpreter_environment(),
                    cwd="/",
                    stdin=streams[0],
                    stdout=streams[1],
                    stderr=streams[2],
                    bufsize=0,
                    pass_fds=(*channels, *{plan.refusals, plan.lookups} - {-1}, *plan.pass_fds),
                    start_new_session=True,
                )
            except OSError as error:
                self._orders.close()
                self._reports.close()
                self._refusals.close()
                raise SetupFailed(error.strerror) from error

    def _await_start(self, plan: LaunchPlan) -> tuple[int, int, list[str]]:
        with suppress(ConnectionError):
            wire.send(self._orders.fileno(), vars(plan))
        match wire.receive(self._reports.fileno()):
            case (wire.STARTED, pid, inner_pid, abilities):
                return pid, inner_pid, abilities
            case (wire.EXEC_FAILED, number):
                raise OSError(number, os.strerror(number), os.fsdecode(plan.argv[0]))
            case (wire.SETUP_FAILED, number):
                raise SetupFailed(os.strerror(number))
        raise SetupFailed("The keeper process ended early")

    def _start_monitor(self, inner_pid: int, memory_limit: int | None) -> ProcessMonitor:
        if sys.platform != "linux":
            from pytest_xcb.sandbox.monitor_portable import PortableMonitor

            return PortableMonitor(self.pid)
        if "own proc" in self.abilities:
            return ProcMonitor(f"/proc/{self._keeper.pid}/root/proc", 1, inner_pid, memory_limit)
        keeper = self._keeper.pid
        if self._has_pid_namespace and (fields := tree.status(f"/proc/{self.pid}")):
            keeper = int(fields[tree.PARENT])  # The namespace's init.
        return ProcMonitor("/proc", keeper, self.pid, memory_limit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.join()
        for stream in (self.stdin, self.stdout, self.stderr, self._lookups):
            if stream:
                stream.close()

    def poll(self) -> int | None:
        """The program's own exit status, negative for a signal; None while it runs."""
        return self.wait(0)

    def wait(self, timeout: float | None = None) -> int | None:
        """As `poll`, after at most `timeout` seconds."""
        if self._status is None:
            self._read_report(timeout)
        return self._status

    def fileno(self) -> int:
        """Becomes readable when the program ends. Valid until `join`."""
        return self._reports.fileno()

    def _read_report(self, timeout: float | None) -> None:
        _readable(self._reports, timeout)
        with self._reading:
            if self._keeper_ended or not _readable(self._reports, 0):
                return
            if report := wire.receive(self._reports.fileno()):
                self._status = report[1]
            else:
                self._keeper_ended = True
                self._status = _KILLED if self._status is None else self._status

    def join(self, grace: float = 2.0) -> bool:
        """TERM, then KILL. True only if every descendant, even one that left the session, is proven gone."""
        with self._joining:
            if self._gone is None:
                try:
                    if grace > 0 and self.poll() is None:
                        self._order(wire.TERMINATE)
                        self._await_keeper(grace)
                finally:
                    self._gone = self._kill()
            return self._gone

    def _kill(self) -> bool:
        with suppress(OSError):
            self._orders.shutdown(socket.SHUT_WR)
        proven = self._await_keeper(CLEARING_SECONDS) and self._keeper.wait() == 0
        if sys.platform != "linux":
            proven &= self.clear_below()
        with self._reading, self._counting:
            self._keeper_ended, self._monitor = True, None
            self._orders.close()
            self._reports.close()
            self._refused = self.refused_addresses()
            self._refusals.close()
        return proven

    def _await_keeper(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self._keeper_ended and (left := deadline - time.monotonic()) > 0:
            self._read_report(left)
        return self._keeper_ended

    def _order(self, order: bytes) -> None:
        with suppress(OSError):
            self._orders.send(order)

    def usage(self, *, below: bool = False) -> ResourceUsage:
        """Of the program and its descendants; `below` leaves out the program itself."""
        with self._counting:
            now = self._monitor.usage(below) if self._monitor else ResourceUsage()
            # A process that is reaped during a count is missed by it.
            spent = self._cpu_seconds[below] = max(self._cpu_seconds[below], now.cpu_seconds)
        return ResourceUsage(spent, now.memory_bytes, now.processes, now.runnable)

    def signal_below(self, number: int) -> None:
        """To all but the program itself."""
        with self._counting:
            if self._monitor:
                self._monitor.signal_below(number)

    def clear_below(self) -> bool:
        """Kills all but the program itself. True once they are dead, zombies aside."""
        with self._counting:
            return self._monitor.clear_below() if self._monitor else bool(self._gone)

    def refused_addresses(self) -> tuple[str, ...]:
        """Where the jail tried in vain to connect in this run, as `--xcb-service` would name it."""
        data = b""
        with suppress(OSError):
            data = self._refusals.recv(_REFUSAL_BYTES)
        found = [name for name in os.fsdecode(data).split("\0")[:-1] if name.isprintable()]
        self._refused = worth_naming([*self._refused, *found])
        return self._refused

    def lookups(self) -> bytes:
        """The record that `keeper/lookups.py` describes. Read it once the program has ended."""
        if self._lookups is None:
            return b""
        self._lookups.seek(0)
        return self._lookups.read()

    def forget_last_run(self) -> None:
        """Makes the next pid in a pid namespace, and the ports on loopback, say nothing of earlier runs.

        Call it only while the program is not forking: a fork at that moment can fail.
        """
        self.refused_addresses()
        self._refused = ()
        if self.enforced:
            self._order(wire.NEXT_RUN)
            with suppress(OSError):
                self._orders.recv(1)


def _readable(channel: socket.socket, timeout: float | None) -> bool:
    if (fd := channel.fileno()) < 0:
        return False
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(None if timeout is None else max(timeout, 0) * 1000))
