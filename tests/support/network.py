"""Moves the suite into a network namespace that has only loopback."""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def only_loopback():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def leave_the_network():
    """Where the OS allows it. Call this while the process has one thread."""
    if sys.platform != "linux" or only_loopback():
        return
    unshare = ctypes.CDLL(None).unshare
    uid, gid = os.geteuid(), os.getegid()
    if unshare(CLONE_NEWNET) != 0:
        if not _user_namespaces_work(unshare) or unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0:
            return
        _map_ids(uid, gid)
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def _map_ids(uid, gid):
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
    Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")


def _user_namespaces_work(unshare):
    # Tried in a child, because some systems grant the namespace and then refuse its use.
    uid, gid = os.geteuid(), os.getegid()
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    status = 1
    try:
        if unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0:
            _map_ids(uid, gid)
            status = 0
    finally:
        os._exit(status)
