"""The servers outside a jail that the user has opened to it."""

import os
import re
import socket
import stat
from collections.abc import Iterable
from dataclasses import dataclass

from pytest_xcb.diagnostics.sandbox import SERVICE_INVALID, SERVICE_UNREACHABLE

_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_][a-z0-9_.-]*)):([0-9]{1,5})")
# The C library tries these by itself, and does without them.
_OF_THE_SYSTEM = re.compile(r"/dev/log|(/var)?/run/(nscd|systemd|avahi-daemon)/.*|/var/lib/sss/.*")
_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Service:
    """A TCP host and port, or the absolute path of a unix socket, with port 0."""

    host: str
    port: int = 0

    @classmethod
    def parse(cls, address: str) -> "Service":
        if address.startswith("/") and address.isprintable():
            return cls(os.path.normpath(address))
        found = _HOST_AND_PORT.fullmatch(address.lower())
        if not found or not 0 < int(found[3]) < 65536:
            # A URL may hold a password, so only its end is repeated.
            raise SERVICE_INVALID.error(address.rpartition("@")[2].partition("?")[0])
        return cls(found[1] or found[2], int(found[3]))

    def __str__(self) -> str:
        if not self.port:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def addresses(self) -> list[str]:
        """The host's IP addresses, or the socket's real path and the path as it was given."""
        if not self.port:
            return list(dict.fromkeys([os.path.realpath(self.host), self.host]))
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise SERVICE_UNREACHABLE.error(str(self), detail="Its name does not resolve.") from error
        return list(dict.fromkeys(str(address[0]) for *_, address in found))

    def require_reachable(self) -> None:
        """Tests that skip without their database would otherwise leave false survivors."""
        try:
            if self.port:
                socket.create_connection((self.host, self.port), _CONNECT_SECONDS).close()
            else:
                with socket.socket(socket.AF_UNIX) as client:
                    client.connect(self.host)
        except OSError as error:
            raise SERVICE_UNREACHABLE.error(str(self), detail=f"{error.strerror or error}.") from error


def worth_naming(refused: Iterable[str]) -> tuple[str, ...]:
    """The refused addresses, without unix sockets that plain pytest would not have used either."""
    return tuple(
        address
        for address in dict.fromkeys(refused)
        if not address.startswith("/") or (_is_socket(address) and not _OF_THE_SYSTEM.fullmatch(address))
    )


def _is_socket(path: str) -> bool:
    try:
        return stat.S_ISSOCK(os.stat(path).st_mode)
    except (OSError, ValueError):
        return False
