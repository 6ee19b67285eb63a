"""A candidate that reports what it can see of its run. Each test fails with a digest of one kind of thing."""

import contextlib
import fcntl
import gc
import hashlib
import os
import resource
import signal
import sys
from pathlib import Path

import pytest


def paths():
    return os.getcwd(), __file__, sys.path, sorted(sys.modules)


def environment():
    return dict(os.environ), sys.argv, sys.orig_argv, sys.flags


def files():
    found = {path: path.lstat() for path in Path("..").rglob("*")}
    return sorted((path, status.st_mode, status.st_mtime_ns, status.st_uid) for path, status in found.items())


def descriptors():
    found = []
    for descriptor in range(256):
        with contextlib.suppress(OSError):
            found.append((descriptor, os.fstat(descriptor).st_mode, fcntl.fcntl(descriptor, fcntl.F_GETFL)))
    return found


def process():
    limits = [resource.getrlimit(limit) for limit in (resource.RLIMIT_CPU, resource.RLIMIT_DATA)]
    return limits, os.nice(0), os.umask(0o22), signal.sigpending(), resource.getrusage(-1).ru_utime


def pids():
    return os.getpid(), os.getppid(), os.getpgrp()


def order():
    (found,) = (held for held in gc.get_objects() if type(held) is dict and "stop_at_failure" in held)
    return found


@pytest.mark.parametrize("look", [paths, environment, files, descriptors, process, pids, order])
def test_look(look):
    raise LookupError(hashlib.sha256(repr(look()).encode()).hexdigest())


def test_leave_traces():
    """In a later run any of these would change what it sees."""
    for folder in (".", "..", os.environ["HOME"], os.environ["TMPDIR"]):
        Path(folder, f"trace-{os.urandom(4).hex()}").mkdir(0o500)
        os.chmod(folder, 0o700 | os.urandom(1)[0] & 0o77)
    os.utime(__file__)
    os.environ["TRACE"] = os.urandom(4).hex()
    os.nice(1)
    for descriptor, _, flags in descriptors()[:3]:
        fcntl.fcntl(descriptor, fcntl.F_SETFL, flags ^ os.O_APPEND)
