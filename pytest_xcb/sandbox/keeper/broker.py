"""Answers the system calls that neither Landlock nor the namespaces can judge.

A call that names its object through memory is carried out here, on the object that was checked, because
the caller could change that memory after the check. A signal's target is in a register, so it is let through.
"""

import _socket
import _struct
import _thread
import errno
import fcntl
import os

from pytest_xcb.sandbox.keeper import kernel, tree
from pytest_xcb.sandbox.keeper.lookups import LOOKUP_CALLS, LookupRecord
from pytest_xcb.sandbox.keeper.network import Network
from pytest_xcb.sandbox.keeper.notification import AT_FDCWD, Syscall, refusal, signed
from pytest_xcb.sandbox.keeper.plan import WRITE, LaunchPlan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_SET_FLAGS, _WAKE_ON_THIS_CORE = 0x40082104, 1
_RESPONSE = _struct.Struct("QqiI")
_AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = 0x100, 0x1000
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
    "truncate": "pv",
}
SERVER_CALLS = ("bind", "listen", "getsockname")


class Broker:
    """Receives the calls that the jail's filter hands over, and replies to each."""

    def __init__(self, plan: LaunchPlan) -> None:
        self._names = plan.brokered
        self._has_namespaces = plan.namespaces
        self._writable = tuple([path + b"/" for path, right in plan.grants if right == WRITE])
        self.network = Network(plan, self._require_writable)
        self._ours, self._theirs = _socket.socketpair()
        self._tree = tree.Tree(os.getpid())
        self._lookups = LookupRecord(plan.lookups, plan.known_folders)
        self._listener = -1
        self._connecting: set[Syscall] = set()

    def hand_over(self, listener: int) -> None:
        """In the program's process."""
        self._theirs.sendmsg(
            [b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, kernel.words(listener, size=4))]
        )

    def take_over(self) -> int:
        if not self._has_namespaces:  # Their init needs its rights, and changes no file for the program.
            kernel.drop_capabilities()  # What we do for the program, we do with no more rights than it has.
        self._listener = int.from_bytes(self._ours.recvmsg(1, 64)[1][0][2], "little")
        if LOOKUP_CALLS.keys() <= set(self._names.values()) and kernel.version() >= (6, 6):
            fcntl.ioctl(self._listener, _SET_FLAGS, _WAKE_ON_THIS_CORE)  # There will be thousands of calls.
        self.network.start()
        return self._listener

    def answer(self) -> None:
        raw = bytearray(80)
        try:
            fcntl.ioctl(self._listener, _RECEIVE, raw)
        except OSError:  # The caller was killed.
            return
        request = Syscall(raw, self._listener)
        name = self._names[request.number]
        if name in LOOKUP_CALLS:
            self._lookups.note(name, request)
            self._send(request, 0, _CONTINUE)
        elif name in METADATA_CALLS:
            self._reply(request, self._change_metadata)
        elif name in SERVER_CALLS:
            self._reply(request, getattr(self.network, name))
        elif name != "connect":
            self._reply(request, self._check_signal)
        elif len(self._connecting) >= _MOST_CONNECTING:
            self._send(request, errno.EAGAIN, 0)
        else:  # It can block, and the keeper must not.
            self._connecting.add(request)
            try:
                _thread.start_new_thread(self._reply, (request, self.network.connect))
            except RuntimeError:
                self._send(request, errno.EAGAIN, 0)

    def _reply(self, request: Syscall, act: "Callable[[Syscall], bool]") -> None:
        """`act` returns whether the kernel should go on with the call, or raises the call's error."""
        try:
            flags = _CONTINUE if act(request) else 0
        except OSError as error:
            self._send(request, error.errno or errno.EPERM, 0)
        else:
            self._send(request, 0, flags)

    def _send(self, request: Syscall, error: int, flags: int) -> None:
        self._connecting.discard(request)
        response = _RESPONSE.pack(request.id, 0, -error, flags)
        try:
            fcntl.ioctl(self._listener, _SEND, response)
        except OSError:  # The caller was killed.
            return

    def _require_writable(self, fd: int) -> bytes:
        pinned = b"/proc/self/fd/%d" % fd
        if self._has_namespaces:
            writable = not os.statvfs(fd).f_flag & os.ST_RDONLY
        else:
            writable = (os.readlink(pinned) + b"/").startswith(self._writable)
        if not writable:
            raise refusal(errno.EACCES)
        return pinned

    def _change_metadata(self, request: Syscall) -> bool:
        name = self._names[request.number]
        roles = list(zip(METADATA_CALLS[name], request.arguments, strict=False))
        given = dict(roles)
        flags = given.get("f", _AT_SYMLINK_NOFOLLOW if name == "lchown" else 0)
        path = request.memory(given["p"], 4096).partition(b"\0")[0] if given.get("p") else b""
        if given.get("p") and not path and not flags & _AT_EMPTY_PATH:
            raise refusal(errno.ENOENT)
        fd = request.open(signed(given.get("d", AT_FDCWD)), path, not flags & _AT_SYMLINK_NOFOLLOW)
        try:
            pinned = self._require_writable(fd)
            values = [value for role, value in roles if role == "v"]
            if name == "utimensat":
                times = request.memory(values[0], 32).ljust(32, b"\0") if values[0] else None
                kernel.call("utimensat", AT_FDCWD, pinned, times, 0)
            elif name == "truncate":
                kernel.call("truncate", pinned, values[0])
            else:
                kernel.call("chmod" if "chmod" in name else "chown", pinned, *map(signed, values))
        finally:
            os.close(fd)
        return False

    def _check_signal(self, request: Syscall) -> bool:
        target = signed(request.arguments[0])
        if target == -1:
            raise refusal(errno.EPERM)
        if target < 0:
            # The jail has sessions of its own, so a group with one member inside has all of them inside.
            members = [tree.status(f"/proc/{pid}") for pid in self._tree.scan()]
            if not any(fields and int(fields[tree.GROUP]) == -target for fields in members):
                raise refusal(errno.ESRCH)
        elif target and not (inside := self._tree.holds(target)):
            raise refusal(errno.ESRCH if inside is None else errno.EPERM)
        return True
