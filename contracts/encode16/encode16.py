"""Unsigned 16-bit integers in network byte order."""


def encode16(value: int) -> bytes:
    """Return `value`, an integer from 0 to 65535, as two big-endian bytes."""
    if isinstance(value, bool) or not isinstance(value, int):
        raise TypeError("value must be an integer")
    if not 0 <= value <= 65535:
        raise ValueError("value must be from 0 to 65535")
    return bytes([(value >> 8) & 0xFF, value & 0xFF])
