"""A scan's worker: makes the runs that the controller asks for, on its own copy of the project."""

import hashlib
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

import msgspec

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.exercise import WORKER_MISMATCH
from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.process import Stopped
from pytest_xcb.runner.suite import Suite
from pytest_xcb.scan import worker_messages as messages
from pytest_xcb.scan.selection import checkout_of
from pytest_xcb.scan.subject import Subject


def serve(channel: messages.Channel, start: Callable[[messages.Join], tuple[Subject, Runner]]) -> None:
    """Returns when the controller hangs up, or once it has been told why this worker cannot go on."""
    received: SimpleQueue[bytes | None] = SimpleQueue()
    channel.setcallback(received.put, endmarker=None)
    orders = map(msgspec.msgpack.Decoder(messages.Order).decode, iter(received.get, None))
    suites: list[Suite] = []
    limits = None
    try:
        if not isinstance(join := next(orders, None), messages.Join):
            return
        subject, runner = start(join)
        subject = subject.with_files(_own_files(subject, join.checkout))
        _send(channel, messages.Joined(runner.confinement))
        for order in orders:
            if isinstance(order, messages.AddSuite):
                suites.append(_suite(subject, order))
            elif isinstance(order, messages.Run):
                limits = limits if order.same_limits else order.job.limits
                future = runner.submit(suites[order.suite], replace(order.job, limits=limits))
                future.add_done_callback(partial(_answer, channel, order.number))
            else:
                runner.cancel()
    except XcbError as error:
        _send(channel, messages.Failed(error.diagnostic))
    finally:
        _hang_up(channel)


def _own_files(subject: Subject, checkout: messages.Checkout | None) -> dict[str, bytes]:
    """Those that may join the files that are sent. A stray one, such as a conftest, could alter a verdict."""
    if checkout is None:
        return {}
    files = subject.files
    differing = [
        path
        for path, digest in checkout.digests.items()
        if path not in files or hashlib.sha256(files[path]).digest() != digest
    ]
    if differing:
        raise WORKER_MISMATCH.error(*differing)
    strays = checkout_of(subject).keys() - checkout.paths
    return {path: data for path, data in files.items() if path not in strays}


def _suite(subject: Subject, order: messages.AddSuite) -> Suite:
    removed = set(order.removed)
    files = {path: data for path, data in subject.files.items() if path not in removed} | order.changed
    subject = replace(subject.with_files(files), tests=order.tests, invocation=order.invocation)
    suite = subject.suite(order.sources)
    return replace(suite, pythonpath=order.pythonpath, cold=order.cold, steady_cases=order.steady_cases)


def _answer(channel: messages.Channel, number: int, future: Future[Finished]) -> None:
    if future.cancelled() or isinstance(error := future.exception(), Stopped):
        return
    try:
        failed = messages.Failed(error.diagnostic) if isinstance(error, XcbError) else None
        _send(channel, failed or messages.Ran(number, future.result()))
    except BaseException:
        _hang_up(channel)  # Or the controller would wait for ever.
        raise


def _send(channel: messages.Channel, answer: messages.Answer) -> None:
    with suppress(OSError):  # The controller has gone.
        channel.send(msgspec.msgpack.encode(answer))


def _hang_up(channel: messages.Channel) -> None:
    with suppress(OSError):
        channel.close()
