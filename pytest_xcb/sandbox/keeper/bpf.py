"""Assembles and installs seccomp filters.

py-landlock and seccompy would do part of this, but both are before 1.0, py-landlock does not know the
right that guards unix sockets, and every import here is paid on every launch.
"""

import errno
import os

from pytest_xcb.sandbox.keeper import kernel, syscalls

ALLOW, ASK_KEEPER, _ERRNO, _KILL = 0x7FFF0000, 0x7FC00000, 0x00050000, 0x80000000
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32

Code = list[bytes]


def _step(operation: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return bytes((operation, 0, skip_if_true, skip_if_false)) + kernel.words(operand & 0xFFFFFFFF, size=4)


def _argument(index: int) -> bytes:
    """Its low half, which is all that the kernel reads of an `int`."""
    return _step(_LOAD, 16 + 8 * index)


def answer(action: int) -> Code:
    return [_step(_RETURN, action)]


def refuse(number: int = errno.EPERM) -> Code:
    return answer(_ERRNO | number)


def when(index: int, values: list[int], then: Code, otherwise: Code, mask: int = -1) -> Code:
    """Branches on whether an argument is one of `values`."""
    tests = [_step(_IF_EQUAL, v, len(values) - 1 - at + len(otherwise)) for at, v in enumerate(values)]
    return [_argument(index), _step(_AND, mask), *tests, *otherwise, *then]


def assemble(rules: dict[str, Code], machine: str | None = None) -> bytes:
    """Calls without a rule are allowed. Those of another architecture, such as i386, are fatal."""
    machine = machine or os.uname().machine
    numbers = syscalls.numbers(machine)
    code = [_step(_LOAD, 4), _step(_IF_EQUAL, syscalls.MACHINES[machine][1], 1), *answer(_KILL)]
    code += [_step(_LOAD, 0), _step(_IF_AT_LEAST, syscalls.FIRST_UNREVIEWED, 0, 1), *refuse(errno.ENOSYS)]
    for name, body in rules.items():
        if (number := numbers[name]) is not None:
            code += [_step(_IF_EQUAL, number, 0, len(body)), *body]
    return b"".join(code + answer(ALLOW))


def install(program: bytes, *, listen: bool = False) -> int:
    """With `listen`, returns the descriptor on which `ASK_KEEPER` calls arrive."""
    code = bytearray(program)
    flags = _NEW_LISTENER if listen else 0
    if listen and kernel.version() >= (5, 19):
        flags |= _WAIT_KILLABLE
    header = kernel.words(len(code) // 8, kernel.address_of(code))
    return kernel.call("syscall", syscalls.numbers()["seccomp"], _SET_MODE_FILTER, flags, header)
