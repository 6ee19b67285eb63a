"""Answers the system calls that Landlock cannot judge, where there are no namespaces to make them harmless.

A call that names its object through memory is carried out here, on the object that was checked, because
the caller could change that memory after the check. A signal's target is in a register, so it is let through.
"""

import _socket
import _thread
import errno
import os

from pytest_xcb.sandbox.keeper import kernel, tree
from pytest_xcb.sandbox.keeper.plan import WRITE, LaunchPlan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_PIDFD_OPEN, _PIDFD_GETFD = 434, 438
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = -100, 0x100, 0x1000
_MOST_CONNECTING = 64

# The arguments of each call: a folder or file descriptor, a path, flags, and `v` for the new values.
METADATA_CALLS = {
    "chmod": "pv",
    "fchmod": "dv",
    "fchmodat": "dpv",
    "fchmodat2": "dpvf",
    "chown": "pvv",
    "lchown": "pvv",
    "fchown": "dvv",
    "fchownat": "dpvvf",
    "utimensat": "dpvf",
}


class Syscall:
    def __init__(self, raw: bytearray) -> None:
        self.id = int.from_bytes(raw[:8], "little")
        self.thread = int.from_bytes(raw[8:12], "little")
        self.number = int.from_bytes(raw[16:20], "little")
        self.arguments = [int.from_bytes(raw[at : at + 8], "little") for at in range(32, 80, 8)]

    def memory(self, address: int, size: int) -> bytes:
        fd = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(fd, size, address)
        except (OSError, OverflowError):
            raise _refusal(errno.EFAULT) from None
        finally:
            os.close(fd)

    def open(self, folder: int, path: bytes, follow: bool = True) -> int:
        """What the caller means by that descriptor and path."""
        own = b"/proc/%d/" % self.thread
        if path.startswith(b"/proc/self/"):
            path = own + path.removeprefix(b"/proc/self/")
        start = own + (b"cwd" if folder == _AT_FDCWD else b"fd/%d" % folder)
        flags = os.O_PATH if follow or not path else os.O_PATH | os.O_NOFOLLOW
        return os.open(os.path.join(start, path) if path else start, flags)

    def borrow(self, fd: int) -> int:
        process = tree.read(f"/proc/{self.thread}/status").partition(b"\nTgid:")[2].split()
        handle = kernel.call("syscall", _PIDFD_OPEN, int(process[0]) if process else 0, 0)
        try:
            return kernel.call("syscall", _PIDFD_GETFD, handle, fd, 0)
        finally:
            os.close(handle)


class Broker:
    def __init__(self, plan: LaunchPlan) -> None:
        self._names = plan.brokered
        self._writable = tuple([path + b"/" for path, right in plan.grants if right == WRITE])
        self._ours, self._theirs = _socket.socketpair()
        self._tree = tree.Tree(os.getpid())
        self._listener = -1
        self._connecting: set[Syscall] = set()

    def hand_over(self, listener: int) -> None:
        """In the program's process."""
        self._theirs.sendmsg(
            [b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, kernel.words(listener, size=4))]
        )

    def take_over(self) -> int:
        kernel.drop_capabilities()  # What we do for the program, we do with no more rights than it has.
        self._listener = int.from_bytes(self._ours.recvmsg(1, 64)[1][0][2], "little")
        return self._listener

    def answer(self) -> None:
        raw = bytearray(80)
        try:
            kernel.call("ioctl", self._listener, _RECEIVE, raw)
        except OSError:  # The caller was killed.
            return
        request = Syscall(raw)
        name = self._names[request.number]
        if name in METADATA_CALLS:
            self._reply(request, self._change_metadata)
        elif name != "connect":
            self._reply(request, self._check_signal, _CONTINUE)
        elif len(self._connecting) >= _MOST_CONNECTING:
            self._send(request, errno.EAGAIN, 0)
        else:  # It can block, and the keeper must not.
            self._connecting.add(request)
            try:
                _thread.start_new_thread(self._reply, (request, self._connect))
            except RuntimeError:
                self._send(request, errno.EAGAIN, 0)

    def _reply(self, request: Syscall, act: "Callable[[Syscall], None]", flags: int = 0) -> None:
        try:
            act(request)
        except OSError as error:
            self._send(request, error.errno or errno.EPERM, 0)
        else:
            self._send(request, 0, flags)

    def _send(self, request: Syscall, error: int, flags: int) -> None:
        self._connecting.discard(request)
        response = kernel.words(request.id, 0) + kernel.words(-error & 0xFFFFFFFF, flags, size=4)
        try:
            kernel.call("ioctl", self._listener, _SEND, bytearray(response))
        except OSError:  # The caller was killed.
            return

    def _require_writable(self, fd: int) -> bytes:
        pinned = b"/proc/self/fd/%d" % fd
        if not (os.readlink(pinned) + b"/").startswith(self._writable):
            raise _refusal(errno.EACCES)
        return pinned

    def _change_metadata(self, request: Syscall) -> None:
        name = self._names[request.number]
        roles = list(zip(METADATA_CALLS[name], request.arguments, strict=False))
        given = dict(roles)
        flags = given.get("f", _AT_SYMLINK_NOFOLLOW if name == "lchown" else 0)
        path = request.memory(given["p"], 4096).partition(b"\0")[0] if given.get("p") else b""
        if given.get("p") and not path and not flags & _AT_EMPTY_PATH:
            raise _refusal(errno.ENOENT)
        fd = request.open(_signed(given.get("d", _AT_FDCWD)), path, not flags & _AT_SYMLINK_NOFOLLOW)
        try:
            pinned = self._require_writable(fd)
            values = [value for role, value in roles if role == "v"]
            if name == "utimensat":
                times = request.memory(values[0], 32).ljust(32, b"\0") if values[0] else None
                kernel.call("utimensat", _AT_FDCWD, pinned, times, 0)
            else:
                kernel.call("chmod" if "chmod" in name else "chown", pinned, *map(_signed, values))
        finally:
            os.close(fd)

    def _connect(self, request: Syscall) -> None:
        socket, address, size = request.arguments[:3]
        path = request.memory(address, min(size, 110))[2:].partition(b"\0")[0]
        if not path:  # An abstract name, which nothing ties to this jail.
            raise _refusal(errno.EACCES)
        target = request.open(_AT_FDCWD, path)
        try:
            pinned = kernel.words(_socket.AF_UNIX, size=2) + self._require_writable(target)
            borrowed = request.borrow(_signed(socket))
            try:
                kernel.call("connect", borrowed, pinned, len(pinned))
            finally:
                os.close(borrowed)
        finally:
            os.close(target)

    def _check_signal(self, request: Syscall) -> None:
        target = _signed(request.arguments[0])
        if target == -1:
            raise _refusal(errno.EPERM)
        if target < 0:
            # The jail has sessions of its own, so a group with one member inside has all of them inside.
            members = [tree.status(f"/proc/{pid}") for pid in self._tree.scan()]
            if not any(fields and int(fields[tree.GROUP]) == -target for fields in members):
                raise _refusal(errno.ESRCH)
        elif target and not (inside := self._tree.holds(target)):
            raise _refusal(errno.ESRCH if inside is None else errno.EPERM)


def _signed(register: int) -> int:
    return (register + 0x80000000) % 0x100000000 - 0x80000000


def _refusal(number: int) -> OSError:
    return OSError(number, os.strerror(number))
