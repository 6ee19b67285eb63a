"""Lets one run at a time use a service, and restores the service before each."""

import fcntl
import hashlib
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.projects import RESET_FAILED
from pytest_xcb.project.surroundings import Access
from pytest_xcb.runner.process import Stopped
from pytest_xcb.sandbox.launcher import run_trusted

_RESET_SECONDS = 300
_RETRY_SECONDS = 0.02
_among_threads = threading.Lock()


@contextmanager
def turn(access: Access, stop: threading.Event) -> Iterator[None]:
    """Waits for the runs of other processes too, such as the workers of pytest-xdist."""
    # By port alone, because one host has many names.
    shared = {str(service.port or os.path.realpath(service.host)) for service in access.services}
    if not (shared or access.reset):
        yield
        return
    with _among_threads, ExitStack() as held:
        for name in sorted(shared) or [str(access.root)]:
            held.enter_context(_locked(name, stop))
        if access.reset:
            _reset(access)
        yield


def restore(accesses: Iterable[Access]) -> None:
    """After the last run, which may have been killed before it could clean up. No verdict rests on this."""
    for access in {access.reset: access for access in accesses if access.reset}.values():
        with suppress(XcbError, OSError), turn(access, threading.Event()):
            pass


@contextmanager
def _locked(name: str, stop: threading.Event) -> Iterator[None]:
    digest = hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
    path = os.path.join(tempfile.gettempdir(), f"xcb-service-{os.geteuid()}-{digest}.lock")
    with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "rb") as file:
        while not stop.is_set():
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                stop.wait(_RETRY_SECONDS)
            else:
                yield
                return
        raise Stopped


def _reset(access: Access) -> None:
    assert access.root is not None
    # A server that the command restarts would hold our pipes open.
    argv = ["/bin/sh", "-e", "-c", f"exec >/dev/null 2>&1\n{access.reset}"]
    variables = os.environ | dict(access.variables)
    done = run_trusted(argv, env=variables, cwd=access.root, input=b"", timeout=_RESET_SECONDS)
    if done.returncode:
        ending = "did not end in time" if done.timed_out else f"ended with status {done.returncode}"
        raise RESET_FAILED.error(detail=f"It {ending}.")
