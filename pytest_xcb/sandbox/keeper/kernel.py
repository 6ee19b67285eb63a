"""Linux calls that the standard library lacks."""

import ctypes
import os

_libc = ctypes.CDLL(None, use_errno=True)

PR_SET_PDEATHSIG, PR_SET_DUMPABLE = 1, 4
PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS, PR_GET_NO_NEW_PRIVS = 36, 38, 39

Argument = int | bytes | bytearray | None


def call(function: str, *arguments: Argument) -> int:
    """Calls the C library. A `bytearray` is a buffer that the call may fill."""
    result: int = getattr(_libc, function)(*map(_convert, arguments))
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def _convert(argument: Argument) -> object:
    if isinstance(argument, int):
        return ctypes.c_long(argument)
    if isinstance(argument, bytearray):
        return (ctypes.c_char * len(argument)).from_buffer(argument)
    return argument


def prctl(option: int, value: int = 0) -> int:
    return call("prctl", option, value, 0, 0, 0)


def words(*values: int, size: int = 8) -> bytes:
    """A C structure of unsigned fields. Both supported architectures are little-endian."""
    return b"".join([value.to_bytes(size, "little") for value in values])


def address_of(buffer: bytearray) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


def drop_capabilities(dropped: range | tuple[int, ...] = range(64)) -> None:
    """For good: with no new privileges, not even root regains them by `exec`."""
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    header, sets = bytearray(words(0x20080522, 0, size=4)), bytearray(24)
    call("capget", header, sets)
    for capability in dropped:
        half, bit = divmod(capability, 32)
        for field in range(3):
            sets[12 * half + 4 * field + bit // 8] &= ~(1 << bit % 8)
    call("capset", header, sets)
