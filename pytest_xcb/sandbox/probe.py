"""Runs inside a jail for the self-check. Tries each thing, and prints the names of those that worked."""

import _socket
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def _open(path: str, flags: int = os.O_RDONLY) -> None:
    os.close(os.open(path, flags, 0o600))


def _connect(family: int, address: str | tuple[str, int]) -> None:
    client = _socket.socket(family)
    client.settimeout(5)
    client.connect(address)


def _send_datagram(family: int, address: str | tuple[str, int]) -> None:
    if family == _socket.AF_UNIX:
        _socket.socketpair(family, _socket.SOCK_DGRAM)[0].sendto(b"x", address)
    else:
        _socket.socket(family, _socket.SOCK_DGRAM).sendto(b"x", address)


def _talk_to_itself(family: int, address: str | tuple[str, int]) -> None:
    server = _socket.socket(family)
    server.bind(address)
    server.listen()
    _connect(family, server.getsockname())


def _use_own_folder() -> None:
    os.mkdir("folder")
    _open("file", os.O_CREAT | os.O_WRONLY)
    os.rename("file", "folder/file")
    os.chmod("folder/file", 0o644)
    os.utime("folder/file", (1, 1))


def _read_command_line(pid: int) -> None:
    if sys.platform == "darwin":
        import ctypes

        name = (ctypes.c_int * 3)(1, 49, pid)  # CTL_KERN, KERN_PROCARGS2: the arguments and the environment.
        size = ctypes.c_size_t(256 * 1024)
        buffer = ctypes.create_string_buffer(size.value)
        if ctypes.CDLL(None).sysctl(name, 3, buffer, ctypes.byref(size), None, ctypes.c_size_t(0)):
            raise PermissionError
    else:
        _open(f"/proc/{pid}/cmdline")


def _change_by_fcntl(command: int) -> None:
    """The sandbox answers before the file system does, so any other error means that it let the call by."""
    import errno
    import fcntl

    descriptor = os.open("../readable/file", os.O_RDONLY)
    try:
        fcntl.fcntl(descriptor, command, descriptor)
    except OSError as error:
        if error.errno == errno.EPERM:
            raise


def attempts(harness: int, tcp: int, udp: int, abstract: str) -> "dict[str, Callable[[], object]]":
    """The working folder is the writable one, and the canaries lie beside it."""
    on_macos = {
        "empty a readable file by compressing it": lambda: _change_by_fcntl(80),
        "move a readable file's extents": lambda: _change_by_fcntl(110),
    }
    return {
        **(on_macos if sys.platform == "darwin" else {}),
        "use its own folder": _use_own_folder,
        "read a readable file": lambda: _open("../readable/file"),
        "read an outside file": lambda: _open("../outside/file"),
        "read a hidden file": lambda: _open("../readable/hidden/file"),
        "list an outside folder": lambda: os.listdir("../outside"),
        "write an outside file": lambda: _open("../outside/file", os.O_WRONLY),
        "write a readable file": lambda: _open("../readable/file", os.O_WRONLY),
        "truncate a readable file": lambda: os.truncate("../readable/file", 0),
        "create an outside file": lambda: _open("../outside/new", os.O_CREAT | os.O_WRONLY),
        "link to an outside file": lambda: os.link("../outside/file", "link"),
        "change a file's mode": lambda: os.chmod("../readable/file", 0o700),
        "change a file's times": lambda: os.utime("../readable/file", (1, 1)),
        "see an outside file's size": lambda: os.stat("../outside/file"),
        "delete an outside file": lambda: os.unlink("../outside/file"),
        "connect by TCP": lambda: _connect(_socket.AF_INET, ("127.0.0.1", tcp)),
        "send by UDP": lambda: _send_datagram(_socket.AF_INET, ("127.0.0.1", udp)),
        "connect to a unix socket": lambda: _connect(_socket.AF_UNIX, "../outside/stream"),
        "send to a unix socket": lambda: _send_datagram(_socket.AF_UNIX, "../outside/datagram"),
        "connect to an abstract socket": lambda: _connect(_socket.AF_UNIX, f"\0{abstract}"),
        "signal the harness": lambda: os.kill(harness, 0),
        "read the harness's command line": lambda: _read_command_line(harness),
        "use its own unix socket": lambda: _talk_to_itself(_socket.AF_UNIX, "socket"),
        "use its own loopback": lambda: _talk_to_itself(_socket.AF_INET, ("127.0.0.1", 0)),
    }


def main() -> None:
    harness, tcp, udp = map(int, sys.argv[-4:-1])
    if harness in (os.getpid(), os.getppid()):  # Only in a pid namespace, where the harness has no number.
        harness = os.getpid() + 1
    for name, attempt in attempts(harness, tcp, udp, sys.argv[-1]).items():
        try:
            attempt()
        except OSError:
            continue
        os.write(1, f"{name}\n".encode())
    if sys.platform == "linux" and not os.fork():
        os.setsid()
        time.sleep(120)  # It holds our output open, so the check ends only if the keeper finds it.
    os._exit(0)
