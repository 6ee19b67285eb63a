"""Keeps the children of a jailed fork server away from the server. Cheap to import."""

import errno
import os
import sys
from collections.abc import Callable

SIGNAL_CALLS = ["kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"]
# These name a process that the kernel will signal later.
SIGNAL_OWNER_FCNTLS = [8, 15]  # F_SETOWN, F_SETOWN_EX
SIGNAL_OWNER_IOCTLS = [0x8901, 0x8902]  # FIOSETOWN, SIOCSPGRP


def prepare_separation() -> Callable[[], None]:
    """Call in the server, which must have one thread; call the result first thing in each forked child.

    The child gets a process group of its own, and on Linux it can no longer signal or trace the server.
    """
    if sys.platform == "linux":
        from pytest_xcb.sandbox.keeper import kernel, landlock, syscalls

        if syscalls.known() and kernel.prctl(kernel.PR_GET_NO_NEW_PRIVS):  # Otherwise there is no jail.
            return _by_landlock() if landlock.abi() >= landlock.ABI_SCOPES else _by_seccomp()
    return os.setpgrp


def _by_landlock() -> Callable[[], None]:
    from pytest_xcb.sandbox.keeper import landlock

    # Any layer forbids moving files between folders unless it says otherwise.
    restrict = landlock.restriction(landlock.REFER, [(b"/", landlock.REFER)], landlock.SCOPE_SIGNALS)

    def separate() -> None:
        os.setpgrp()
        restrict()

    return separate


def _by_seccomp() -> Callable[[], None]:
    """The jail already forbids tracing."""
    from pytest_xcb.sandbox.keeper import bpf, kernel, landlock

    server, group = os.getpid(), os.getpgrp()
    allowed, refused = bpf.answer(bpf.ALLOW), bpf.refuse()
    rules = dict.fromkeys(SIGNAL_CALLS, bpf.when(0, [server, -group, -1], refused, allowed))
    rules["setpgid"] = bpf.when(1, [group], refused, allowed)
    rules["pidfd_send_signal"] = bpf.refuse(errno.ENOSYS)
    rules["fcntl"] = bpf.when(1, SIGNAL_OWNER_FCNTLS, refused, allowed)
    rules["ioctl"] = bpf.when(1, SIGNAL_OWNER_IOCTLS, refused, allowed)
    program = bpf.assemble(rules)
    if landlock.abi() < landlock.ABI_REFER:  # Then nothing else keeps a child out of /proc/SERVER/mem.
        kernel.prctl(kernel.PR_SET_DUMPABLE, 0)

    def separate() -> None:
        os.setpgrp()
        kernel.prctl(kernel.PR_SET_DUMPABLE, 1)
        bpf.install(program)

    return separate
