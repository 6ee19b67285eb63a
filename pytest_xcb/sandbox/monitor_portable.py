"""The census where there is no `/proc` and no subreaper, as on macOS."""

import os
import time
from contextlib import suppress

import psutil

from pytest_xcb.sandbox.monitor import CLEARING_SECONDS, ResourceUsage


class PortableCensus:
    """Follows the program's session, its descendants, and whatever was once seen among them."""

    def __init__(self, program: int) -> None:
        self._program = program
        self._cpu_seconds: dict[psutil.Process, float] = {}
        self._members: set[psutil.Process] = set()
        with suppress(psutil.Error):
            self._members.add(psutil.Process(program))

    def usage(self, below: bool) -> ResourceUsage:
        memory, processes, runnable = 0, 0, False
        for process in self._living():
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

    def clear_below(self) -> bool:
        deadline = time.monotonic() + CLEARING_SECONDS
        while others := [process for process in self._living() if process.pid != self._program]:
            for process in others:
                with suppress(psutil.Error):
                    process.kill()
            if time.monotonic() > deadline:
                return False
            time.sleep(0.001)
        return True

    def _living(self) -> set[psutil.Process]:
        members = {process for process in self._members if process.is_running()}
        parents = {process.pid for process in members}
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if os.getsid(pid) == self._program or process.ppid() in parents:
                    members.add(process)
                    parents.add(pid)
        self._members = members
        return {process for process in members if not _is_zombie(process)}


def _is_zombie(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return True
