"""Splits a byte stream into length-prefixed frames."""


class FrameError(Exception):
    """The stream is not a sequence of frames."""


class FrameDecoder:
    def __init__(self, max_size: int = 1024) -> None:
        self._max_size = max_size
        self._buffer = b""
        self._broken = False

    @property
    def pending(self) -> int:
        """How many bytes of an unfinished frame are held."""
        return len(self._buffer)

    def feed(self, chunk: bytes) -> list[bytes]:
        """The payloads of the frames that `chunk` completes."""
        if self._broken:
            raise FrameError("the stream was already broken")
        self._buffer += chunk
        payloads = []
        while header := self._header():
            start, size = header
            if len(self._buffer) < start + size:
                break
            payloads.append(self._buffer[start : start + size])
            self._buffer = self._buffer[start + size :]
        return payloads

    def _header(self) -> tuple[int, int] | None:
        size = 0
        for index, byte in enumerate(self._buffer):
            size |= (byte & 0x7F) << (7 * index)
            if byte & 0x80:
                if index == 2:
                    raise self._break("the header is too long")
                continue
            if index and byte == 0:
                raise self._break("the header is padded")
            if size > self._max_size:
                raise self._break("the frame is too large")
            return index + 1, size
        return None

    def _break(self, reason: str) -> FrameError:
        self._broken = True
        self._buffer = b""
        return FrameError(reason)
