"""Keeps several trials going, so that every lane has work.

A trial is a generator: it yields each run that it needs, and is sent the result.
"""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from itertools import chain
from typing import Generic, Literal, Protocol, TypeVar

from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite
from pytest_xcb.verdict.results import RunResult

T = TypeVar("T")
Sharing = Literal["never", "if queued", "may wait"]
"""Whether one run, begun after them all, may answer equal requests, and whether it may be held for more."""
_HELD_AT_FIRST, _MOST_HELD = 16, 128
"""Trials that may wait for others to share a run with. Few at first, so that results come early."""


class RunMaker(Protocol):
    """A `Runner`, or a worker that has one."""

    def submit(self, suite: Suite, job: Job) -> Future[Finished]: ...


@dataclass(frozen=True)
class NeededRun:
    """A run that a trial needs."""

    suite: Suite
    job: Job
    sharing: Sharing = "never"
    listener: Callable[[Finished], object] = field(default=lambda finished: None, compare=False)
    """Is given all that is known of the run, before the trial is sent its result."""
    runner: RunMaker | None = None
    """In place of the one that drives the trial."""


Trial = Generator[NeededRun, RunResult, T]
_Asking = list[tuple[NeededRun, Trial[T]]]
"""The trials that wait for one run."""


class _Requests(Generic[T]):
    """The runs that trials wait for. Those that may wait are held back, so that more can join them."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.held: list[_Asking[T]] = []
        self.submitted: dict[Future[Finished], _Asking[T]] = {}

    def add(self, request: NeededRun, trial: Trial[T]) -> None:
        unstarted = chain(self.held, (asking for f, asking in self.submitted.items() if _is_queued(f)))
        equal = (asking for asking in unstarted if asking[0][0] == request)
        if request.sharing != "never" and (asking := next(equal, None)):
            asking.append((request, trial))
        elif request.sharing == "may wait":
            self.held.append([(request, trial)])
        else:
            self._submit([(request, trial)])

    def release_oldest(self) -> None:
        self._submit(self.held.pop(0))

    def _submit(self, asking: _Asking[T]) -> None:
        request = asking[0][0]
        self.submitted[(request.runner or self._runner).submit(request.suite, request.job)] = asking

    def answers(self, seconds: float | None) -> Iterator[tuple[Trial[T], RunResult]]:
        """Waits at most so long for the first."""
        done = wait(self.submitted, seconds, FIRST_COMPLETED).done
        for future in [future for future in self.submitted if future in done]:
            for request, trial in self.submitted.pop(future):
                request.listener(future.result())
                yield trial, future.result().result


def drive(
    runner: Runner, trials: Iterable[Trial[T]], *, ahead: int = 8, seconds: float | None = None
) -> Iterator[T]:
    """The results as they come. A trial is drawn only while fewer than `ahead` runs wait for each lane.

    After `seconds`, the trials that have not ended are given up, and their runs killed.
    """
    end = None if seconds is None else time.monotonic() + seconds
    # A deadline would take from held trials what they have done.
    may_hold, most_held = (_HELD_AT_FIRST, _MOST_HELD) if end is None else (0, 0)
    upcoming, requests = iter(trials), _Requests[T](runner)
    ready: deque[tuple[Trial[T], RunResult | None]] = deque()
    try:
        while True:
            if ready:
                trial, answer = ready.popleft()
                try:
                    request = next(trial) if answer is None else trial.send(answer)
                except StopIteration as ended:
                    may_hold = min(may_hold + 1, most_held)
                    yield ended.value
                    continue
                requests.add(request, trial)
            elif end is not None and time.monotonic() >= end:
                runner.cancel()
                return
            elif sum(map(len, requests.held)) > may_hold:
                requests.release_oldest()
            elif len(requests.submitted) < ahead * runner.jobs and (new := next(upcoming, None)):
                ready.append((new, None))
            elif requests.held and len(requests.submitted) < 2 * runner.jobs:
                requests.release_oldest()
            elif requests.submitted:
                ready += requests.answers(end and end - time.monotonic())
            else:
                return
    finally:
        for future in requests.submitted:
            future.cancel()


def _is_queued(future: Future[Finished]) -> bool:
    return not (future.running() or future.done())
