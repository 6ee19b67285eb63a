"""Spreads a scan's mutants over workers. Every decision stays with the controller, so the report is the same.

All the runs of one mutant go to one worker: a test that fails there for another reason fails without it too.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.exercise import WORKER_MISMATCH
from pytest_xcb.engine.baseline import statuses
from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.scheduler import NeededRun, Trial, drive
from pytest_xcb.reporting.wording import some
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, RunLimits, TimeLimits
from pytest_xcb.scan.selection import checkout_of
from pytest_xcb.scan.subject import Subject
from pytest_xcb.scan.worker import LOST, Worker
from pytest_xcb.scan.worker_messages import Checkout, Join
from pytest_xcb.verdict.facts import Confinement

T = TypeVar("T")
_MOST_AHEAD = 4
"""A mutant stays with its worker, so a slow one must not be given many."""


class Workers:
    """A scan's workers. With none, or none left, the controller's own runner makes the runs."""

    def __init__(self, say: Callable[[str], None] = lambda text: None) -> None:
        self.all: list[Worker] = []
        self._say = say
        self._working: list[Worker] = []
        self._baseline_limits: TimeLimits | None = None
        self._limits: dict[Worker, TimeLimits] = {}
        """What stands for the baseline's on another machine, which may be slower."""

    @property
    def are_local(self) -> bool:
        return all(worker.is_local for worker in self.all)

    def begin(self, subject: Subject, places: Iterable[Path]) -> None:
        """They read their copies of the project while the controller runs the baseline."""
        checkout = None if self.are_local else Checkout(checkout_of(subject), frozenset(subject.files))
        named = tuple(os.path.relpath(place, subject.root) for place in places)
        for worker in self.all:
            order = Join(subject.tests, subject.invocation, named, None if worker.is_local else checkout)
            worker.join(order, {} if worker.is_local else subject.files)
        self._working = list(self.all)

    def admit(self, clean: CleanRuns, limits: RunLimits) -> None:
        """Waits for them. One that is not local must first pass the suite as the controller did."""
        for worker in self._working:
            worker.await_joining()
            if worker.problem and worker.problem.code == WORKER_MISMATCH.name:
                raise XcbError(worker.problem)
        job, expected = Job(skip=tuple(clean.unsound), to_end=True), statuses(clean.timed)
        checks = {worker: worker.submit(clean.suite, job) for worker in self._alive() if not worker.is_local}
        self._baseline_limits = clean.limits
        for worker, check in checks.items():
            found = statuses(run := check.result().result)
            differing = {test or "the session" for test, _ in found.items() ^ expected.items()}
            if (differing := differing - clean.unsound.keys()) and not worker.is_lost:
                self._say(f"{worker.name} is left out. It ends these otherwise: {some(sorted(differing))}")
                self._working.remove(worker)
            self._limits[worker] = TimeLimits.calibrated(limits, [run])

    def drive(
        self, runner: Runner, trials: Iterable[Trial[T]], *, ahead: int, seconds: float | None
    ) -> Iterator[T]:
        """As the scheduler's `drive`."""
        if workers := len(self._alive()):
            ahead = -(-min(ahead, _MOST_AHEAD) * workers // runner.jobs)
            trials = map(self._on_one_worker, trials)
        try:
            yield from drive(runner, trials, ahead=ahead, seconds=seconds)
        finally:
            for worker in self._working:
                worker.cancel()

    def confinement_with(self, own: Confinement) -> Confinement:
        gaps = (gap for worker in self.all if worker.confinement for gap in worker.confinement.gaps)
        return Confinement(own.backend, tuple(dict.fromkeys([*own.gaps, *gaps])))

    def _alive(self) -> list[Worker]:
        for worker in [worker for worker in self._working if worker.is_lost]:
            self._working.remove(worker)
            why = f" ({worker.problem.code})" if worker.problem else ""
            fate = "was lost" if worker.confinement else "could not start"
            self._say(f"{worker.name} {fate}{why}, so its mutants run elsewhere")
        return self._working

    def _on_one_worker(self, trial: Trial[T]) -> Trial[T]:
        """If that one is lost, the run in hand is made again on the next."""
        worker = None
        try:
            request = next(trial)
            while True:
                if worker is None or worker.is_lost:
                    worker = min(self._alive(), key=lambda worker: (worker.load, worker.runs), default=None)
                result = yield self._sent_to(worker, request) if worker else request
                if result is not LOST.result:
                    request = trial.send(result)
        except StopIteration as end:
            value: T = end.value
            return value

    def _sent_to(self, worker: Worker, request: NeededRun) -> NeededRun:
        job = request.job
        if worker in self._limits and job.limits is self._baseline_limits:
            job = replace(job, limits=self._limits[worker])
        return replace(
            request, job=job, runner=worker, listener=lambda done: done is LOST or request.listener(done)
        )
