"""Removes secrets from a stream of output, wherever the reads happen to split it."""

from collections.abc import Iterator, Sequence

MASK = b"[redacted]"


class Scrubber:
    """Holds back the few bytes that may yet turn out to begin a secret.

    It searches with `find` and keeps the caller's own buffers: a compiled pattern would be one more copy
    of each secret, in a cache that cannot be wiped.
    """

    def __init__(self, secrets: Sequence[bytes | bytearray]) -> None:
        self._secrets = [secret for secret in secrets if secret]
        self._window = max(map(len, self._secrets), default=1) - 1
        self._pending = bytearray()
        self._masked = 0
        """How many of the pending bytes belong to a secret whose mask has been given out."""

    def feed(self, data: bytes | bytearray | memoryview) -> bytes:
        self._pending += data
        return self._release(max(0, len(self._pending) - self._window))

    def finish(self) -> bytes:
        return self._release(len(self._pending))

    def _release(self, count: int) -> bytes:
        clean, position = bytearray(), self._masked
        for start, end in sorted(self._matches_starting_before(count)):
            if start >= position:  # Otherwise it overlaps the last secret, and shares its mask.
                clean += self._pending[position:start] + MASK
            position = max(position, end)
        clean += self._pending[position:count]
        self._masked = max(0, position - count)
        self._pending[:count] = bytes(count)
        del self._pending[:count]
        return bytes(clean)

    def _matches_starting_before(self, count: int) -> Iterator[tuple[int, int]]:
        for secret in self._secrets:
            start = self._pending.find(secret)
            while 0 <= start < count:
                yield start, start + len(secret)
                start = self._pending.find(secret, start + 1)
