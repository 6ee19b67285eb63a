"""Turns a run on the unchanged source into a fork server, just before a mutant could first matter."""

import os
import random
import socket
import stat
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress

import pytest

from pytest_xcb.runner.child import forks, switches
from pytest_xcb.runner.child.code_swap import CodeSwap, NotSwappable
from pytest_xcb.runner.child.history import History
from pytest_xcb.runner.child.protocol import ABANDONED, NOT_SWAPPED, Boot, Events, RunRequest


class Checkpoint:
    """A pytest plugin that stops a run at its fork point, and lets each fork go on with its own request.

    `import` is where the mutated source is first opened. `tests` is after collection.
    """

    def __init__(
        self,
        boot: Boot,
        control: socket.socket,
        request: RunRequest,
        resume: Callable[[RunRequest, Events], None],
    ) -> None:
        self._at_import, self._control = boot["fork_point"] == "import", control
        self._warm_up = request["warm_up"]
        self._has_one_file = request["only"] is not None
        self._root = os.path.abspath(boot["root"])
        sources = map(self._located, [request["mutated"]] if self._at_import else request["sources"])
        self._history = History(sources, os.path.abspath(boot["stage"]), self._before_reading)
        self._harness_files: list[os.stat_result] = []
        self._random_state = random.getstate()
        self._is_past_fork_point, self._resume = False, resume
        self._history.start()

    def _located(self, source: str) -> str:
        return os.path.normpath(os.path.join(self._root, source))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_load_initial_conftests(self) -> Generator[None, None, None]:
        # pytest has begun to capture, and no conftest has run. A plugin may have opened files of its own.
        control = self._control.fileno()
        self._harness_files = [
            file for n, file in _open_files().items() if n == control or _is_unlinked(file)
        ]
        switches.expect_no_workers()
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        if self._at_import and not self._has_one_file:
            self._serve()  # Each fork collects other files.

    def _before_reading(self) -> None:
        if self._at_import:
            self._serve()

    def after_collection(self, items: Mapping[str, pytest.Item]) -> None:
        if item := items.get(self._warm_up or ""):
            item.session.items += items.values()  # pytest-django looks there for the databases to make.
            # With the session as the next item, pytest tears down all but the session's fixtures.
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=item.session)
            item.session.items.clear()
            if item.session.testsfailed:  # pytest would take that for an error of collection in every fork.
                os._exit(ABANDONED)
        self._serve()

    def _serve(self) -> None:
        """Returns only in the forks."""
        if self._is_past_fork_point:
            return
        self._is_past_fork_point = True
        self._history.stop()
        # A run that has collected every file only finds candidates, so it need not equal a new run.
        decides = self._at_import or self._has_one_file
        is_fit = self._history.is_repeatable if decides else self._history.saw_every_call
        if not (is_fit and self._is_self_contained()):
            os._exit(ABANDONED)
        swap = None if self._at_import else CodeSwap(self._history)
        captured = [descriptor for descriptor, file in _open_files().items() if _is_unlinked(file)]
        random_state = random.getstate()
        request, events = forks.serve(self._control, may_hold_a_time=self._history.may_hold_a_time)
        if random_state != self._random_state:
            random.setstate(random_state)  # The project may have set a seed, which forking has replaced.
        for descriptor in captured:  # They may hold what a killed run has printed.
            if os.fstat(descriptor).st_size:  # The stage's watch would take it for a change.
                os.ftruncate(descriptor, 0)
            os.lseek(descriptor, 0, os.SEEK_SET)
        try:
            if swap and request["mutated"]:
                swap.swap(self._located(request["mutated"]))
        except NotSwappable:
            os._exit(NOT_SWAPPED)
        self._swap = swap  # Freeing it would touch, and so copy, many pages.
        self._resume(request, events)

    def _is_self_contained(self) -> bool:
        """It holds nothing that one fork could change for the next, or that a fork would lack."""
        for file in _open_files().values():
            if not (
                stat.S_ISCHR(file.st_mode) or any(os.path.samestat(file, f) for f in self._harness_files)
            ):
                return False
        with open("/proc/self/maps") as maps:
            if any(line.split()[1] in ("rw-s", "rwxs") for line in maps):
                return False
        # Libraries such as numpy's OpenBLAS end their threads at a fork, and start them again on demand.
        if len(os.listdir("/proc/self/task")) > 1:
            os.waitpid(os.fork() or os._exit(0), 0)
        with suppress(ChildProcessError):
            os.waitpid(-1, os.WNOHANG)  # It raises unless there is a child process.
            return False
        return len(os.listdir("/proc/self/task")) == 1


def _is_unlinked(file: os.stat_result) -> bool:
    """As the files are in which pytest captures output."""
    return stat.S_ISREG(file.st_mode) and not file.st_nlink


def _open_files() -> dict[int, os.stat_result]:
    files = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):  # That of the listing itself.
            files[descriptor] = os.fstat(descriptor)
    return files
