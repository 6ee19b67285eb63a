"""What the runner is asked to run."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pytest_xcb.project.invocation import Invocation
from pytest_xcb.project.secret_values import Secret
from pytest_xcb.project.surroundings import Surroundings
from pytest_xcb.runner.child.protocol import CheckpointKind, Measure
from pytest_xcb.verdict.results import RunResult

Mode = Literal["fork", "cold"]
DEFAULT_MODE: Mode = "cold" if sys.platform == "darwin" else "fork"
"""The system libraries of macOS can crash in a process that was forked and did not exec."""
HASH_SEEDS = (1, 84)
"""Chosen so that common small sets, such as {"a", "b"}, come out in different orders."""


@dataclass(frozen=True, eq=False)
class Suite:
    """A tree to stage and the tests to run in it. Paths are POSIX and relative to the project's folder."""

    files: Mapping[str, bytes]
    """Those above the project begin with `../`."""
    tests: tuple[str, ...]
    """pytest's arguments. Empty for what the project's own configuration selects."""
    pythonpath: tuple[str, ...]
    sources: tuple[str, ...]
    """The files that a job may replace. They must be the ones imported, and no test may change them."""
    id_prefix: str = ""
    """Cut from the front of test ids."""
    hidden: tuple[Path, ...] = ()
    untrusted: bool = False
    """A candidate: it may not add plugins or exit, and no option of the project's can hide its tests."""
    strict: bool = False
    """A contract's: only `tests` run, and the plugins that repeat or time tests are off."""
    invocation: Invocation = Invocation()  # noqa: RUF009
    surroundings: Surroundings = Surroundings()  # noqa: RUF009
    only_pythonpath: bool = False
    """The project's folder is importable only as `invocation.started_as` makes it."""
    may_be_empty: bool = False
    """A scan goes on where there is no test to run, and every mutant survives."""
    secrets: tuple[Secret, ...] = field(default=(), repr=False)
    """Those that its tests can read. They are masked in all that a run reports."""
    ignored_modules: tuple[str, ...] = ()
    """The credentials that these compute as they are imported are masked too."""
    cold: bool = False
    """Every run is a new process, because the tests behave differently in a fork."""
    steady_cases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a function with ids that change from run to run, those that do not. The others are numbered."""


@dataclass(frozen=True)
class RunLimits:
    """The most that one test may take on the correct source."""

    cpu_seconds: float = 20.0
    wall_seconds: float = 30.0
    """Counted only while no process of the run wants a CPU, so that a busy machine cannot trip it."""
    memory_mb: int = 1024


@dataclass(frozen=True)
class TimeLimit:
    """The CPU time that one step of a run may use, and how long it may wait."""

    cpu_seconds: float
    wall_seconds: float

    def at_least(self, other: "TimeLimit") -> "TimeLimit":
        return TimeLimit(max(self.cpu_seconds, other.cpu_seconds), max(self.wall_seconds, other.wall_seconds))


@dataclass(frozen=True)
class TimeLimits:
    """The time that each test gets in one run. `collection` is also for the end of the session."""

    collection: TimeLimit
    default: TimeLimit
    tests: Mapping[str, TimeLimit] = field(default_factory=dict)
    floor: TimeLimit = TimeLimit(0, 0)
    """The part of each of `tests` that does not come from a measurement."""

    def after_overrun(self, test: str) -> "TimeLimits":
        """Once a test that passes on the correct source has hung, the rest keep a fifth of the floor.

        A loop that hangs one case often hangs dozens.
        """
        if test not in self.tests or not self.floor.cpu_seconds:
            return self
        cpu, wall = 0.8 * self.floor.cpu_seconds, 0.8 * self.floor.wall_seconds
        tests = {
            name: TimeLimit(a.cpu_seconds - cpu, a.wall_seconds - wall) for name, a in self.tests.items()
        }
        return TimeLimits(self.collection, self.default, tests)

    def at_least(self, other: "TimeLimits") -> "TimeLimits":
        tests = {test: limit.at_least(other.default) for test, limit in self.tests.items()}
        return TimeLimits(self.collection, self.default.at_least(other.default), tests)

    @classmethod
    def ceiling(cls, limits: RunLimits, factor: float = 1.0) -> "TimeLimits":
        test = TimeLimit(limits.cpu_seconds * factor, limits.wall_seconds * factor)
        return cls(TimeLimit(max(3 * test.cpu_seconds, 10), max(test.wall_seconds, 10)), test)

    @classmethod
    def calibrated(cls, limits: RunLimits, clean: Iterable[RunResult]) -> "TimeLimits":
        """A floor, ten times the test's own time, and three times the slowest test's.

        The last covers shared fixtures and lazy imports, whose cost falls on whichever test runs first.
        """
        cpu: dict[str, float] = {}
        wall: dict[str, float] = {}
        collection = 0.0
        for result in clean:
            collection = max(collection, result.collection_seconds, result.closing_seconds)
            for test, case in result.tests.items():
                if case.status != "failed":
                    cpu[test] = max(cpu.get(test, 0.0), case.cpu_seconds)
                    wall[test] = max(wall.get(test, 0.0), case.wall_seconds)
        floor = TimeLimit(min(1.0, limits.cpu_seconds), min(5.0, limits.wall_seconds))
        cpu_base = floor.cpu_seconds + 3 * max(cpu.values(), default=0.0)
        wall_base = floor.wall_seconds + 3 * max(wall.values(), default=0.0)
        return cls(
            TimeLimit(2 + 10 * collection, 5 + 10 * collection),
            TimeLimit(cpu_base, wall_base),
            {test: TimeLimit(cpu_base + 10 * cpu[test], wall_base + 10 * wall[test]) for test in cpu},
            floor,
        )


@dataclass(frozen=True)
class Job:
    """One run. With the defaults: every test, in order, on the suite's own files."""

    overlay: Mapping[str, bytes] = field(default_factory=dict)
    """Sources to replace."""
    seed: int = 0
    """An index into `HASH_SEEDS`."""
    limits: TimeLimits | None = None
    """Without them a run gets the full limit, and its tests are timed to calibrate later runs."""
    patient: bool = False
    """Until a test that `limits` knows has overrun, none gets less than the full limit."""
    reverse: bool = False
    only: tuple[str, ...] | None = None
    """These tests, in this order. Other files are not collected."""
    collect_less: bool = False
    """With `only`: nor are the other tests of the same files, which plain pytest would collect.

    Such a run only finds candidates, so it may also fork from a checkpoint that has collected other files.
    """
    checkpoint: CheckpointKind | None = None
    """With `only`: the latest point from which it may be a fork of a run on the unchanged source."""
    mutated: str = ""
    """With `checkpoint`: the one source that may be in `overlay`."""
    warm_up: str | None = None
    """With `collect_less`: the checkpoint may have run this test, and kept the session's fixtures."""
    forks_from: str = ""
    """The name of the checkpoint to fork from, if it is still there."""
    skip: tuple[str, ...] = ()
    stop_at_failure: bool = False
    to_end: bool = False
    """If no test fails, pytest's exit status counts, and Python ends as it does under plain pytest."""
    cold: bool = False
    keep_properties: bool = False
    measure: Measure | None = None
    observe: bool = False
    """Find out what the run depends on."""
    lookups: bool = False
    """Of a cold run: find out what it looked for that the sandbox hides."""
