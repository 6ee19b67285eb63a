"""The seccomp filter of a jail: what Landlock and the namespaces leave open."""

import errno
import functools
import os
import socket
from typing import Literal

from pytest_xcb.sandbox.keeper import landlock, syscalls
from pytest_xcb.sandbox.keeper.bpf import ALLOW, ASK_KEEPER, Code, answer, assemble, refuse, when
from pytest_xcb.sandbox.keeper.broker import METADATA_CALLS, SERVER_CALLS
from pytest_xcb.sandbox.keeper.lookups import LOOKUP_CALLS
from pytest_xcb.sandbox.nested import SIGNAL_CALLS, SIGNAL_OWNER_FCNTLS, SIGNAL_OWNER_IOCTLS

_REACH_INTO_PROCESSES = "ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp"
_OUTLIVE_A_RUN = """shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl
    mq_open mq_unlink add_key request_key keyctl"""
_CHANGE_THE_WALLS = "unshare setns mount umount2 pivot_root chroot open_tree fsopen fspick mount_setattr"
_REACH_INTO_THE_KERNEL = """io_uring_setup bpf perf_event_open userfaultfd syslog open_by_handle_at
    fanotify_init migrate_pages move_pages"""
_SET_ATTRIBUTES = "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr"
_SCHEDULE = "prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler"
_NEW_NAMESPACES = 0x7E020000
_CLONE_PARENT = 0x8000  # It would leave the fork server a zombie, for the next run to find.
_TYPE_INTO_A_TERMINAL = [0x5412, 0x541C]  # TIOCSTI, TIOCLINUX
# FS_IOC_SETFLAGS, FSSETXATTR, SETVERSION (two), ENABLE_VERITY and SET_ENCRYPTION_POLICY need no write access.
_SET_FILE_FLAGS = [0x40086602, 0x401C5820, 0x40087602, 0x40086604, 0x40806685, 0x800C6613]

_EMPTY_PATH = 0x1000  # With this flag, a call is about an open file.
_FAST_OPEN = 0x20000000  # With this flag, sending connects.
_IP_OPTIONS, _IPV6_ROUTES = [4], [1, 6, 57]  # IPV6_ADDRFORM, IPV6_2292PKTOPTIONS, IPV6_RTHDR

Sockets = Literal["unwatched", "connect", "serve"]
"""How far the keeper takes part in a jail's TCP."""

_ALLOWED, _REFUSED = answer(ALLOW), refuse()


@functools.cache
def jail_filter(
    namespaces: bool, abi: int, sockets: Sockets, machine: str | None = None, lookups: bool = False
) -> tuple[bytes, dict[int, str]]:
    """The program, and the calls that it hands to the keeper."""
    rules = _always()
    brokered: list[str] = []
    if namespaces:
        families = [socket.AF_UNIX, socket.AF_INET, socket.AF_INET6]
        rules["socket"] = rules["socketpair"] = when(0, [*families], _ALLOWED, refuse(errno.EAFNOSUPPORT))
    else:
        rules |= _without_namespaces(abi)
        brokered += [name for name in METADATA_CALLS if name != "truncate" or abi < landlock.ABI_TRUNCATE]
        if sockets != "unwatched":
            rules |= _with_tcp(rules["socket"])
            rules["listen"] = refuse(errno.EACCES)
        brokered += SERVER_CALLS if sockets == "serve" else []
        brokered += SIGNAL_CALLS if abi < landlock.ABI_SCOPES else []
    if sockets != "unwatched" or not (namespaces or abi >= landlock.ABI_UNIX):
        brokered.append("connect")
    rules |= dict.fromkeys(brokered, answer(ASK_KEEPER))
    if lookups:
        rules |= _lookups(rules)
        brokered += LOOKUP_CALLS
    numbers = syscalls.numbers(machine)
    return assemble(rules, machine), {number: name for name in brokered if (number := numbers[name])}


def _lookups(others: dict[str, Code]) -> dict[str, Code]:
    """The keeper hears of those that the other rules allow."""
    (allowed,), (asked,) = _ALLOWED, answer(ASK_KEEPER)
    rules = {
        name: [asked if step == allowed else step for step in others.get(name, _ALLOWED)]
        for name in LOOKUP_CALLS
    }
    for name, flags in (("newfstatat", 3), ("statx", 2)):
        rules[name] = when(flags, [0], rules[name], _ALLOWED, mask=_EMPTY_PATH)
    return rules


