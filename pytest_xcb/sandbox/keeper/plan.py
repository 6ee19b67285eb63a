"""What the launcher and a keeper say to each other."""

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Services = list[tuple[str, list[str], int]]
    """The name, the addresses and the port of each. A unix socket has paths for addresses, and port 0."""

# Orders, one byte each. The end of the stream is the order to kill.
TERMINATE, NEXT_RUN = b"T", b"R"

# Reports.
STARTED, EXITED, SETUP_FAILED, EXEC_FAILED = "started", "exited", "setup failed", "exec failed"

# What a grant allows.
LIST, READ, WRITE, DEVICE = "list", "read", "write", "device"
# What else a path inside a writable grant can be, beside `READ`: out of reach, or only not to be moved.
COVERED, PINNED = "covered", "pinned"


class LaunchPlan:
    """The launcher's instructions to the keeper.

    The keeper carries out all of them or fails, and never confines less.
    """

    def __init__(self) -> None:
        self.argv: list[bytes] = []
        self.env: dict[bytes, bytes] = {}
        self.cwd = b"/"
        self.pass_fds: list[int] = []
        self.rlimits: list[tuple[int, int]] = []

        self.jailed = False
        self.namespaces = False
        self.landlock_abi = 0
        """0 leaves Landlock out."""
        self.grants: list[tuple[bytes, str]] = []
        self.inside: list[tuple[bytes, str]] = []
        """Exceptions inside the writable grants."""
        self.network = False
        """Whether the jail is on the machine's own network."""
        self.links: list[tuple[bytes, bytes]] = []
        self.hidden: list[bytes] = []
        self.shared_memory: bytes | None = None
        """The folder to mount as `/dev/shm`."""
        self.temporary: bytes | None = None
        """The folder to mount as `/tmp`."""
        self.of_proc: list[bytes] = []
        """What may be read in `/proc`. It is not among the grants, because it is not bound from outside."""
        self.services: Services = []
        self.refusals = -1
        """The pipe on which the keeper names each address that it refused."""
        self.lookups = -1
        """The file in which the keeper records lookups, if the filter hands them over."""
        self.known_folders: list[bytes] = []
        """Lookups inside these are not worth recording."""
        self.borrows = True
        """Whether the keeper can get at the program's sockets."""
        self.tasks = 0
        self.seccomp = b""
        self.brokered: dict[int, str] = {}
        """System calls that the filter hands to the keeper, by number."""


def send(fd: int, *message: "Any") -> None:
    body = marshal.dumps(message)
    data = len(body).to_bytes(4) + body
    while data:
        data = data[os.write(fd, data) :]


def receive(fd: int) -> "tuple[Any, ...]":
    """The next message, or an empty one if the other side has gone."""
    size = int.from_bytes(_read(fd, 4))
    body = _read(fd, size)
    message: tuple[Any, ...] = marshal.loads(body) if size and len(body) == size else ()
    return message


def _read(fd: int, size: int) -> bytes:
    data = b""
    while len(data) < size and (chunk := os.read(fd, size - len(data))):
        data += chunk
    return data
