"""Keeps several trials going, so that every lane has work.

A trial is a generator: it yields each run that it needs, and is sent the result.
"""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite
from pytest_xcb.verdict.results import RunResult

T = TypeVar("T")


class RunMaker(Protocol):
    """A `Runner`, or a worker that has one."""

    def submit(self, suite: Suite, job: Job) -> Future[Finished]: ...


@dataclass(frozen=True)
class NeededRun:
    """A run that a trial needs."""

    suite: Suite
    job: Job
    shared: bool = False
    """An equal request that has not yet started answers this one too."""
    listener: Callable[[Finished], object] = field(default=lambda finished: None, compare=False)
    """Is given all that is known of the run, before the trial is sent its result."""
    runner: RunMaker | None = None
    """In place of the one that drives the trial."""


Trial = Generator[NeededRun, RunResult, T]


def drive(
    runner: Runner, trials: Iterable[Trial[T]], *, ahead: int = 8, seconds: float | None = None
) -> Iterator[T]:
    """The results as they come. A trial is drawn only while fewer than `ahead` runs wait for each lane.

    After `seconds`, the trials that have not ended are given up, and their runs killed.
    """
    end = None if seconds is None else time.monotonic() + seconds
    upcoming = iter(trials)
    ready: deque[tuple[Trial[T], RunResult | None]] = deque()
    waiting: dict[Future[Finished], list[tuple[NeededRun, Trial[T]]]] = {}
    try:
        while True:
            if ready:
                trial, answer = ready.popleft()
                try:
                    request = next(trial) if answer is None else trial.send(answer)
                except StopIteration as ended:
                    yield ended.value
                    continue
                unstarted = (f for f, asked in waiting.items() if asked[0][0] == request and _is_queued(f))
                future = (request.shared and next(unstarted, None)) or (request.runner or runner).submit(
                    request.suite, request.job
                )
                waiting.setdefault(future, []).append((request, trial))
            elif end is not None and time.monotonic() >= end:
                runner.cancel()
                return
            elif len(waiting) < ahead * runner.jobs and (new := next(upcoming, None)):
                ready.append((new, None))
            elif waiting:
                done = wait(waiting, end and end - time.monotonic(), FIRST_COMPLETED).done
                for future in [future for future in waiting if future in done]:
                    for request, trial in waiting.pop(future):
                        request.listener(future.result())
                        ready.append((trial, future.result().result))
            else:
                return
    finally:
        for future in waiting:
            future.cancel()


def _is_queued(future: Future[Finished]) -> bool:
    return not (future.running() or future.done())
