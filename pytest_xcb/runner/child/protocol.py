"""What the controller tells a child, and how the child answers.

A request never says what a run is for. The child answers with one JSON array a line:

    ["collected", ids, plan, seconds]      plan: indices into ids, in the order they will run
    ["timeout", seconds]                   pytest-timeout's limit for the test now running
    ["result", status, cpu, wall, failure, properties]      for the next test of the plan
    ["ended", ending, culprit, error]      the run cannot be complete
    ["measured", data]
    ["compiled", paths]                    the installed modules that had no bytecode
    ["done"]                               the tests are over, and pytest's session ends
    ["observed", data]                     what the process depended on, just before it ends or is killed

It then exits with pytest's own status if the request has `to_end`, and else with 1 if a test failed.
"""

import json
import os
from collections.abc import Callable
from typing import Any, Literal, NoReturn, TypedDict

CheckpointKind = Literal["tests", "import"]
"""The fork points at which a server may have run the project's code."""
ForkPoint = Literal[CheckpointKind, "conftests", "start", "never"]
"""How far pytest gets before a server forks, furthest first. `never` is one cold process."""

Measure = Literal["coverage", "reach", "output", "reads"]
ABANDONED = 70
NOT_SWAPPED = 71
"""The exit status of a fork that came too late for its mutant, and has run nothing."""
ACCOUNT_SIGNAL = 63
"""On Linux, a real-time signal that asks an observed run to give its account and end."""
encode = json.JSONEncoder(separators=(",", ":")).encode


class Boot(TypedDict):
    """How to start pytest. The same for all the runs of one server."""

    arguments: list[str]
    root: str
    """The project's folder, relative to the working folder."""
    stage: str
    """The folder that holds all that a run may write, relative to the working folder."""
    fork_point: ForkPoint


class RunRequest(TypedDict):
    """One run. `Suite` and `Job` describe the fields; paths are relative to the project's folder."""

    tests: list[str]
    typed: list[str]
    """The user's own options, for code that reads `sys.argv`. A strict run drops unknown ones."""
    sources: dict[str, list[str]]
    """Each source file with the names under which it may be imported."""
    id_prefix: str
    untrusted: bool
    strict: bool
    steady_cases: dict[str, list[str]]
    reverse: bool
    only: list[str] | None
    collect_less: bool
    mutated: str
    warm_up: str | None
    skip: list[str]
    stop_at_failure: bool
    to_end: bool
    timed: bool
    keep_properties: bool
    measure: Measure | None
    secrets: dict[str, bool]
    """The argument of a `Mask`."""
    ignored_modules: list[str]
    personal_variables: list[str]
    observe: bool
    lookups: bool
    libraries: str
    """A folder with the code of installed modules, or empty."""


class Events:
    """The child's end of the results pipe. What is written cannot be taken back."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._descriptor = descriptor
        self._owner = os.getpid()
        # Bound now, because tests patch these names.
        self._write, self._getpid, self.exit = os.write, os.getpid, os._exit
        self.account: Callable[[], object] | None = None
        """Gives the data of `observed`."""

    def redirect(self, other: "Events") -> None:
        """In a checkpoint's fork, which has a pipe of its own."""
        os.close(self._descriptor)
        self._descriptor, self._owner = other._descriptor, other._owner

    def send(self, *event: Any) -> None:
        if self._getpid() != self._owner:
            self.exit(0)  # A process that a test forked has fallen back into pytest's loop.
        data = (encode(event) + "\n").encode()
        while data:
            data = data[self._write(self._descriptor, data) :]

    def send_account(self) -> None:
        if self.account and self._getpid() == self._owner:
            self.send("observed", self.account())

    def end_with_account(self, *_: object) -> NoReturn:
        """The handler of `ACCOUNT_SIGNAL`. No test gets to catch an error of its."""
        try:
            self.send_account()
        finally:
            self.exit(ABANDONED)

    def abandon(self, ending: str, culprit: str = "", error: str = "") -> NoReturn:
        self.send_account()
        self.send("ended", ending, culprit, error)
        self.exit(ABANDONED)
