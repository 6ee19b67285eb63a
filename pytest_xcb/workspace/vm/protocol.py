"""What the host and a guest say to each other, over one stream in each direction.

The host sends the guest's program, a tree of files, `RUN`, and then the command's input. The guest answers
`STARTED`, the command's output and how it ended; after exit status 0, the tree as it then is, and `DONE`.

This module also runs in the guest, so it imports only the standard library.
"""

import os
import stat
from collections.abc import Callable, Iterator

BOOTSTRAP = "import sys; read = sys.stdin.buffer; exec(read.read(int(read.readline())))"
"""All that a driver starts. The program comes with each command, so a base never holds an old one."""

ROOT = "/mnt"
WORK, GIT = "work", "git"
"""The two folders of the tree that the host sends, which the guest puts under `ROOT`."""
PATH = "/opt/python/bin:/usr/local/bin:/usr/bin:/bin"

# A tree. Each payload is a path, after a mode for `FOLDER` and `FILE`. A file's content follows as `DATA`.
FOLDER, FILE, DATA, UNCHANGED, IRREGULAR = b"d", b"f", b"+", b"=", b"?"
# From the host. An empty `INPUT` is the end of the command's input.
RUN, INPUT = b"R", b"0"
# From the guest.
STARTED, STDOUT, STDERR, DONE = b"S", b"1", b"2", b"."
EXITED, TIMED_OUT, NOT_STARTED, FAILED = b"X", b"T", b"N", b"F"

HEADER_BYTES = 5
CHUNK_BYTES = 64 * 1024


def frame(kind: bytes, payload: bytes = b"") -> bytes:
    return kind + len(payload).to_bytes(HEADER_BYTES - 1) + payload


def entry(kind: bytes, path: bytes, mode: int) -> bytes:
    return frame(kind, (mode & 0o777).to_bytes(2) + path)


def walk(root: bytes) -> Iterator[tuple[bytes, int]]:
    """The relative path and the mode of all below `root`, a folder before its entries. Follows no link."""
    pending = [b""]
    while pending:
        prefix = pending.pop()
        for name in os.listdir(os.path.join(root, prefix)):
            mode = os.lstat(os.path.join(root, prefix + name)).st_mode
            yield prefix + name, mode
            if stat.S_ISDIR(mode):
                pending.append(prefix + name + b"/")


def tree_frames(root: bytes, unchanged: Callable[[bytes], bool] = lambda _: False) -> Iterator[bytes]:
    for path, mode in walk(root):
        if stat.S_ISDIR(mode):
            yield entry(FOLDER, path, mode)
        elif not stat.S_ISREG(mode):
            yield frame(IRREGULAR, path)
        elif unchanged(path):
            yield frame(UNCHANGED, path)
        else:
            yield entry(FILE, path, mode)
            with open(os.path.join(root, path), "rb") as file:
                while chunk := file.read(CHUNK_BYTES):
                    yield frame(DATA, chunk)


class TreeWriter:
    """Fills an empty folder from frames that may be hostile. A bad one raises `ValueError` or `OSError`.

    It makes no link and replaces nothing, so a path that is spelled inside the folder stays inside it.
    """

    def __init__(self, root: bytes) -> None:
        self._root = root
        self._file: int | None = None

    def take(self, kind: bytes, payload: bytes) -> None:
        if kind == DATA and self._file is not None:
            while payload:
                payload = payload[os.write(self._file, payload) :]
            return
        self.close()
        mode = int.from_bytes(payload[:2]) & 0o777
        if kind == FOLDER:
            os.mkdir(folder := self.new_path(payload[2:]))
            os.chmod(folder, mode | 0o700)
        elif kind == FILE:
            self._file = os.open(self.new_path(payload[2:]), os.O_WRONLY | os.O_CREAT | os.O_EXCL)
            os.fchmod(self._file, mode)
        elif kind == IRREGULAR:  # Publication treats a named pipe as it does a link, and it leads nowhere.
            os.mkfifo(self.new_path(payload))
        else:
            raise ValueError("no part of a tree")

    def new_path(self, path: bytes) -> bytes:
        whole = os.path.join(self._root, path)
        if {b"", b".", b".."} & set(path.split(b"/")) or os.path.lexists(whole):
            raise ValueError("a path that leads outside, or comes twice")
        return whole

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None
