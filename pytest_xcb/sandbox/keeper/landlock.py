"""Landlock rule sets."""

import os
import stat

from pytest_xcb.sandbox.keeper import kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, REMOVE_FILE, MAKE_REG = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 5, 1 << 8
MAKE_DEVICES, REFER, TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = 1 << 6 | 1 << 11, 1 << 13, 1 << 14, 1 << 15, 1 << 16
_OF_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX
SCOPE_ABSTRACT_SOCKETS, SCOPE_SIGNALS = 1, 2
BIND_AND_CONNECT = 3

# The ABI version from which Landlock knows each thing.
ABI_REFER, ABI_TRUNCATE, ABI_TCP, ABI_IOCTL, ABI_SCOPES, ABI_UNIX = 2, 3, 4, 5, 6, 9


def abi() -> int:
    """0 where the kernel has no Landlock, or has it switched off."""
    try:
        return kernel.call("syscall", _CREATE, None, 0, 1)
    except OSError:
        return 0


def known_rights(version: int) -> int:
    later = {REFER: ABI_REFER, TRUNCATE: ABI_TRUNCATE, IOCTL_DEV: ABI_IOCTL, RESOLVE_UNIX: ABI_UNIX}
    return REFER - 1 | sum([right for right, since in later.items() if version >= since])


def restrict(handled: int, allowed: list[tuple[bytes, int]], scopes: int = 0, tcp: int = 0) -> None:
    """From now on, of the `handled` rights this thread has only those `allowed` beneath each path.

    Of the rights in `tcp` it has none.
    """
    kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
    restriction(handled, allowed, scopes, tcp)()


def restriction(
    handled: int, allowed: list[tuple[bytes, int]], scopes: int = 0, tcp: int = 0
) -> "Callable[[], None]":
    """`restrict` for later: once in this process, or once in each of its forks."""
    ruleset = kernel.call("syscall", _CREATE, kernel.words(handled, tcp, scopes), 24, 0)
    for path, rights in allowed:
        _allow(ruleset, path, rights & handled)
    take_on = kernel.prepared("syscall", _RESTRICT, ruleset, 0)

    def apply() -> None:
        take_on()
        os.close(ruleset)

    return apply


def _allow(ruleset: int, path: bytes, rights: int) -> None:
    try:
        fd = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except (FileNotFoundError, PermissionError):
        return
    try:
        if not stat.S_ISDIR(os.fstat(fd).st_mode):
            rights &= _OF_FILES
        if rights:
            kernel.call("syscall", _ADD_RULE, ruleset, 1, kernel.words(rights) + kernel.words(fd, size=4), 0)
    finally:
        os.close(fd)
