"""What a program and its descendants use, and how to be rid of the descendants."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from pytest_xcb.sandbox.keeper import tree

CLEARING_SECONDS = 5.0


@dataclass(frozen=True)
class ResourceUsage:
    """What a family of processes uses at one moment."""

    cpu_seconds: float = 0.0
    """Since the launch, with that of descendants that have ended and were waited for."""
    memory_bytes: int = 0
    processes: int = 0
    runnable: bool = False
    """Some thread is running, waiting for a core or waiting for the disk."""


class ProcessMonitor(Protocol):
    """Measures and ends a program's descendants."""

    def usage(self, below: bool) -> ResourceUsage: ...

    def signal_below(self, number: int) -> None: ...

    def clear_below(self) -> bool: ...


class ProcMonitor:
    """The `ProcessMonitor` for Linux, which reads `/proc`.

    In a pid namespace `proc` is the namespace's own, so a scan is short however busy the host.
    """

    def __init__(self, proc: str, keeper: int, program: int, memory_limit: int | None) -> None:
        self._tree = tree.Tree(keeper, proc)
        self._proc, self._program, self._memory_limit = proc, program, memory_limit

    def usage(self, below: bool) -> ResourceUsage:
        ticks = _ticks(self._status(self._tree.root), tree.REAPED_TIME)
        living = {}
        # Parents are read first, so that a child reaped meanwhile is not counted twice.
        for pid in self._scan():
            fields = self._status(pid)
            ticks += _ticks(fields, tree.REAPED_TIME)
            if not (below and pid == self._program):
                ticks += _ticks(fields, tree.OWN_TIME)
                if not tree.is_dead(fields):
                    living[pid] = fields
        runnable = any(self._is_runnable(pid, fields) for pid, fields in living.items())
        return ResourceUsage(ticks / os.sysconf("SC_CLK_TCK"), self._memory(living), len(living), runnable)

    def signal_below(self, number: int) -> None:
        for pid in self._scan():
            if pid != self._program:
                self._tree.send(pid, number)

    def clear_below(self) -> bool:
        deadline = time.monotonic() + CLEARING_SECONDS
        quiet_scans = 0
        # Twice, because one scan can miss a process that forks and exits just as the pids wrap around.
        while quiet_scans < 2:
            others = [pid for pid in self._scan() if pid != self._program]
            living = [pid for pid in reversed(others) if not tree.is_dead(self._status(pid))]
            for pid in living:
                self._tree.kill(pid, spared_group=self._program)
            quiet_scans = quiet_scans + 1 if self._tree.settled and not living else 0
            if time.monotonic() > deadline:
                return False
            if living:
                time.sleep(0.0002)
        return True

    def _scan(self) -> list[int]:
        try:
            return self._tree.scan()
        except (FileNotFoundError, ProcessLookupError, PermissionError):  # The namespace has ended.
            self._tree.settled = True
            return []

    def _status(self, pid: int) -> list[bytes]:
        return tree.status(f"{self._proc}/{pid}")

    def _is_runnable(self, pid: int, fields: list[bytes]) -> bool:
        states = [fields]
        if int(fields[tree.THREADS]) > 1:
            with suppress(OSError), os.scandir(f"{self._proc}/{pid}/task") as threads:
                states = [tree.status(thread.path) for thread in threads]
        return any(state and state[tree.STATE] in b"RD" for state in states)

    def _memory(self, living: dict[int, list[bytes]]) -> int:
        page = os.sysconf("SC_PAGE_SIZE")
        resident = {pid: int(fields[tree.RESIDENT]) * page for pid, fields in living.items()}
        total = sum(resident.values())
        if self._memory_limit is None or total <= self._memory_limit:
            return total
        # Forks share most of their pages. Counting each page once is slow, so it waits until it matters.
        return sum(self._proportional(pid, size) for pid, size in resident.items())

    def _proportional(self, pid: int, resident: int) -> int:
        share = tree.read(f"{self._proc}/{pid}/smaps_rollup").partition(b"\nPss:")[2].split()
        return int(share[0]) * 1024 if share else resident


def _ticks(fields: list[bytes], position: int) -> int:
    return sum(map(int, fields[position : position + 2]))
