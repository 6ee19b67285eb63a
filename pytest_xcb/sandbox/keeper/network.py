"""Decides each connection of a jail: to its own servers, to an opened service, or refused and reported.

In a network namespace the kernel keeps the jail in, and a call is looked at only to find those for a service.
Without one the jail shares the machine's loopback, so the keeper makes every TCP call itself. There a port
that the jail asks for stands for a free one, so that runs collide neither with each other nor with the user.

Each handler returns whether the kernel should go on with the call as it was made.
"""

import _socket
import _thread
import errno
import os
from _socket import AF_INET, AF_INET6, AF_UNIX, SOL_SOCKET

from pytest_xcb.sandbox.keeper import kernel, landlock, relay, resolver
from pytest_xcb.sandbox.keeper.notification import AT_FDCWD, Syscall, refusal, signed
from pytest_xcb.sandbox.keeper.plan import LaunchPlan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAPPED = bytes(10) + b"\xff\xff"
_DNS_PORT = 53
_LISTENING = b"0A"


class Address:
    """A `sockaddr` of either IP family."""

    def __init__(self, raw: bytes) -> None:
        self.raw, self.family = raw, _family(raw)
        if len(raw) < (16 if self.family == AF_INET else 24):
            raise refusal(errno.EINVAL)
        self.port = int.from_bytes(raw[2:4])
        packed = raw[4:8] if self.family == AF_INET else raw[8:24].removeprefix(_MAPPED)
        self.host = _socket.inet_ntop(AF_INET if len(packed) == 4 else AF_INET6, packed)
        self.is_local = self.host.startswith("127.") or self.host in ("0.0.0.0", "::", "::1")

    def with_port(self, port: int) -> bytes:
        return self.raw[:2] + port.to_bytes(2) + self.raw[4:]

    def on_loopback(self, port: int) -> bytes:
        """127.0.0.1, spelled for a socket of this family."""
        host = bytes((127, 0, 0, 1))
        rest = host + bytes(8) if self.family == AF_INET else bytes(4) + _MAPPED + host + bytes(4)
        return self.raw[:2] + port.to_bytes(2) + rest

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Network:
    """The socket calls of one jail."""

    def __init__(self, plan: LaunchPlan, require_writable: "Callable[[int], bytes]") -> None:
        self._plan, self._require_writable = plan, require_writable
        self._real_ports: dict[int, int] = {}
        self._listeners: set[int] = set()
        """By inode."""
        self._resolver_port = 0
        self._starting_resolver = _thread.allocate_lock()

    def start(self) -> None:
        """In a namespace the resolver's thread and port can be seen, so no run may be the one to start it."""
        if self._plan.namespaces:
            self._resolver()

    def forget(self) -> None:
        """Between runs."""
        self._real_ports, self._listeners = {}, set()

    def connect(self, call: Syscall) -> bool:
        raw = _address_of(call)
        if _family(raw) == AF_UNIX:
            return self._connect_unix(call, raw[2:].partition(b"\0")[0])
        private = self._plan.namespaces
        if _family(raw) not in (AF_INET, AF_INET6):
            if private:
                return True
            raise refusal(errno.EAFNOSUPPORT)
        address = Address(raw)
        if address.is_local and (port := self._own_port(address.port)):
            return private or self._connect(call, address.with_port(port))
        for index, (_, hosts, port) in enumerate(self._plan.services):
            if port == address.port and address.host in hosts:
                return self._connect(call, address.on_loopback(relay.port(index)) if private else raw)
        if address.is_local and address.port == _DNS_PORT:
            return self._connect(call, address.on_loopback(self._resolver()))
        if private and not _is_tcp(call):
            return True
        self._report(str(address))
        raise refusal(errno.ECONNREFUSED if address.is_local else errno.ENETUNREACH)

    def _connect_unix(self, call: Syscall, path: bytes) -> bool:
        kernel_judges = self._plan.namespaces or self._plan.landlock_abi >= landlock.ABI_UNIX
        family = kernel.words(AF_UNIX, size=2)
        if not path:  # An abstract name, which only the kernel can tie to this jail.
            if kernel_judges:
                return True
            raise refusal(errno.EACCES)
        name = os.path.normpath(os.fsdecode(path))
        for index, (_, paths, port) in enumerate(self._plan.services):
            if not port and name in paths:
                real = relay.socket_name(index) if self._plan.namespaces else os.fsencode(paths[0])
                return self._connect(call, family + real)
        target = -1
        try:
            target = call.open(AT_FDCWD, path)
            pinned = self._require_writable(target)
        except OSError:
            if name.startswith("/"):
                self._report(name)
            raise
        else:
            return kernel_judges or self._connect(call, family + pinned)
        finally:
            if target >= 0:
                os.close(target)

    def _connect(self, call: Syscall, raw: bytes) -> bool:
        fd = signed(call.arguments[0])
        ours = call.borrow(fd) if self._plan.borrows else _socket.socket(_family(raw)).detach()
        try:
            kernel.call("connect", ours, raw, len(raw))
            if not self._plan.borrows:
                call.replace(fd, ours)
        finally:
            os.close(ours)
        return False

    def bind(self, call: Syscall) -> bool:
        raw = _address_of(call)
        if _family(raw) not in (AF_INET, AF_INET6):
            return True  # Landlock judges a path. A socket swapped in meanwhile cannot get past `listen`.
        address, ours = Address(raw), _borrowed(call)
        try:
            _keep_on_loopback(ours)
            known = address.with_port(self._real_ports.get(address.port, 0))
            try:
                kernel.call("bind", ours.fileno(), known, len(raw))
            except OSError as error:
                if error.errno != errno.EADDRINUSE or self._own_port(address.port):
                    raise
                kernel.call("bind", ours.fileno(), address.with_port(0), len(raw))
            real = ours.getsockname()[1]
            self._real_ports[address.port or real] = real
        finally:
            ours.close()
        return False

    def listen(self, call: Syscall) -> bool:
        ours = _borrowed(call)
        try:
            if ours.family != AF_UNIX:
                _keep_on_loopback(ours)
                self._listeners.add(os.fstat(ours.fileno()).st_ino)
            ours.listen(signed(call.arguments[1]))
        finally:
            ours.close()
        return False

    def getsockname(self, call: Syscall) -> bool:
        """Answers with the port that the jail asked for."""
        asked = {real: port for port, real in self._real_ports.items() if port != real}
        if not asked:
            return True
        buffer, size = bytearray(128), bytearray(kernel.words(128, size=4))
        ours = call.borrow(signed(call.arguments[0]))
        try:
            kernel.call("getsockname", ours, buffer, size)
        finally:
            os.close(ours)
        raw = bytes(buffer[: size[0]])
        if _family(raw) == AF_UNIX or (address := Address(raw)).port not in asked:
            return True
        room = int.from_bytes(call.memory(call.arguments[2], 4), "little")
        call.store(call.arguments[1], address.with_port(asked[address.port])[:room])
        call.store(call.arguments[2], bytes(size))
        return False

    def _own_port(self, port: int) -> int:
        """The real port, if the jail and nobody else listens on it; else 0."""
        real = self._real_ports.get(port, port)
        if self._plan.namespaces:
            return port if port != self._resolver_port and _listeners_on(port) else 0
        found = _listeners_on(real) if self._listeners else None
        return real if found and found <= self._listeners else 0

    def _resolver(self) -> int:
        with self._starting_resolver:
            if not self._resolver_port:
                names = {name: hosts for name, hosts, port in self._plan.services if port}
                self._resolver_port = resolver.start(names, self._report)
        return self._resolver_port

    def _report(self, address: str) -> None:
        try:
            os.write(self._plan.refusals, os.fsencode(address) + b"\0")
        except OSError:  # Full, or nobody reads it any more.
            return


