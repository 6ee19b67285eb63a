"""Linux namespaces: a file system that holds only what was granted, and private pids, loopback and IPC."""

import errno
import os

from pytest_xcb.sandbox.keeper import kernel
from pytest_xcb.sandbox.keeper.plan import COVERED, LIST, READ, WRITE, LaunchPlan

MOUNTS, _IPC, _USER, _PIDS, _NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_READ_ONLY, _NO_SUID, _NO_DEV, _NO_EXEC, _BIND, _RECURSIVE, _PRIVATE = 1, 2, 4, 8, 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _DETACH = 442, -100, 0x8000, 2
_REMOUNT = 0x20
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1

FIRST_PID = 300
"""The kernel never reuses lower ones, so a namespace holds at most `pid_max - FIRST_PID` tasks."""


def enter(kinds: int) -> None:
    """Root needs no user namespace, and so works where those are forbidden. Anyone else keeps their ids."""
    uid, gid = os.geteuid(), os.getegid()
    if uid != 0 or not _unshares(kinds):
        kernel.call("unshare", kinds | _USER)
        _write("/proc/self/setgroups", "deny")
        _write("/proc/self/uid_map", f"{uid} {uid} 1")
        _write("/proc/self/gid_map", f"{gid} {gid} 1")
    _mount(None, b"/", None, _RECURSIVE | _PRIVATE)


def _unshares(kinds: int) -> bool:
    try:
        kernel.call("unshare", kinds)
    except PermissionError:  # Root in a container.
        return False
    return True


def cover(path: bytes) -> None:
    """Puts something empty and read-only in the place of a file or a folder."""
    if os.path.isdir(path):
        _mount(b"tmpfs", path, b"tmpfs", _READ_ONLY, b"mode=0")
    else:
        _mount(b"/dev/null", path, None, _BIND)
        _restrict_mount(path, _READ_ONLY | _NO_DEV)


class Namespaces:
    """The Linux namespaces of one jail.

    The keeper creates them, and its child, which is their init, sets them up.
    """

    def __init__(self, plan: LaunchPlan) -> None:
        self._plan = plan
        enter(MOUNTS | _IPC | _PIDS | (0 if plan.network else _NETWORK))
        self._outer_proc = os.open("/proc", os.O_PATH)
        self.abilities: list[str] = []
        """What a container may refuse although it grants the namespaces."""

    def furnish(self) -> None:
        if not self._plan.network:  # Otherwise these settings would be the machine's.
            _raise_loopback()
            # A socket in TIME_WAIT would tell the next run that there was an earlier one.
            if self._set("net/ipv4/tcp_max_tw_buckets", 0) and self._set("kernel/ns_last_pid", FIRST_PID - 1):
                self.abilities.append("forgetting")
        # Before Linux 6.14, `pid_max` belongs to the whole machine. It is the only limit that binds root.
        if kernel.version() >= (6, 14) and self._set("kernel/pid_max", FIRST_PID + self._plan.tasks):
            self.abilities.append("pid limit")
        self._build_root()
        for path, right in self._plan.inside:
            _make_exception(path, right)

    def outer_pid(self) -> int:
        return int(os.readlink("self", dir_fd=self._outer_proc))

    def rewind_pids(self) -> None:
        self._set("kernel/ns_last_pid", FIRST_PID)

    def _set(self, name: str, value: int) -> bool:
        try:
            _write(f"sys/{name}", str(value), self._outer_proc)
        except OSError:
            return False
        return True

    def _build_root(self) -> None:
        # Absolute paths go on naming the old root, and relative ones the new root that lies on top of it.
        _mount(b"tmpfs", b"/", b"tmpfs", _NO_SUID, b"mode=755")
        os.chdir("/..")
        if os.path.samefile(".", "/"):
            raise OSError(0, "the new root is out of reach")
        plan = self._plan
        binds = [(path, path, right == WRITE) for path, right in plan.grants if right != LIST]
        if plan.shared_memory:
            binds.append((plan.shared_memory, b"/dev/shm", True))
        _make_skeleton(binds, plan.links)
        if plan.temporary:
            os.makedirs(b"tmp", exist_ok=True)
        for source, target, writable in binds:
            if not writable:
                _bind(source, target, read_only=True)
        self._mount_proc()
        _restrict_mount(b".", _READ_ONLY | _NO_SUID)
        for source, target, writable in binds:
            if writable:
                _bind(source, target)
        if plan.temporary:
            _mount_tmp(plan.temporary)
        _mount_terminals()
        kernel.call("pivot_root", b".", b".")
        kernel.call("umount2", b".", _DETACH)
        os.chdir("/")

    def _mount_proc(self) -> None:
        """The loader reads the link /proc/self/exe to find `$ORIGIN`. Landlock guards the files."""
        plan = self._plan
        subset = b"" if plan.landlock_abi or b"/proc" in plan.of_proc else b"subset=pid"
        try:
            _mount(b"proc", b"proc", b"proc", _READ_ONLY | _NO_SUID | _NO_DEV | _NO_EXEC, subset)
            self.abilities.append("own proc")
        except PermissionError:  # A container that masks parts of its own.
            if plan.brokered:  # The broker finds a caller by its pid in this namespace.
                raise
            if plan.landlock_abi:
                _bind(b"/proc", b"/proc", read_only=True)


