"""Carries connections from a jail's network namespace to the opened services.

The relay is a process that stays in the user's namespace and accepts on sockets that were made in the jail's.
So the jail never holds a socket that could reach anything else.
"""

import _socket
import _thread
import os

from pytest_xcb.sandbox.keeper import kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pytest_xcb.sandbox.keeper.plan import Services

_SIGKILL = 9
_CHUNK_BYTES = 65536
_BACKLOG = 128


def port(index: int) -> int:
    """A privileged one, which no test can want for itself."""
    return 700 + index


def socket_name(index: int) -> bytes:
    return b"\0xcb-service-%d" % index


class Relay:
    """Forwards connections from a jail to its allowed services.

    Make it before entering the namespace, and call `listen` inside.
    """

    def __init__(self, services: "Services", close_inherited: "Callable[[], None]") -> None:
        self._services = services
        self._channel, theirs = _socket.socketpair()
        self._pid = os.fork()
        if not self._pid:
            try:
                kernel.prctl(kernel.PR_SET_PDEATHSIG, _SIGKILL)
                close_inherited()
                self._channel.close()
                _serve(theirs, services)
            finally:
                os._exit(0)
        theirs.close()

    def listen(self) -> None:
        for index, (_, _, real_port) in enumerate(self._services):
            listener = _socket.socket(_socket.AF_INET if real_port else _socket.AF_UNIX)
            listener.bind(("", port(index)) if real_port else socket_name(index))
            listener.listen(_BACKLOG)
            rights = kernel.words(listener.fileno(), size=4)
            self._channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
            listener.close()

    def stop(self) -> None:
        os.kill(self._pid, _SIGKILL)
        os.waitpid(self._pid, 0)


def _serve(channel: _socket.socket, services: "Services") -> None:
    for _, addresses, real_port in services:
        listener = _socket.socket(fileno=int.from_bytes(channel.recvmsg(1, 64)[1][0][2], "little"))
        _thread.start_new_thread(_accept, (listener, addresses, real_port))
    channel.recv(1)


def _accept(listener: _socket.socket, addresses: list[str], real_port: int) -> None:
    while True:
        try:
            client = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
            _thread.start_new_thread(_carry, (client, addresses, real_port))
        except (OSError, RuntimeError):  # Out of descriptors or threads, until a connection ends.
            kernel.call("usleep", 10_000)


def _carry(client: _socket.socket, addresses: list[str], real_port: int) -> None:
    """Both sockets close when the two threads have let go of them."""
    for address in addresses:
        family = _socket.AF_INET6 if ":" in address else _socket.AF_INET
        try:
            server = _socket.socket(family if real_port else _socket.AF_UNIX)
            server.connect((address, real_port) if real_port else address)
        except OSError:
            continue
        for end in (client, server) if real_port else ():
            end.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        _thread.start_new_thread(_copy, (server, client))
        _copy(client, server)
        return


def _copy(source: _socket.socket, sink: _socket.socket) -> None:
    ending = _socket.SHUT_WR
    try:
        while data := source.recv(_CHUNK_BYTES):
            sink.sendall(data)
    except OSError:
        ending = _socket.SHUT_RDWR
    try:
        sink.shutdown(ending)
    except OSError:
        return
