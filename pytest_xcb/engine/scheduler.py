"""Keeps several trials going, so that every lane has work.

A trial is a generator: it yields each run that it needs, and is sent the result.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import TypeVar

from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite
from pytest_xcb.verdict.results import RunResult

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """A run that a trial needs."""

    suite: Suite
    job: Job
    shared: bool = False
    """An equal request that has not yet started answers this one too."""


Trial = Generator[Request, RunResult, T]


def drive(runner: Runner, trials: Iterable[Trial[T]], *, ahead: int = 8) -> Iterator[T]:
    """The results as they come. A trial is drawn only while fewer than `ahead` runs wait for each lane."""
    upcoming = iter(trials)
    ready: deque[tuple[Trial[T], RunResult | None]] = deque()
    waiting: dict[Future[Finished], tuple[Request, list[Trial[T]]]] = {}
    try:
        while True:
            if ready:
                trial, answer = ready.popleft()
                try:
                    request = next(trial) if answer is None else trial.send(answer)
                except StopIteration as end:
                    yield end.value
                    continue
                unstarted = (f for f, (other, _) in waiting.items() if other == request and _is_queued(f))
                future = (request.shared and next(unstarted, None)) or runner.submit(
                    request.suite, request.job
                )
                waiting.setdefault(future, (request, []))[1].append(trial)
            elif len(waiting) < ahead * runner.jobs and (new := next(upcoming, None)):
                ready.append((new, None))
            elif waiting:
                done = wait(waiting, return_when=FIRST_COMPLETED).done
                for future in [future for future in waiting if future in done]:
                    ready += ((trial, future.result().result) for trial in waiting.pop(future)[1])
            else:
                return
    finally:
        for future in waiting:
            future.cancel()


def _is_queued(future: Future[Finished]) -> bool:
    return not (future.running() or future.done())
