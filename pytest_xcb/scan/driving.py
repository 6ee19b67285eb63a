"""Keeps several hunts going, so that every lane has work, and lets likely survivors share a run.

A hunt is a generator: it yields each run that it needs and is sent the result.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from pytest_xcb.mutants import Mutant
from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite
from pytest_xcb.source.edits import Edit
from pytest_xcb.verdict.results import RunResult

T = TypeVar("T")
_POOL_SIZE = 64
_MOST_PARKED = 512
Ran = tuple[Job, RunResult]


@dataclass(frozen=True)
class Pooled:
    """Asks for a run that other mutants may share.

    The answer is that run if it passed. Otherwise it is `None`, and the hunt must make its own.
    """

    mutant: Mutant
    in_header: bool
    run: Callable[[list[Edit]], "Hunt[Ran | None]"]
    kind: object
    """Only mutants of one kind share a run."""


Hunt = Generator[tuple[Suite, Job] | Pooled, Any, T]
_Parked = tuple[Hunt[Any], Pooled]


@dataclass(frozen=True)
class _Settled:
    members: list[_Parked]
    passed: Ran | None

    def halves(self) -> list[list[_Parked]]:
        """A pool that failed is halved, until the mutant that matters runs alone."""
        half = len(self.members) // 2
        return [self.members[:half], self.members[half:]] if half and self.passed is None else []

    def answers(self) -> list[tuple[Hunt[Any], object]]:
        return [] if self.halves() else [(hunt, self.passed) for hunt, _ in self.members]


def drive(runner: Runner, hunts: Iterable[Hunt[T]]) -> Iterator[T]:
    """The results as they come. A hunt is drawn only when there is room for it."""
    upcoming = iter(hunts)
    ready: deque[tuple[Hunt[Any], object]] = deque()
    waiting: dict[Future[Finished], Hunt[Any]] = {}
    parked: list[_Parked] = []
    pools: deque[list[_Parked]] = deque()
    try:
        while True:
            if ready:
                hunt, answer = ready.popleft()
                try:
                    request = hunt.send(answer)
                except StopIteration as end:
                    if isinstance(end.value, _Settled):
                        pools += end.value.halves()
                        ready += end.value.answers()
                    else:
                        yield end.value
                else:
                    if isinstance(request, Pooled):
                        parked.append((hunt, request))
                    else:
                        waiting[runner.submit(*request)] = hunt
            elif pools and len(waiting) < runner.jobs:  # A long run waits until it can have an idle lane.
                ready.append((_share(pools.popleft()), None))
            elif (
                not pools
                and len(waiting) < 5 * runner.jobs
                and len(parked) < _MOST_PARKED
                and (new := next(upcoming, None))
            ):
                ready.append((new, None))
            elif parked and not pools and len(waiting) < 2 * runner.jobs:
                pools, parked = deque(_pools(parked)), []
            elif waiting:
                done = wait(waiting, return_when=FIRST_COMPLETED).done
                ready += [(waiting.pop(future), future.result().result) for future in done]
            else:
                return
    finally:
        for future in waiting:
            future.cancel()


def _share(members: list[_Parked]) -> Hunt[_Settled]:
    if len(members) == 1:
        return _Settled(members, None)
    return _Settled(members, (yield from members[0][1].run([request.mutant.edit for _, request in members])))


def _pools(parked: list[_Parked]) -> list[list[_Parked]]:
    """Few, and of even size, since a large one is likelier to fail. The hardest to place go first."""

    def order(member: _Parked) -> tuple[bool, str, int]:
        mutant = member[1].mutant
        return not mutant.function, mutant.edit.path, mutant.edit.start

    pools: list[list[_Parked]] = []
    for member in sorted(parked, key=order):
        roomy = sorted((pool for pool in pools if len(pool) < _POOL_SIZE), key=len)
        if pool := next((p for p in roomy if all(_compatible(member[1], other) for _, other in p)), None):
            pool.append(member)
        else:
            pools.append([member])
    return pools


def _compatible(one: Pooled, other: Pooled) -> bool:
    """A mutant in a function's body could keep another of that function from running, and so hide it."""
    a, b = one.mutant, other.mutant
    overlap = a.edit.start <= b.edit.end and b.edit.start <= a.edit.end
    hiding = a.function and a.function == b.function and not (one.in_header and other.in_header)
    return one.kind == other.kind and not (a.edit.path == b.edit.path and (overlap or hiding))