def _always() -> dict[str, Code]:
    denied = f"{_REACH_INTO_PROCESSES} {_OUTLIVE_A_RUN} {_CHANGE_THE_WALLS} {_REACH_INTO_THE_KERNEL}"
    rules = dict.fromkeys(denied.split(), _REFUSED)
    # As on a file system without extended attributes, which `shutil.copy2` accepts.
    rules |= dict.fromkeys(_SET_ATTRIBUTES.split(), refuse(errno.ENOTSUP))
    # A process may slow or limit itself, and no other.
    rules |= dict.fromkeys(_SCHEDULE.split(), when(0, [0], _ALLOWED, _REFUSED))
    rules["setpriority"] = when(0, [0], when(1, [0], _ALLOWED, _REFUSED), _REFUSED)
    rules["ioprio_set"] = _REFUSED
    rules["clone"] = when(0, [0], _ALLOWED, _REFUSED, mask=_NEW_NAMESPACES | _CLONE_PARENT)
    rules["clone3"] = refuse(
        errno.ENOSYS
    )  # Its flags are out of a filter's sight; libc falls back to `clone`.
    rules["ioctl"] = when(1, _TYPE_INTO_A_TERMINAL + _SET_FILE_FLAGS, _REFUSED, _ALLOWED)
    return rules


def _without_namespaces(abi: int) -> dict[str, Code]:
    rules = dict.fromkeys(["inotify_init", "inotify_init1"], _REFUSED)
    rules |= dict.fromkeys(["getxattr", "lgetxattr"], refuse(errno.ENOTSUP))
    rules |= dict.fromkeys(["utime", "utimes", "futimesat"], refuse(errno.ENOSYS))  # libc uses `utimensat`.
    unix = _ALLOWED
    if abi < landlock.ABI_UNIX:  # A datagram names its receiver without `connect`.
        unix = when(1, [socket.SOCK_STREAM, socket.SOCK_SEQPACKET], _ALLOWED, _REFUSED, mask=0xF)
    rules["socket"] = rules["socketpair"] = when(0, [socket.AF_UNIX], unix, refuse(errno.EACCES))
    if abi < landlock.ABI_TRUNCATE:  # Opening for writing is Landlock's to refuse, but not this.
        unwritten, mask = [os.O_TRUNC | os.O_RDONLY, os.O_TRUNC | os.O_ACCMODE], os.O_TRUNC | os.O_ACCMODE
        rules["open"] = when(1, unwritten, refuse(errno.EACCES), _ALLOWED, mask)
        rules["openat"] = when(2, unwritten, refuse(errno.EACCES), _ALLOWED, mask)
        rules["openat2"] = refuse(errno.ENOSYS)
    if abi < landlock.ABI_SCOPES:
        rules["pidfd_send_signal"] = refuse(errno.ENOSYS)
        rules["fcntl"] = when(1, SIGNAL_OWNER_FCNTLS, _REFUSED, _ALLOWED)
        ioctls = _TYPE_INTO_A_TERMINAL + _SET_FILE_FLAGS + SIGNAL_OWNER_IOCTLS
        rules["ioctl"] = when(1, ioctls, _REFUSED, _ALLOWED)
    return rules


def _with_tcp(other_sockets: Code) -> dict[str, Code]:
    """TCP sockets on the machine's own network, with no way to name a peer but `connect`."""
    denied = refuse(errno.EACCES)
    tcp = when(1, [socket.SOCK_STREAM], when(2, [0, socket.IPPROTO_TCP], _ALLOWED, denied), denied, mask=0xF)
    rules = {"socket": when(0, [socket.AF_INET, socket.AF_INET6], tcp, other_sockets)}
    for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        rules[name] = when(flags, [0], _ALLOWED, refuse(errno.ENOTSUP), mask=_FAST_OPEN)
    of_ipv6 = when(1, [socket.IPPROTO_IPV6], when(2, _IPV6_ROUTES, denied, _ALLOWED), _ALLOWED)
    rules["setsockopt"] = when(1, [socket.IPPROTO_IP], when(2, _IP_OPTIONS, denied, _ALLOWED), of_ipv6)
    return rules
