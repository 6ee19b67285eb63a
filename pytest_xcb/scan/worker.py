"""The controller's hold on one of a scan's workers."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import count

import msgspec

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.suite import Job, Suite, TimeLimits
from pytest_xcb.scan import worker_messages as messages
from pytest_xcb.verdict.facts import Confinement
from pytest_xcb.verdict.results import RunResult

LOST = Finished(RunResult("crashed"), "never")
"""The answer to every run that a worker had not finished when it was lost."""
_SENT_AHEAD = 2
"""So that a worker never waits for the network. The others stay here, where equal ones can be joined."""
_POLL_SECONDS = 0.1
_decode = msgspec.msgpack.Decoder(messages.Answer).decode


class Worker:
    """Takes runs as a `Runner` does, and has another process make them.

    One that `is_local` has the controller's machine, folder, Python and variables.
    """

    def __init__(
        self, name: str, channel: messages.Channel, has_ended: Callable[[], bool], *, is_local: bool
    ) -> None:
        self.name, self.is_local = name, is_local
        self.is_lost, self.runs = False, 0
        self.problem: Diagnostic | None = None
        self.confinement: Confinement | None = None
        self._channel, self._has_ended = channel, has_ended
        self._own_files: Mapping[str, bytes] = {}
        self._suites: dict[Suite, int] = {}
        self._last_limits: TimeLimits | None = None
        self._queued: deque[tuple[Future[Finished], Suite, Job]] = deque()
        self._sent: dict[int, Future[Finished]] = {}
        self._numbers = count()
        self._lock, self._answered = threading.RLock(), threading.Event()
        # A thread that receives must never wait to send, or both ends could wait for each other.
        self._sender = ThreadPoolExecutor(1, "xcb-worker")
        channel.setcallback(self._receive, endmarker=None)

    @property
    def load(self) -> int:
        return len(self._queued) + len(self._sent)

    def join(self, order: messages.Join, own_files: Mapping[str, bytes]) -> None:
        """The worker has its own version of `own_files`, so these are never sent."""
        self._own_files = own_files
        self._send(order)

    def await_joining(self) -> None:
        while not self._answered.wait(_POLL_SECONDS):
            if self._has_ended():  # Before it took up the channel.
                self.close()

    def submit(self, suite: Suite, job: Job) -> Future[Finished]:
        future: Future[Finished] = Future()
        with self._lock:
            self._queued.append((future, suite, job))
            self._send_queued()
        return future

    def cancel(self) -> None:
        """Ends every run that has been submitted."""
        with self._lock:
            self._queued.clear()
            if self._sent:
                self._sent.clear()
                self._send(messages.Cancel())

    def close(self) -> None:
        self._lose()
        with suppress(OSError):
            self._channel.close()
        self._sender.shutdown(wait=False, cancel_futures=True)

    def _send_queued(self) -> None:
        while self._queued and (self.is_lost or len(self._sent) < _SENT_AHEAD):
            future, suite, job = self._queued.popleft()
            if not future.set_running_or_notify_cancel():
                continue
            if self.is_lost:
                future.set_result(LOST)
                continue
            same_limits, self._last_limits = job.limits is self._last_limits, job.limits
            self._sent[number := next(self._numbers)] = future
            job = replace(job, limits=None) if same_limits else job
            self._send(messages.Run(number, self._number_of(suite), job, same_limits))

    def _number_of(self, suite: Suite) -> int:
        if suite not in self._suites:
            self._suites[suite] = len(self._suites)
            order = messages.AddSuite(
                changed={
                    path: data for path, data in suite.files.items() if self._own_files.get(path) != data
                },
                removed=[path for path in self._own_files if path not in suite.files],
                tests=suite.tests,
                invocation=suite.invocation,
                sources=suite.sources,
                pythonpath=suite.pythonpath,
                cold=suite.cold,
                steady_cases=dict(suite.steady_cases),
            )
            self._send(order)
        return self._suites[suite]

    def _send(self, order: messages.Order) -> None:
        def send() -> None:
            try:
                self._channel.send(msgspec.msgpack.encode(order))
            except (OSError, UnicodeEncodeError):  # It has gone, or a file's name is not text.
                self._lose()

        if not self.is_lost:
            self._sender.submit(send)

    def _receive(self, data: bytes | None) -> None:
        try:
            answer = _decode(data or b"")
        except msgspec.DecodeError:  # The channel's end, or another version's message.
            self._lose()
            return
        with self._lock:
            if isinstance(answer, messages.Failed):
                self.problem = answer.problem
                self._lose()
            elif isinstance(answer, messages.Joined):
                self.confinement = answer.confinement
                self._answered.set()
            elif future := self._sent.pop(answer.number, None):
                self.runs += 1
                self._send_queued()
                future.set_result(answer.finished)

    def _lose(self) -> None:
        with self._lock:
            self.is_lost = True
            while self._sent:
                self._sent.popitem()[1].set_result(LOST)
            self._send_queued()
        self._answered.set()
