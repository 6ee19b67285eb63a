"""Linux calls that the standard library lacks.

They go through `_ctypes`, because importing `ctypes` itself would make every launch a fifth slower.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ctypes: "Any" = __import__("_ctypes")

PR_SET_PDEATHSIG, PR_SET_DUMPABLE = 1, 4
PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS, PR_GET_NO_NEW_PRIVS = 36, 38, 39

_Long = type("Long", (_ctypes._SimpleCData,), {"_type_": "l"})
_Int = type("Int", (_ctypes._SimpleCData,), {"_type_": "i"})
_Byte: "Any" = type("Byte", (_ctypes._SimpleCData,), {"_type_": "B"})
_FLAGS = _ctypes.FUNCFLAG_CDECL | _ctypes.FUNCFLAG_USE_ERRNO
_Function = type("Function", (_ctypes.CFuncPtr,), {"_flags_": _FLAGS, "_restype_": _Int})
_libc = type("Library", (), {"_handle": _ctypes.dlopen(None)})


def call(function: str, *arguments: int | bytes | bytearray | None) -> int:
    """Calls the C library. A `bytearray` is a buffer that the call may fill."""
    values = [address_of(value) if isinstance(value, bytearray) else value for value in arguments]
    return _checked(_Function((function, _libc))(*[_Long(v) if isinstance(v, int) else v for v in values]))


def prepared(function: str, *arguments: int) -> "Callable[[], int]":
    """A call with its arguments made ready, for a fresh fork, which pays for each page that it touches."""
    ready, values = _Function((function, _libc)), [_Long(argument) for argument in arguments]
    return lambda: _checked(ready(*values))


def _checked(result: int) -> int:
    if result == -1:
        number = _ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def prctl(option: int, value: int = 0) -> int:
    return call("prctl", option, value, 0, 0, 0)


def words(*values: int, size: int = 8) -> bytes:
    """A C structure of unsigned fields. Both supported architectures are little-endian."""
    return b"".join([value.to_bytes(size, "little") for value in values])


def address_of(buffer: bytearray) -> int:
    address: int = _ctypes.addressof(_Byte.from_buffer(buffer))
    return address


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


def version() -> tuple[int, ...]:
    parts = os.uname().release.replace("-", ".").split(".")[:2]
    return tuple([int(part) if part.isdigit() else 0 for part in parts])
