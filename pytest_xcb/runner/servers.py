"""A lane's fork servers: which one serves a run, and when another is worth its start."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import get_args
from uuid import uuid4

from pytest_xcb.runner.child.protocol import CheckpointKind, ForkPoint
from pytest_xcb.runner.prepared import Prepared
from pytest_xcb.runner.process import PytestProcess, Ready
from pytest_xcb.runner.suite import Job, Suite
from pytest_xcb.sandbox import backends

_KEPT = 8
"""Servers for each lane."""
_RECENT, _WORTH_A_START = 128, 4
"""A checkpoint costs a few runs, so it is made once this many of the latest runs could have used it."""
_MOST_REFUSALS = 4
"""What stops so many checkpoints of one kind, such as a thread of a conftest, will stop the rest."""


@dataclass(frozen=True)
class Server:
    """A process that forks for each run."""

    process: PytestProcess
    fork_point: ForkPoint
    ready: Ready
    opened: set[str] | None = None
    """The staged files that an observed checkpoint opened before it began to fork."""
    only_finds: bool = False
    """It has collected every file, which a new run of a few tests would not. Its forks decide nothing."""
    passed: set[tuple[str, ...] | None] = field(default_factory=set)
    """The selections of tests that have passed in its forks with no mutant."""
    name: str = field(default_factory=lambda: uuid4().hex)

    @property
    def is_checkpoint(self) -> bool:
        return self.fork_point in get_args(CheckpointKind)


class Servers:
    """Starts servers on demand, and keeps the latest used."""

    def __init__(
        self,
        start: Callable[[Prepared, ForkPoint], Server | None],
        start_checkpoint: Callable[[Prepared, Job], Server | None],
    ) -> None:
        self._start, self._start_checkpoint = start, start_checkpoint
        self._running: dict[Hashable, Server] = {}
        self._refused: set[Hashable] = set()
        self._recent: deque[Hashable] = deque(maxlen=_RECENT)
        self._refusals: Counter[Hashable] = Counter()

    def for_run(self, prepared: Prepared, job: Job) -> Server | None:
        """The server that has got furthest towards this run, if any."""
        if job.forks_from and (named := self.named(job.forks_from)):
            return named
        for first_part in _first_parts(job):
            key = (
                prepared,
                first_part.checkpoint,
                first_part.only,
                first_part.mutated,
                first_part.warm_up,
                job.observe,
            )
            self._recent.append(key)
            # A warm-up costs the one set-up that this run would need anyway.
            is_due = bool(first_part.warm_up) or self._recent.count(key) >= _WORTH_A_START
            kind = prepared, first_part.checkpoint, first_part.mutated
            if self._is_new(key) and is_due and self._refusals[kind] < _MOST_REFUSALS:
                self._keep(key, started := self._start_checkpoint(prepared, first_part))
                self._refusals[kind] += started is None
            if server := self._use(key):
                return server
        points: tuple[ForkPoint, ...] = ("conftests", "start")
        for fork_point in points:
            if self._is_new(early := (prepared.key, fork_point)):
                self._keep(early, self._start(prepared, fork_point))
            # A module that the server has already imported would hide the staged one of the same name.
            if (server := self._use(early)) and server.ready.modules.isdisjoint(prepared.top_modules):
                return server
        return None

    def named(self, name: str) -> Server | None:
        """Any thread may ask."""
        return next((server for server in list(self._running.values()) if server.name == name), None)

    def _is_new(self, key: Hashable) -> bool:
        return key not in self._running and key not in self._refused

    def _use(self, key: Hashable) -> Server | None:
        if key in self._running:
            self._running[key] = self._running.pop(key)
        return self._running.get(key)

    def _keep(self, key: Hashable, server: Server | None) -> None:
        if server is None:
            self._refused.add(key)
            return
        self._running[key] = server
        if len(self._running) > _KEPT:
            self._running.pop(next(iter(self._running))).process.close()

    def forget(self, process: PytestProcess) -> None:
        self._running = {
            key: server for key, server in self._running.items() if server.process is not process
        }

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].process.close()


def can_have_checkpoints(suite: Suite, sandbox: backends.Sandbox) -> bool:
    """Only if a run can change nothing outside its stage, where no fork would make it again or undo it."""
    access = suite.surroundings.access
    is_confined = sandbox.backend in (backends.NAMESPACES, backends.LANDLOCK) and not access.services
    return is_confined and access.own_tests and not (suite.cold or suite.strict)


def _first_parts(job: Job) -> Iterator[Job]:
    """For each checkpoint that could serve the job, latest first, the run that stops there."""
    if not (job.checkpoint and job.only):
        return
    files = tuple({test.partition("::")[0] for test in job.only})
    unchanged = Job(seed=job.seed, limits=job.limits, observe=job.observe)
    collected = replace(unchanged, checkpoint="tests")
    if job.checkpoint == "tests":
        if job.collect_less and job.warm_up:
            yield replace(collected, warm_up=job.warm_up)
        if len(files) == 1:
            yield replace(collected, only=files)
        if job.collect_less:
            yield collected
    if job.mutated:
        unread = replace(unchanged, checkpoint="import", mutated=job.mutated)
        if len(files) == 1:
            yield replace(unread, only=files)
        yield unread
