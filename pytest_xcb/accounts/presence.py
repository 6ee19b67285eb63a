"""Whether a recorded process still exists. Nothing here starts or signals one.

A pid alone proves nothing, since pids are reused and mean other things in another container. So a process
is known by its pid, its moment of birth and its pid space, and it also holds a *witness*: a lock on an empty
file, which the kernel drops only when every process that inherited it has ended or closed it.
"""

import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path

from pytest_xcb.accounts.database import state_folder
from pytest_xcb.diagnostics import accounts as codes

MARKER = "XCB_PROCESS"
"""Set for each launched process, so that a descendant which left its group can still be found."""

_WITNESSES = "witnesses"
_NETWORK_FILE_SYSTEMS = frozenset(
    ["nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "9p", "ceph", "lustre", "gpfs"]
    + [f"fuse.{name}" for name in ("sshfs", "glusterfs", "rclone")]
)


def pid_space() -> str:
    """Names the boot and the pid namespace in which our pids have their meaning."""
    if sys.platform != "linux":
        return ""  # Births are wall-clock times there, which a reboot does not repeat.
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}/{os.stat('/proc/self/ns/pid').st_ino}"


def birth(pid: int) -> str | None:
    """When the living process with this pid began; `None` if there is none, or only a zombie."""
    if sys.platform == "linux":
        # Ticks since boot: psutil's figure moves when the clock is set.
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except (FileNotFoundError, ProcessLookupError, PermissionError):  # The last is another user's.
            return None
        dead = fields[0] in b"ZX" and fields[17] == b"1"  # A leader may end before its other threads.
        return None if dead else fields[19].decode()
    import psutil

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else f"{process.create_time():.3f}"
    except psutil.NoSuchProcess:
        return None


def is_alive(pid: int, born: str | None, space: str) -> bool:
    return born is not None and space == pid_space() and birth(pid) == born


def descendants(process_id: str, pid: int | None, born: str | None, space: str) -> list[int]:
    """The living processes that carry this launch's marker or are still in its session."""
    import psutil

    # A pid is not reused while a session has it as its id, so another process with it means ours ended.
    session = pid if pid and space == pid_space() and birth(pid) in (None, born) else None
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            ours = os.getsid(process.pid) == session or process.environ().get(MARKER) == process_id
            if ours and birth(process.pid):
                found.append(process.pid)
    return found


def network_file_system(state: Path | None) -> str | None:
    """The type of the state folder's mount if it is shared: another machine's processes would seem dead."""
    import psutil

    folder = state_folder(state).resolve()
    # Of mounts on one point the last is in force, as is an NFS mount over its automounter's.
    types = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    found = next((types[place] for place in (folder, *folder.parents) if place in types), None)
    return found if found in _NETWORK_FILE_SYSTEMS else None


def hold_witness(state: Path | None, name: str) -> int:
    """Lock a new witness, and return the descriptor that keeps it locked."""
    path = _witness(state, name)
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        # On NFS, an exclusive lock needs a descriptor that can write.
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError as error:
        raise codes.STATE_UNUSABLE.error(_WITNESSES, detail=error.strerror or "") from None
    return descriptor


def witness_is_held(state: Path | None, name: str) -> bool:
    try:
        with _witness(state, name).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:
        return True
    return False


def discard_witness(state: Path | None, name: str) -> None:
    with suppress(OSError):
        _witness(state, name).unlink()


def _witness(state: Path | None, name: str) -> Path:
    return state_folder(state) / _WITNESSES / name
