"""The process monitor where there is no `/proc` and no subreaper, as on macOS."""

import ctypes
import functools
import os
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from pytest_xcb.sandbox.monitor import CLEARING_SECONDS, ResourceUsage

_IN_GROUP, _CHILDREN = 2, 6  # PROC_PGRP_ONLY and PROC_PPID_ONLY
_MOST_PIDS = 4096


class PortableMonitor:
    """Follows the program's session, its descendants, and whatever was once seen among them.

    A sample asks only about those processes. Every process of the machine is visited only to clear up.
    """

    def __init__(self, program: int) -> None:
        self._program = program
        self._cpu_seconds: dict[psutil.Process, float] = {}
        self._members: set[psutil.Process] = set()
        with suppress(psutil.Error):
            self._members.add(psutil.Process(program))

    def usage(self, below: bool) -> ResourceUsage:
        memory, processes, runnable = 0, 0, False
        for process in self._living(self._relatives):
            if below and process.pid == self._program:
                continue
            with suppress(psutil.Error), process.oneshot():
                times = process.cpu_times()
                spent = times.user + times.system
                # macOS calls every live process "running", so progress is the only sign.
                runnable |= spent > self._cpu_seconds.get(process, 0.0)
                self._cpu_seconds[process] = spent
                memory += process.memory_info().rss
                processes += 1
        counted = [s for p, s in self._cpu_seconds.items() if not (below and p.pid == self._program)]
        return ResourceUsage(sum(counted), memory, processes, runnable)

    def signal_below(self, number: int) -> None:
        for process in self._living(self._relatives):
            if process.pid != self._program:
                with suppress(psutil.Error):
                    process.send_signal(number)

    def clear_below(self) -> bool:
        deadline = time.monotonic() + CLEARING_SECONDS
        while others := [p for p in self._living(self._search_machine) if p.pid != self._program]:
            for process in others:
                with suppress(psutil.Error):
                    process.kill()
            if time.monotonic() > deadline:
                return False
            time.sleep(0.001)
        return True

    def _living(self, find: Callable[[set[int]], set[int]]) -> set[psutil.Process]:
        """`find` gives the pids that belong with those known."""
        self._members = {process for process in self._members if process.is_running()}
        known = {process.pid for process in self._members}
        for pid in find(known) - known:
            with suppress(psutil.Error):
                self._members.add(psutil.Process(pid))
        return {process for process in self._members if not _is_zombie(process)}

    def _relatives(self, known: set[int]) -> set[int]:
        """The program's process group, and all that descend from it or from a known process."""
        found = known | _list_pids(_IN_GROUP, self._program)
        unvisited = list(found)
        while unvisited:
            children = _list_pids(_CHILDREN, unvisited.pop()) - found
            found |= children
            unvisited += children
        return found

    def _search_machine(self, known: set[int]) -> set[int]:
        """Also finds an orphan that left the group and stayed in the session."""
        found = set(known)
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if os.getsid(pid) == self._program or psutil.Process(pid).ppid() in found:
                    found.add(pid)
        return found


def _list_pids(kind: int, of: int) -> set[int]:
    """libproc's `proc_listpids`, which filters inside the kernel."""
    pids = (ctypes.c_int * _MOST_PIDS)()
    size = _libproc().proc_listpids(kind, of, pids, ctypes.sizeof(pids))
    return set(pids[: max(size, 0) // ctypes.sizeof(ctypes.c_int)]) - {0}


@functools.cache
def _libproc() -> ctypes.CDLL:
    return ctypes.CDLL("/usr/lib/libproc.dylib")


def _is_zombie(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return True
