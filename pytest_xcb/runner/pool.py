"""Spreads runs over lanes."""

import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self, TypeVar

from pytest_xcb.diagnostics import runner as codes
from pytest_xcb.project.surroundings import Access
from pytest_xcb.runner.bytecode import Bytecode, Libraries
from pytest_xcb.runner.folder_locks import claim_scratch, release, sweep_scratch
from pytest_xcb.runner.lane import Finished, Lane
from pytest_xcb.runner.prepared import Prepared
from pytest_xcb.runner.stage import remove
from pytest_xcb.runner.suite import DEFAULT_MODE, HASH_SEEDS, Job, Mode, RunLimits, Suite
from pytest_xcb.runner.turns import restore
from pytest_xcb.sandbox.launcher import select_sandbox
from pytest_xcb.sandbox.macos import short_temporary_root
from pytest_xcb.sandbox.services import Service
from pytest_xcb.verdict.facts import Confinement
from pytest_xcb.verdict.results import RunResult

T = TypeVar("T")
_DEFAULT_JOBS = 4
_SUITES_KEPT = 4
_SWITCH_SECONDS = 0.0002


class Runner:
    """Makes runs in the sandbox. Use it from one thread. In the mode `cold`, each is a new pytest."""

    def __init__(
        self,
        *,
        sandbox: Literal["auto", "none"] = "auto",
        mode: Mode = DEFAULT_MODE,
        jobs: int | None = None,
        limits: RunLimits = RunLimits(),  # noqa: B008
    ) -> None:
        self.sandbox = select_sandbox(sandbox)
        self.mode, self.limits = mode, limits
        self.jobs = jobs or min(_DEFAULT_JOBS, _cores())
        sweep_scratch()
        self.folder = Path(tempfile.mkdtemp(prefix="xcb-", dir=short_temporary_root())).resolve()
        self._claim = claim_scratch(self.folder)
        self.observer: Callable[[Finished], object] | None = None
        """While there is one, every run is observed, and it is told of each from the lane's thread."""
        self.libraries = Libraries(self.folder / "libraries")
        self._stop = threading.Event()
        self._slots = threading.Semaphore(self.jobs)
        self._lanes: list[Lane] = []
        self._submitted: list[list[Future[Finished]]] = [[] for _ in HASH_SEEDS]
        self._accesses: set[Access] = set()
        self._local = threading.local()
        self._suites: dict[Suite, Prepared] = {}
        # A lane's thread drops the GIL at each system call, and would wait 5 ms to get it back.
        self._switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._lanes_per_seed = -(-self.jobs // len(HASH_SEEDS))
        self._threads = [ThreadPoolExecutor(self._lanes_per_seed, "xcb-lane") for _ in HASH_SEEDS]
        # For the runs that only one lane can make. Each waits there for the lane's lock.
        self._threads.append(ThreadPoolExecutor(self.jobs + 1, "xcb-named-lane"))

    @property
    def confinement(self) -> Confinement:
        return Confinement(self.sandbox.backend, self.sandbox.gaps)

    def confinement_with(self, services: Iterable[Service]) -> Confinement:
        opened = (f"The service {service} was open to the tests." for service in services)
        return Confinement(self.sandbox.backend, (*self.sandbox.gaps, *opened))

    def submit(self, suite: Suite, job: Job) -> Future[Finished]:
        prepared = self._prepare(suite)
        self.libraries.compile_wanted()
        job = replace(job, cold=job.cold or suite.cold or self.mode == "cold")
        if not (job.cold or prepared.bytecode):
            prepared.bytecode = Bytecode(suite)  # Not in a lane: it changes the warning filters.
        observer = self.observer

        def work(lane: Lane) -> Finished:
            finished = lane.run(prepared, replace(job, observe=True) if observer else job)
            if observer:
                observer(finished)
            return finished

        future = self._in_lane(job, work)
        self._submitted[job.seed] = [*self._unfinished(job.seed), future]
        return future

    def cancel(self) -> None:
        """Ends every run that has been submitted. The runner can be used again."""
        running = [future for futures in self._submitted for future in futures if not future.cancel()]
        self._stop.set()
        try:
            wait(running)
        finally:
            self._stop.clear()

    def idlest_seed(self) -> int:
        """For a long run that may have either."""
        return min(range(len(HASH_SEEDS)), key=lambda seed: len(self._unfinished(seed)))

    def _unfinished(self, seed: int) -> list[Future[Finished]]:
        return [future for future in self._submitted[seed] if not future.done()]

    def run(self, suite: Suite, jobs: Iterable[Job]) -> list[RunResult]:
        """Their results, in the same order."""
        pending = [self.submit(suite, job) for job in jobs]
        try:
            return [future.result().result for future in pending]
        finally:
            for future in pending:
                future.cancel()

    def _prepare(self, suite: Suite) -> Prepared:
        if suite not in self._suites:
            prepared = Prepared(suite)
            if (access := prepared.key.access) not in self._accesses:
                for service in access.services:
                    service.require_reachable()
                self._accesses.add(access)
            if len(self._suites) >= _SUITES_KEPT:
                del self._suites[next(iter(self._suites))]
            self._suites[suite] = prepared
        return self._suites[suite]

    def _in_lane(self, job: Job, work: Callable[[Lane], T]) -> Future[T]:
        named = [lane for lane in self._lanes if job.forks_from and lane.has_checkpoint(job.forks_from)]

        def task() -> T:
            try:
                lane = named[0] if named else self._lane(job.seed)
                with lane.lock, self._slots:
                    return work(lane)
            except OSError as error:
                raise codes.RUNNER_FAILED.error(detail=error.strerror or "") from error

        return self._threads[-1 if named and self._lanes_per_seed > 1 else job.seed].submit(task)

    def _lane(self, seed: int) -> Lane:
        if not hasattr(self._local, "lane"):
            self._local.lane = Lane(
                # Some sandboxes show the sizes of outside files, so no lane may guess another's name.
                Path(tempfile.mkdtemp(prefix="", dir=self.folder)),
                seed,
                sandbox=self.sandbox,
                limits=self.limits,
                stop=self._stop,
                libraries=self.libraries,
            )
            self._lanes.append(self._local.lane)
        lane: Lane = self._local.lane
        return lane

    def close(self) -> None:
        """Ends every child, removes the staged copies, and restores the services."""
        self._stop.set()
        for threads in self._threads:
            threads.shutdown(cancel_futures=True)
        for lane in self._lanes:
            lane.close()
        sys.setswitchinterval(self._switch_interval)
        remove(str(self.folder))
        release(self._claim)
        self._claim = None
        restore(self._accesses)
        self._accesses = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
