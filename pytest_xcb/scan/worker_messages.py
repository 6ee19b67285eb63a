"""What a scan's controller and its workers say to each other. They need share no file system."""

from collections.abc import Callable
from typing import Any, Protocol

import msgspec

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.project.invocation import Invocation
from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.suite import Job
from pytest_xcb.verdict.facts import Confinement


class Channel(Protocol):
    """One end of an execnet channel."""

    def send(self, item: bytes) -> None: ...

    def setcallback(self, callback: Callable[[Any], object], endmarker: object) -> None: ...

    def close(self) -> None: ...


class Checkout(msgspec.Struct):
    """The controller's copy of the project, for a remote worker to compare with its own."""

    digests: dict[str, bytes]
    """The SHA-256 of each file that the two must have alike."""
    paths: frozenset[str]
    """Every file. Beside these, the worker's runs get no code or tracked file."""


class Join(msgspec.Struct, tag=True):
    """The first order: read your own copy of the project."""

    tests: tuple[str, ...]
    invocation: Invocation
    places: tuple[str, ...]
    """The sources that the command names, relative to the project."""
    checkout: Checkout | None
    """`None` for a local worker, which is sent every file and uses none of its own."""


class AddSuite(msgspec.Struct, tag=True):
    """A suite, as it differs from the project. Suites are numbered in the order sent."""

    changed: dict[str, bytes]
    removed: list[str]
    tests: tuple[str, ...]
    invocation: Invocation
    sources: tuple[str, ...]
    pythonpath: tuple[str, ...]
    cold: bool
    steady_cases: dict[str, tuple[str, ...]]


class Run(msgspec.Struct, tag=True):
    """A run to make."""

    number: int
    suite: int
    job: Job
    same_limits: bool
    """Those of the last run, in place of the job's. They name every test, so they are long."""


class Cancel(msgspec.Struct, tag=True):
    """End every run, and say nothing of them."""


class Joined(msgspec.Struct, tag=True):
    """The worker has the project and a sandbox."""

    confinement: Confinement


class Ran(msgspec.Struct, tag=True):
    """The answer to a `Run`."""

    number: int
    finished: Finished


class Failed(msgspec.Struct, tag=True):
    """Why the worker cannot go on."""

    problem: Diagnostic


Order = Join | AddSuite | Run | Cancel
Answer = Joined | Ran | Failed
