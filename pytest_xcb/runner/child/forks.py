"""The fork server's loop.

Requests and results travel on descriptors that the server only hands on, so it never holds anything
of one run that the next could find in its memory.
"""

import gc
import json
import marshal
import os
import socket
import struct
import sys

from pytest_xcb.runner.child.protocol import ABANDONED, Events, RunRequest
from pytest_xcb.sandbox.nested import prepare_separation

STATUS = struct.Struct("!i")
PROCESS_EVENTS = ("subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.system", "os.exec")
"""The audit events with which Python starts another process or program."""


def receive(control: socket.socket) -> list[int]:
    """A run's two descriptors. Exits when the controller hangs up."""
    _, descriptors, _, _ = socket.recv_fds(control, 1, 2)
    if not descriptors:
        os._exit(0)
    return descriptors


def accept(descriptors: list[int]) -> tuple[RunRequest, Events]:
    request, events = descriptors
    data = os.pread(request, os.lseek(request, 0, os.SEEK_END), 0)
    os.close(request)
    return marshal.loads(data), Events(events)


def serve(control: socket.socket, *, may_hold_a_time: bool = False) -> tuple[RunRequest, Events]:
    """Fork a child for each run. Returns only in the children."""
    if len(sys._current_frames()) > 1:
        os._exit(ABANDONED)  # A plugin has started a thread, which no fork would have.
    separate, folder = prepare_separation(), os.getcwd()
    gc.freeze()  # A collection in a child would otherwise touch, and so copy, every page.
    modules = sorted({name.partition(".")[0] for name in sys.modules})
    control.sendall(json.dumps([modules, may_hold_a_time]).encode() + b"\n")
    while True:
        descriptors = receive(control)
        if not (pid := os.fork()):
            separate()
            os.close(control.detach())
            os.chdir(folder)  # The controller may have made it anew.
            return accept(descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        control.sendall(STATUS.pack(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))
