"""The last steps before `exec`, on Linux."""

import errno
import os

from pytest_xcb.sandbox.keeper import bpf, kernel, landlock, namespaces
from pytest_xcb.sandbox.keeper.plan import DEVICE, LIST, READ, WRITE, LaunchPlan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_RIGHTS = {
    LIST: landlock.READ_DIR,
    READ: landlock.READ_DIR | landlock.READ_FILE | landlock.EXECUTE,
    DEVICE: landlock.READ_FILE | landlock.WRITE_FILE | landlock.TRUNCATE | landlock.IOCTL_DEV,
    WRITE: ~(landlock.MAKE_DEVICES | landlock.IOCTL_DEV),
}
# Folders are left alone, so that a CLI can list those around a hidden one and make its lock folders there.
_OF_CONTENTS = (
    landlock.READ_FILE
    | landlock.EXECUTE
    | landlock.WRITE_FILE
    | landlock.TRUNCATE
    | landlock.MAKE_REG
    | landlock.REMOVE_FILE
    | landlock.REFER
)
# DAC_READ_SEARCH, SYS_MODULE, SYS_RAWIO, SYS_PTRACE, SYS_ADMIN and MKNOD: root's ways round a mount.
_UNCOVERING = (2, 16, 17, 19, 21, 27)


def jail(plan: LaunchPlan, hand_over: "Callable[[int], None] | None") -> None:
    allowed = [(path, _RIGHTS[right]) for path, right in plan.grants]
    if plan.namespaces:
        allowed.append((b"/dev/pts", _RIGHTS[DEVICE]))
        _reopen_null_streams()
    if plan.shared_memory:
        allowed.append((b"/dev/shm", _RIGHTS[WRITE]))
    if plan.temporary:
        allowed.append((b"/tmp", _RIGHTS[WRITE]))
    allowed += [(path, _RIGHTS[READ]) for path in plan.of_proc]
    if plan.landlock_abi:
        scopes = landlock.SCOPE_SIGNALS | landlock.SCOPE_ABSTRACT_SOCKETS
        has_scopes = plan.landlock_abi >= landlock.ABI_SCOPES
        # On the machine's own network, only the keeper binds and connects.
        shares_network = not plan.namespaces and plan.landlock_abi >= landlock.ABI_TCP
        tcp = landlock.BIND_AND_CONNECT if shares_network else 0
        landlock.restrict(landlock.known_rights(plan.landlock_abi), allowed, scopes if has_scopes else 0, tcp)
    kernel.drop_capabilities()
    listener = bpf.install(plan.seccomp, listen=hand_over is not None)
    if hand_over:
        hand_over(listener)


def _reopen_null_streams() -> None:
    """One that was opened outside is on a writable mount, where `fchmod` would reach the real device."""
    null = os.open("/dev/null", os.O_RDWR)
    for fd in range(3):
        if os.path.sameopenfile(fd, null):
            os.dup2(null, fd)
    os.close(null)


def hide_paths(plan: LaunchPlan) -> None:
    if plan.namespaces:
        namespaces.enter(namespaces.MOUNTS)
        for path in plan.hidden:
            namespaces.cover(path)
    else:
        handled = _OF_CONTENTS & landlock.known_rights(plan.landlock_abi)
        landlock.restrict(handled, [(path, handled) for path, _ in plan.grants])
    kernel.drop_capabilities(_UNCOVERING)
    if any(map(_shows_content, plan.hidden)):
        raise OSError(errno.ENOTSUP, "a hidden file can still be read")


def _shows_content(path: bytes) -> bool:
    """Tries the file, or the first file in the folder."""
    if os.path.isdir(path):
        files = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
        path = next((file for file in files if not os.path.islink(file)), b"")
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True