def _make_skeleton(binds: list[tuple[bytes, bytes, bool]], links: list[tuple[bytes, bytes]]) -> None:
    made = {b""}

    def make_folder(path: bytes) -> None:
        if path not in made:
            make_folder(path.rpartition(b"/")[0])
            os.mkdir(path[1:])
            made.add(path)

    for folder in (b"/proc", b"/dev/pts"):
        make_folder(folder)
    for source, target, _ in binds:
        if os.path.isdir(source):
            make_folder(target)
        else:
            make_folder(target.rpartition(b"/")[0])
            os.close(os.open(target[1:], os.O_CREAT))
    standard = [(b"/dev/std" + name, b"fd/%d" % fd) for fd, name in enumerate((b"in", b"out", b"err"))]
    for path, target in [*links, *standard, (b"/dev/fd", b"/proc/self/fd"), (b"/dev/ptmx", b"pts/ptmx")]:
        make_folder(path.rpartition(b"/")[0])
        os.symlink(target, path[1:])


def _bind(source: bytes, target: bytes, read_only: bool = False) -> None:
    """Unless `mount_setattr` is missing, `read_only` is left to one later call for the whole tree."""
    one_by_one = read_only and not _has_mount_setattr()
    try:
        _mount(source, target[1:], None, _BIND if one_by_one else _BIND | _RECURSIVE)
    except FileNotFoundError:  # Removed since the plan was made.
        return
    if one_by_one:
        _restrict_mount(target[1:], _READ_ONLY | _NO_SUID)


def _make_exception(path: bytes, right: str) -> None:
    """A mount point can be neither removed nor renamed."""
    if right == COVERED:
        cover(path)
        return
    _mount(path, path, None, _BIND | _RECURSIVE)
    if right == READ:
        _restrict_mount(path, _READ_ONLY)


def _mount_tmp(folder: bytes) -> None:
    """Mounts `folder` as `/tmp`, and carries over what was granted in the real one."""
    for name in os.listdir(b"tmp"):
        granted, place = b"tmp/" + name, folder + b"/" + name
        if os.path.islink(granted):
            if not os.path.lexists(place):
                os.symlink(os.readlink(granted), place)
            continue
        if os.path.isdir(granted):
            os.makedirs(place, exist_ok=True)
        else:
            os.close(os.open(place, os.O_CREAT | os.O_NOFOLLOW, 0o644))
        _mount(granted, place, None, _BIND | _RECURSIVE)
    _bind(folder, b"/tmp")


def _mount_terminals() -> None:
    try:
        _mount(b"devpts", b"dev/pts", b"devpts", _NO_SUID | _NO_EXEC, b"newinstance,ptmxmode=666,max=64")
    except OSError:  # Tests go without terminals, as they do where there are no namespaces.
        return


def _mount(source: bytes | None, target: bytes, kind: bytes | None, flags: int, data: bytes = b"") -> None:
    kernel.call("mount", source, target, kind, flags, data)


def _restrict_mount(path: bytes, attributes: int) -> None:
    """With the mounts below it, if there is `mount_setattr`."""
    if _has_mount_setattr():
        changes = kernel.words(attributes, 0, 0, 0)
        kernel.call("syscall", _MOUNT_SETATTR, _AT_FDCWD, path, _AT_RECURSIVE, changes, len(changes))
    else:
        locked = os.statvfs(path).f_flag & (_NO_SUID | _NO_DEV | _NO_EXEC)
        _mount(None, path, None, _REMOUNT | _BIND | attributes | locked)


def _has_mount_setattr() -> bool:
    """gVisor lacks it."""
    try:
        kernel.call("syscall", _MOUNT_SETATTR, -1, None, 0, None, 0)
    except OSError as error:
        return error.errno != errno.ENOSYS
    return True


def _raise_loopback() -> None:
    handle = kernel.call("socket", 2, 2, 0)
    kernel.call(
        "ioctl", handle, _SIOCSIFFLAGS, bytearray(b"lo".ljust(16, b"\0") + kernel.words(_IFF_UP, 0, 0))
    )
    os.close(handle)


def _write(path: str, text: str, folder: int | None = None) -> None:
    fd = os.open(path, os.O_WRONLY, dir_fd=folder)
    try:
        os.write(fd, text.encode())
    finally:
        os.close(fd)
