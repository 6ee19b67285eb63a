"""Feeds a process and collects its output, within a deadline and a size."""

import os
import selectors
import time
from dataclasses import dataclass
from typing import IO, Protocol


@dataclass(frozen=True)
class Completed:
    """How a program ended, and what it printed."""

    returncode: int
    stdout: bytes
    stderr: bytes
    timed_out: bool = False
    truncated: bool = False
    """A stream went past `max_output`. The rest of it was read and dropped."""
    gone: bool = True
    """Every descendant is proven gone."""
    over_limit: bool = False
    """It was ended because its processes together went past its jail's memory or process limit."""


class Piped(Protocol):
    """A process whose standard streams may be pipes."""

    stdin: IO[bytes] | None
    stdout: IO[bytes] | None
    stderr: IO[bytes] | None


class Capture:
    """Feeds a process its input and collects its output, without blocking on either."""

    def __init__(self, process: Piped, feed: bytes, max_output: int) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self.truncated = False
        self._stdin, self._feed, self._max_output = process.stdin, memoryview(feed), max_output
        self._selector = selectors.PollSelector()
        for stream, kept in ((process.stdout, self.stdout), (process.stderr, self.stderr)):
            if stream:
                self._selector.register(stream, selectors.EVENT_READ, kept)
        if process.stdin:
            os.set_blocking(process.stdin.fileno(), False)
            self._selector.register(process.stdin, selectors.EVENT_WRITE)

    def pump(self, seconds: float) -> bool:
        """Whether all the streams ended in that time."""
        deadline = time.monotonic() + seconds
        while self._selector.get_map() and (left := deadline - time.monotonic()) > 0:
            for key, _ in self._selector.select(left):
                if key.data is None:
                    self._write(key.fd)
                else:
                    self._read(key.fd, key.data)
        return not self._selector.get_map()

    def _read(self, fd: int, kept: bytearray) -> None:
        chunk = os.read(fd, 1 << 16)
        room = self._max_output - len(kept)
        kept += chunk[:room]
        self.truncated |= len(chunk) > room
        if not chunk:
            self._selector.unregister(fd)

    def _write(self, fd: int) -> None:
        try:
            self._feed = self._feed[os.write(fd, self._feed[: 1 << 16]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._feed = self._feed[:0]
        if not self._feed and self._stdin:
            self._selector.unregister(fd)
            self._stdin.close()
