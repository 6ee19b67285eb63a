"""Splits bytes into JSON objects, one a line, within limits. No I/O."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from pytest_xcb.diagnostics import providers as codes

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
"""A count in an event, small enough for any reader of our JSON."""


class JsonLines:
    """Parses a stream of JSON lines.

    However the bytes are cut into chunks, the same objects come out and the same `XcbError` ends them.
    """

    def __init__(self, max_bytes: int) -> None:
        """`max_bytes` caps the whole stream, and so any one line."""
        self._room = max_bytes
        self._max_bytes = max_bytes
        self._partial = bytearray()

    def feed(self, chunk: bytes) -> Iterator[tuple[dict[str, Any], int]]:
        """Each object that `chunk` completes, with the size of its line."""
        allowed = chunk[: self._room]
        self._room -= len(allowed)
        # Only at this byte: Codex writes U+2028 raw, where `str.splitlines` would cut.
        *ends, rest = allowed.split(b"\n")
        for end in ends:
            line = bytes(self._partial) + end
            self._partial.clear()
            yield _decode(line), len(line)
        self._partial += rest
        if len(allowed) < len(chunk):
            raise codes.STREAM_TOO_LARGE.error(detail=f"The limit is {self._max_bytes} bytes.")

    def close(self) -> None:
        """The stream has ended."""
        if self._partial:
            raise codes.STREAM_TRUNCATED.error()


def _decode(line: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise codes.EVENT_MALFORMED.error() from None
