"""The fork server's loop.

Orders and results travel on descriptors that the server only hands on, so it never holds anything
of one run that the next could find in its memory.
"""

import gc
import importlib
import json
import os
import socket
import struct
import sys
from collections.abc import Callable

from pytest_xcb.runner.child import warmth
from pytest_xcb.runner.child.order import Events, Order
from pytest_xcb.sandbox.nested import prepare_separation

STATUS = struct.Struct("!i")


def receive(control: socket.socket) -> list[int]:
    """A run's two descriptors, or the one of a `Warmth`. Exits when the controller hangs up."""
    _, descriptors, _, _ = socket.recv_fds(control, 1, 2)
    if not descriptors:
        os._exit(0)
    return descriptors


def accept(descriptors: list[int]) -> tuple[Order, Events]:
    with open(descriptors[0], "rb") as file:
        return json.load(file), Events(descriptors[1])


def serve(control: socket.socket) -> tuple[Order, Events]:
    """Fork a child for each run. Returns only in the children."""
    separate = prepare_separation()
    gc.freeze()  # A collection in a child would otherwise touch, and so copy, every page.
    loaded = sorted({name.partition(".")[0] for name in sys.modules})
    control.sendall(json.dumps(loaded).encode() + b"\n")
    while True:
        descriptors = receive(control)
        if len(descriptors) == 1:
            with open(descriptors[0], "rb") as file:
                warmth.take_on(json.load(file))
            gc.freeze()
        elif _fork(control, descriptors, separate):
            control.close()
            return accept(descriptors)


def forget_empty_tree() -> None:
    """The server started before anything was staged, and the import system remembers that."""
    os.chdir(os.getcwd())
    importlib.invalidate_caches()


def _fork(control: socket.socket, descriptors: list[int], separate: Callable[[], None]) -> bool:
    pid = os.fork()
    if pid == 0:
        separate()
        return True
    for descriptor in descriptors:
        os.close(descriptor)
    control.sendall(STATUS.pack(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))
    return False
