"""A name server for one jail. It knows the names of the opened services, and asks nobody else."""

import _socket
import _thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_FAMILY_OF_TYPE = {1: _socket.AF_INET, 28: _socket.AF_INET6}
_HEADER_BYTES = 12
_NO_SUCH_NAME = 3


def start(names: dict[str, list[str]], refused: "Callable[[str], None]") -> int:
    """Serves DNS over TCP in a thread. Returns its port on 127.0.0.1."""
    listener = _socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    _thread.start_new_thread(_serve, (listener, names, refused))
    return int(listener.getsockname()[1])


def _serve(listener: _socket.socket, names: dict[str, list[str]], refused: "Callable[[str], None]") -> None:
    while True:
        client = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
        client.setsockopt(_socket.SOL_SOCKET, _socket.SO_RCVTIMEO, (2).to_bytes(16, "little"))
        try:
            while size := int.from_bytes(client.recv(2, _socket.MSG_WAITALL)):
                reply = _answer(client.recv(size, _socket.MSG_WAITALL), names, refused)
                client.sendall(len(reply).to_bytes(2) + reply)
        except (OSError, IndexError, ValueError):  # The client left, or sent no query.
            continue
        finally:
            client.close()


def _answer(query: bytes, names: dict[str, list[str]], refused: "Callable[[str], None]") -> bytes:
    labels, at = [], _HEADER_BYTES
    while length := query[at]:
        labels.append(query[at + 1 : at + 1 + length].decode("ascii").lower())
        at += 1 + length
    name, kind = ".".join(labels), query[at + 1 : at + 3]
    family = _FAMILY_OF_TYPE.get(int.from_bytes(kind))
    if family and name not in names:
        refused(f"{name[:253]}:PORT")
    records = []
    for host in names.get(name, ()):
        if family and (":" in host) == (family == _socket.AF_INET6):
            packed = _socket.inet_pton(family, host)
            # The question's name, its type, the Internet class, and no time to live.
            records.append(b"\xc0\x0c" + kind + b"\0\1" + bytes(4) + len(packed).to_bytes(2) + packed)
    flags = 0x8580 if name in names else 0x8580 | _NO_SUCH_NAME
    header = query[:2] + flags.to_bytes(2) + b"\0\1" + len(records).to_bytes(2) + bytes(4)
    return header + query[_HEADER_BYTES : at + 5] + b"".join(records)
