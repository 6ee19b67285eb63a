"""What the runner is asked to run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pytest_xcb.runner.child.protocol import Measure, Swap, Warmth
from pytest_xcb.verdict.results import RunResult

Mode = Literal["fork", "cold"]
HASH_SEEDS = (1, 84)
"""Chosen so that common small sets, such as {"a", "b"}, come out in different orders."""


@dataclass(frozen=True, eq=False)
class Suite:
    """A tree to stage and the tests to run in it. Paths are POSIX and relative to the tree."""

    files: Mapping[str, bytes]
    tests: tuple[str, ...]
    """pytest's arguments. Empty for what the project's own configuration selects."""
    pythonpath: tuple[str, ...]
    sources: tuple[str, ...]
    """The files that a job may replace. They must be the ones imported, and no test may change them."""
    id_prefix: str = ""
    """Cut from the front of test ids."""
    hidden: tuple[Path, ...] = ()
    untrusted: bool = False
    """A candidate: it may not add plugins or exit, and the project's `-k` and `-m` cannot hide its tests."""
    explain: bool = True
    """Whether assertions are rewritten to show their values."""
    options: tuple[str, ...] = ()
    """More options for pytest, after the project's `addopts`."""


@dataclass(frozen=True)
class RunLimits:
    """The most that one test may take on the correct source."""

    cpu_seconds: float = 20.0
    wall_seconds: float = 30.0
    """Counted only while no process of the run wants a CPU, so that a busy machine cannot trip it."""
    memory_mb: int = 1024


@dataclass(frozen=True)
class TimeLimit:
    cpu_seconds: float
    wall_seconds: float


@dataclass(frozen=True)
class TimeLimits:
    """The time that the collection and each test get in one run."""

    collection: TimeLimit
    default: TimeLimit
    tests: Mapping[str, TimeLimit] = field(default_factory=dict)
    floor: TimeLimit = TimeLimit(0, 0)
    """The part of each of `tests` that does not come from a measurement."""

    def after_overrun(self, test: str) -> "TimeLimits":
        """Once a test that passes on the correct source has hung, the rest keep a fifth of the floor.

        The fault is caught by then, and a loop that hangs one case often hangs dozens.
        """
        if test not in self.tests or not self.floor.cpu_seconds:
            return self
        cpu, wall = 0.8 * self.floor.cpu_seconds, 0.8 * self.floor.wall_seconds
        tests = {
            name: TimeLimit(a.cpu_seconds - cpu, a.wall_seconds - wall) for name, a in self.tests.items()
        }
        return TimeLimits(self.collection, self.default, tests)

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
            collection = max(collection, result.collection_seconds)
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
    allowances: TimeLimits | None = None
    """Without them a run gets the ceiling, and its tests are timed so that later runs can be held closer."""
    reverse: bool = False
    first: tuple[str, ...] = ()
    """Tests to run before the others."""
    only_first: bool = False
    """Run no others, and collect as little else as can be."""
    also_import: tuple[str, ...] = ()
    """With `only_first`: test files that must still import."""
    skip: tuple[str, ...] = ()
    stop_at_failure: bool = False
    keep_properties: bool = False
    measure: Measure | None = None
    warmth: Warmth | None = None
    """What a `warmth` measurement found, for the server to load before it forks."""
    swap: Swap | None = None
    """Start from a process that has already collected the unchanged suite, and change this in it."""
