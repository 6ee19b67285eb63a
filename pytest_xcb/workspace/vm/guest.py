"""Runs as root in a guest: receives the copy, runs one command without rights or network, and answers.

The host sends this file's text, so it imports only the standard library and the protocol. Lima's guests
always have a network and system services, and so the command gets namespaces of its own under both drivers.
"""

import ctypes
import fcntl
import hashlib
import json
import os
import resource
import select
import signal
import stat
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO, NoReturn

from pytest_xcb.workspace.vm.protocol import (
    CHUNK_BYTES,
    DONE,
    EXITED,
    FAILED,
    GIT,
    HEADER_BYTES,
    NOT_STARTED,
    ROOT,
    RUN,
    STARTED,
    STDERR,
    STDOUT,
    TIMED_OUT,
    WORK,
    TreeWriter,
    frame,
    tree_frames,
    walk,
)

_NOBODY = 65534
_PROCESSES = 512
_NEW_MOUNTS, _NEW_IPC, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x8000000, 0x20000000, 0x40000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 0x20, 0x1000, 0x4000, 0x40000
_NO_NEW_PRIVILEGES, _SET_INTERFACE_FLAGS = 38, 0x8914
# /run holds the sockets of services that would reach the network for a command, such as the resolver.
_EMPTIED = {
    "/run": "755",
    ROOT: "755",
    "/home": "777",
    "/tmp": "1777",
    "/var/tmp": "1777",
    "/dev/shm": "1777",
}
_POLL_SECONDS = 0.05


def main() -> NoReturn:
    try:
        _isolate()
        _serve()
    except OSError as error:
        _send(frame(FAILED, str(error).encode(errors="replace")))
    while True:  # The host ends the machine. To end it here could lose what is still on its way.
        signal.pause()


def _isolate() -> None:
    """Returns in a child that is the init of the new namespaces."""
    _call("unshare", _NEW_MOUNTS | _NEW_IPC | _NEW_PIDS | _NEW_NETWORK)
    if child := os.fork():
        os.waitpid(child, 0)
        os._exit(1)
    _call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)
    _call("mount", b"proc", b"/proc", b"proc", 0, None)
    for folder, mode in _EMPTIED.items():
        _call("mount", b"tmpfs", folder.encode(), b"tmpfs", 0, f"mode={mode},size=75%".encode())
    handle = _call("socket", 2, 2, 0)
    fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", 1))
    os.close(handle)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_NPROC, (_PROCESSES, _PROCESSES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.umask(0o022)


def _serve() -> None:
    root = ROOT.encode()
    work, git = (os.path.join(root, name.encode()) for name in (WORK, GIT))
    writer = TreeWriter(root)
    while (received := _receive())[0] != RUN:
        writer.take(*received)
    writer.close()
    for path, _ in walk(root):
        os.chown(os.path.join(root, path), _NOBODY, _NOBODY)
    _call("mount", git, git, None, _BIND, None)
    _call("mount", None, git, None, _BIND | _REMOUNT | _READ_ONLY, None)
    before = {path: _revision(work, path) for path, mode in walk(work) if stat.S_ISREG(mode)}
    ending = _run(work, **json.loads(received[1]))
    _send(ending)
    if ending == frame(EXITED, b"0"):
        for part in tree_frames(work, lambda path: path in before and before[path] == _revision(work, path)):
            sys.stdout.buffer.write(part)
        _send(frame(DONE))


def _run(work: bytes, argv: list[str], env: dict[str, str], timeout: float) -> bytes:
    """The frame that says how the command ended. None of its processes is left."""
    try:
        command = subprocess.Popen(
            argv,
            bufsize=0,
            cwd=work,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            user=_NOBODY,
            group=_NOBODY,
            extra_groups=[],
            start_new_session=True,
        )
    except OSError as error:
        return frame(NOT_STARTED, b"%d" % (error.errno or 0))
    assert command.stdin and command.stdout and command.stderr
    for pipe in (command.stdin, command.stdout, command.stderr):
        os.fchown(pipe.fileno(), _NOBODY, _NOBODY)  # Or it could not open /dev/stdout.
    _send(frame(STARTED))
    threading.Thread(target=_feed, args=(command.stdin,), daemon=True).start()
    streams = {command.stdout.fileno(): STDOUT, command.stderr.fileno(): STDERR}
    deadline = time.monotonic() + timeout
    while (status := _reap(command.pid)) is None and time.monotonic() < deadline:
        _forward(streams)
    assert os.getpid() == 1  # So the signal stays in our own namespace.
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)
        while True:
            os.wait()
    while streams:
        _forward(streams)
    return frame(TIMED_OUT) if status is None else frame(EXITED, b"%d" % status)


def _reap(command: int) -> int | None:
    """The command's status, once it has ended. As init, we inherit its orphans too."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == command:
            return os.waitstatus_to_exitcode(ended[1])
    return None


def _forward(streams: dict[int, bytes]) -> None:
    for pipe in select.select(list(streams), [], [], _POLL_SECONDS)[0]:
        if chunk := os.read(pipe, CHUNK_BYTES):
            _send(frame(streams[pipe], chunk))
        else:
            del streams[pipe]


def _feed(pipe: IO[bytes]) -> None:
    with suppress(BrokenPipeError), pipe:
        while chunk := _receive()[1]:
            while chunk:
                chunk = chunk[pipe.write(chunk) :]


def _revision(work: bytes, path: bytes) -> tuple[int, bytes]:
    """By content, because a write through a memory map may leave the file's times as they were."""
    with open(os.path.join(work, path), "rb") as file:
        return os.fstat(file.fileno()).st_mode, hashlib.file_digest(file, "blake2b").digest()


def _receive() -> tuple[bytes, bytes]:
    header = sys.stdin.buffer.read(HEADER_BYTES)
    if len(header) < HEADER_BYTES:  # The host has gone.
        os._exit(1)
    return header[:1], sys.stdin.buffer.read(int.from_bytes(header[1:]))


def _send(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _call(name: str, *arguments: object) -> int:
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments)
    if result < 0:
        raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")
    return result