def _family(raw: bytes) -> int:
    return int.from_bytes(raw[:2], "little")


def _address_of(call: Syscall) -> bytes:
    return call.memory(call.arguments[1], min(call.arguments[2] & 0xFFFFFFFF, 110))


def _borrowed(call: Syscall) -> _socket.socket:
    fd = call.borrow(signed(call.arguments[0]))
    try:
        return _socket.socket(fileno=fd)
    except OSError:
        os.close(fd)
        raise


def _is_tcp(call: Syscall) -> bool:
    path = f"/proc/{call.thread}/fd/{signed(call.arguments[0])}"
    return os.getxattr(path, "system.sockprotoname").startswith(b"TCP")


def _keep_on_loopback(socket: _socket.socket) -> None:
    """For good: only a privileged process can change the device again."""
    if socket.getsockopt(SOL_SOCKET, _socket.SO_BINDTODEVICE, 16) != b"lo\0":
        socket.setsockopt(SOL_SOCKET, _socket.SO_BINDTODEVICE, b"lo")


def _listeners_on(port: int) -> set[int]:
    """The inodes of the sockets that listen there. The kernel's tables have all the listeners first."""
    found = set()
    for table in ("/proc/self/net/tcp", "/proc/self/net/tcp6"):
        if os.path.exists(table):
            with open(table, "rb", buffering=512) as rows:
                next(rows)
                for fields in map(bytes.split, rows):
                    if fields[3] != _LISTENING:
                        break
                    if fields[1].endswith(b":%04X" % port):
                        found.add(int(fields[9]))
    return found
