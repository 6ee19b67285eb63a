"""Carries facts from xdist workers to the controller, which alone writes. They share no file system.

Each call waits for its answer, so a launch is on the controller's disk before the invocation is spent.
"""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import msgspec
import pytest

from pytest_xcb import __version__
from pytest_xcb.contracts.lock import lock_path
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics.exercise import WORKER_MISMATCH
from pytest_xcb.plugin.planning import RunPlan, local_paths
from pytest_xcb.plugin.run_context import LedgerClient, RunContext
from pytest_xcb.receipts import AnyFact
from pytest_xcb.verdict.facts import Attempt

_Answer = tuple[int, bool, bytes]
"""The call's number, whether it succeeded, and its result or diagnostic as JSON."""


def serve_worker(node: Any, context: RunContext, on_admit: Callable[[str], None]) -> Callable[[], None]:
    """Returns the way to hang up, which interrupts the worker."""
    channel = node.gateway.newchannel()
    node.workerinput.update(
        xcb_version=__version__,
        xcb_locks=_locks(context.project, context.plan.contracts),
        xcb_plan=msgspec.json.encode(context.plan),
        xcb_channel=channel,
    )

    def perform(ledger: LedgerClient, name: str, attempt: str, argument: Any) -> object:
        if name == "kept":
            return ledger.kept(attempt)
        if name == "admit":
            if (refusal := ledger.admit(attempt, argument)) is None:
                on_admit(attempt)
            return refusal
        ledger.record(msgspec.json.decode(argument, type=AnyFact), attempt)
        return None

    def handle(call: tuple[int, str, str, Any]) -> None:
        try:
            answer = (call[0], True, msgspec.json.encode(perform(context.ledger, *call[1:])))
        except XcbError as error:
            answer = (call[0], False, msgspec.json.encode(error.diagnostic))
        with suppress(OSError):
            channel.send(answer)

    def hang_up() -> None:
        with suppress(OSError):
            channel.close()

    channel.setcallback(handle)
    return hang_up


def join_controller(config: pytest.Config, project: Path) -> RunContext:
    received = vars(config)["workerinput"]
    if received.get("xcb_version") != __version__:
        raise WORKER_MISMATCH.error(detail=f"The worker has pytest-xcb {__version__}.")
    plan = msgspec.json.decode(received["xcb_plan"], type=RunPlan)
    locks = _locks(project, plan.contracts)
    if differing := [path for path, digest in received["xcb_locks"].items() if locks[path] != digest]:
        raise WORKER_MISMATCH.error(*differing)
    if plan.setup.endpoint:
        from pytest_xcb.accounts.login_status import join_command

        join_command(plan.run_id)
    setup = msgspec.structs.replace(plan.setup, **local_paths(config))
    ledger = RemoteLedger(received["xcb_channel"], on_hang_up=lambda: context.interrupt())
    context = RunContext(config, project, msgspec.structs.replace(plan, setup=setup), ledger)
    ledger.listen()
    return context


def _locks(project: Path, contracts: Iterable[str]) -> dict[str, str]:
    def digest(path: Path) -> str:
        return hashlib.sha256(path.read_bytes().replace(b"\r", b"")).hexdigest() if path.is_file() else ""

    return {path: digest(project / path) for path in map(lock_path, contracts)}


class RemoteLedger:
    """An xdist worker's `LedgerClient`, which passes each call to the controller."""

    def __init__(self, channel: Any, on_hang_up: Callable[[], None]) -> None:
        self._channel, self._on_hang_up = channel, on_hang_up
        self._answers: SimpleQueue[_Answer | None] = SimpleQueue()
        self._calls = 0

    def listen(self) -> None:
        self._channel.setcallback(self._receive, endmarker=None)

    def record(self, fact: AnyFact, attempt: str = "") -> None:
        self._call("record", attempt, msgspec.json.encode(fact))

    def admit(self, attempt: str, most_invocations: int) -> Diagnostic | None:
        return msgspec.json.decode(self._call("admit", attempt, most_invocations), type=Diagnostic | None)

    def kept(self, attempt: str) -> Attempt | None:
        return msgspec.json.decode(self._call("kept", attempt, None), type=Attempt | None)

    def _receive(self, answer: _Answer | None) -> None:
        self._answers.put(answer)
        if answer is None:
            self._on_hang_up()

    def _call(self, name: str, attempt: str, argument: object) -> bytes:
        self._calls += 1
        with suppress(OSError):
            self._channel.send((self._calls, name, attempt, argument))
            while answer := self._answers.get():
                number, succeeded, data = answer
                if number < self._calls:  # An interrupted call left it behind.
                    continue
                if succeeded:
                    return data
                raise XcbError(msgspec.json.decode(data, type=Diagnostic))
        self._answers.put(None)
        raise KeyboardInterrupt  # The controller has gone; nothing more may be spent.
