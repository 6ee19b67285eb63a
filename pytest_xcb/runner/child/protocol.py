"""What the controller tells a child, and how the child answers.

An order never says what a run is for. The child answers with one JSON array a line:

    ["collected", ids, plan, seconds]      plan: indices into ids, in the order they will run
    ["result", status, cpu, wall, failure, properties]      for the next test of the plan
    ["ended", ending, culprit, error]      the run cannot be complete
    ["measured", data]
    ["done"]                               then it exits, with 1 if a test failed and 0 if not
"""

import json
import os
from typing import Any, Literal, NoReturn, TypedDict

ForkPoint = Literal["collected", "collection", "conftests", "start", "never"]
"""How far pytest gets before a server forks, furthest first. `never` is one cold process."""

Measure = Literal["coverage", "reach", "warmth"]
ABANDONED = 70
encode = json.JSONEncoder(separators=(",", ":")).encode


class Swap(TypedDict):
    path: str
    """The changed source; empty to change nothing."""
    chain: list[int]
    """Indices into `co_consts`, from the module's code down to the one function that differs."""
    code: bytes
    """That function's new code, marshalled."""


class Warmth(TypedDict):
    modules: list[str]
    patterns: list[tuple[str, int]]


class Boot(TypedDict):
    """How to configure pytest. The same for all the runs of one server."""

    arguments: list[str]
    plugins: list[tuple[str, str]]
    fork_point: ForkPoint


class RunRequest(TypedDict):
    tests: list[str]
    sources: dict[str, list[str]]
    """Each source file with the names under which it may be imported."""
    has_conftest: bool
    id_prefix: str
    untrusted: bool
    reverse: bool
    first: list[str]
    only_first: bool
    also_import: list[str]
    skip: list[str]
    stop_at_failure: bool
    timed: bool
    keep_properties: bool
    measure: Measure | None
    swap: Swap | None


class Events:
    """The child's end of the results pipe. What is written cannot be taken back."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._descriptor = descriptor
        self._owner = os.getpid()
        # Bound now, because tests patch these names.
        self._write, self._getpid, self._exit = os.write, os.getpid, os._exit

    def send(self, *event: Any) -> None:
        self.send_line(encode(event))

    def send_line(self, line: str) -> None:
        if self._getpid() != self._owner:
            self._exit(0)  # A process that a test forked has fallen back into pytest's loop.
        data = (line + "\n").encode()
        while data:
            data = data[self._write(self._descriptor, data) :]

    def abandon(self, ending: str, culprit: str = "", error: str = "") -> NoReturn:
        self.send("ended", ending, culprit, error)
        self._exit(ABANDONED)

    def finish(self, failed: bool) -> NoReturn:
        self.send("done")
        self._exit(int(failed))
