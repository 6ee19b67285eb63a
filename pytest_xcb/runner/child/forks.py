"""The fork server's loop.

Orders and results travel on descriptors that the server only hands on, so it never holds anything
of one run that the next could find in its memory.
"""

import gc
import json
import marshal
import os
import random
import socket
import struct
import sys
from collections.abc import Callable
from typing import Any

from pytest_xcb.runner.child import warmth
from pytest_xcb.runner.child.protocol import Events, RunRequest
from pytest_xcb.sandbox.nested import prepare_separation

STATUS = struct.Struct("!i")


def receive(control: socket.socket) -> list[int]:
    """A run's two descriptors, or the one of a `Warmth`. Exits when the controller hangs up."""
    _, descriptors, _, _ = socket.recv_fds(control, 1, 2)
    if not descriptors:
        os._exit(0)
    return descriptors


def accept(descriptors: list[int]) -> tuple[RunRequest, Events]:
    return _message(descriptors[0]), Events(descriptors[1])


def _message(descriptor: int) -> Any:
    data = os.pread(descriptor, os.lseek(descriptor, 0, os.SEEK_END), 0)
    os.close(descriptor)
    return marshal.loads(data)


def serve(control: socket.socket) -> tuple[RunRequest, Events]:
    """Fork a child for each run. Returns only in the children."""
    separate, fork = prepare_separation(), _quickest_fork()
    _forget_staged_folders()
    gc.freeze()  # A collection in a child would otherwise touch, and so copy, every page.
    control.sendall(json.dumps(sorted({name.partition(".")[0] for name in sys.modules})).encode() + b"\n")
    while True:
        descriptors = receive(control)
        if len(descriptors) == 1:
            warmth.take_on(_message(descriptors[0]))
            _forget_staged_folders()
            gc.freeze()
        elif pid := fork():
            for descriptor in descriptors:
                os.close(descriptor)
            control.sendall(STATUS.pack(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))
        else:
            separate()
            os.close(control.detach())
            return accept(descriptors)


def start_afresh() -> None:
    """In the child of a server that has seen no project code."""
    os.chdir(os.getcwd())
    random.seed()


def _forget_staged_folders() -> None:
    """The import system remembers what a folder held, and those of the stage change from run to run."""
    stage = os.path.dirname(os.getcwd())
    for folder in [folder for folder in sys.path_importer_cache if os.path.abspath(folder).startswith(stage)]:
        del sys.path_importer_cache[folder]


def _quickest_fork() -> Callable[[], int]:
    """Python's own fork mends the locks of other threads, at two thirds as much again as the fork costs.

    Where the C library says that there never was another thread, its fork is enough.
    """
    try:
        import ctypes

        library = ctypes.PyDLL(None, use_errno=True)
        never_threaded, plain_fork = ctypes.c_bool.in_dll(library, "__libc_single_threaded"), library.fork
    except (ImportError, OSError, ValueError):
        return _python_fork

    def fork() -> int:
        pid: int = plain_fork() if never_threaded else -1
        return _python_fork() if pid < 0 else pid

    return fork


def _python_fork() -> int:
    chance = random.getstate()
    if not (pid := os.fork()):
        random.setstate(chance)  # It reseeds the child, which would undo a seed set at import.
    return pid
