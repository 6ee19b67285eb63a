"""Finds and signals the descendants of a process, through Linux's `/proc`."""

import os

_PIDFD_SEND_SIGNAL, _SIGKILL = 424, 9

# Positions in /proc/PID/stat, counted from the field after the command's name.
STATE, PARENT, GROUP, OWN_TIME, REAPED_TIME, THREADS, BORN, RESIDENT = 0, 1, 2, 11, 13, 17, 19, 21


def read(path: str) -> bytes:
    """A small file of `/proc`; empty if its process has gone."""
    try:
        fd = os.open(path, os.O_RDONLY)
        try:
            return os.read(fd, 4096)
        finally:
            os.close(fd)
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def status(folder: str) -> list[bytes]:
    return read(f"{folder}/stat").rpartition(b")")[2].split()


def is_dead(fields: list[bytes]) -> bool:
    # A process whose first thread has ended shows as a zombie while the others run on.
    return not fields or (fields[STATE] in b"ZX" and int(fields[THREADS]) <= 1)


class Tree:
    """The processes below `root`, which must be a subreaper so that none can leave."""

    def __init__(self, root: int, proc: str = "/proc") -> None:
        self.root, self.proc = root, proc
        self._born = int((status(f"{proc}/{root}") or [b"0"] * 20)[BORN])
        # No process moves into or out of the tree, so each is looked at once.
        # The inode tells a reused pid from its earlier owner.
        self._inside: dict[tuple[str, int], bool] = {}
        self.settled = False
        """Whether the last scan met nothing that could have forked out of its sight."""

    def scan(self) -> list[int]:
        """Zombies too; older processes first."""
        with os.scandir(self.proc) as entries:
            listed = [(entry.name, entry.inode()) for entry in entries if entry.name.isdigit()]
        present = set(listed)
        inside = {key: ours for key, ours in self._inside.items() if key in present}
        self.settled = True
        for key in listed:
            if key not in inside:
                ours = self.holds(int(key[0]))
                self.settled &= ours is False
                if ours is not None:
                    inside[key] = ours
        self._inside = inside
        return [int(name) for (name, _), ours in inside.items() if ours]

    def holds(self, pid: int) -> bool | None:
        """None if the process, or an ancestor, went away while we looked."""
        while pid and pid != self.root:
            fields = status(f"{self.proc}/{pid}")
            if not fields:
                return False if os.path.exists(f"{self.proc}/{pid}") else None
            if fields[THREADS] == b"0":  # Being reaped: it no longer names its parent.
                return None
            if int(fields[BORN]) < self._born:
                return False
            pid = int(fields[PARENT])
            if pid == self.root:
                return True
        return False

    def kill(self, pid: int, spared_group: int = 0) -> None:
        """With its whole group, at one stroke: a flood of forks outruns killing one by one.

        The tree has sessions of its own, so no group lies partly outside it.
        """
        fields = status(f"{self.proc}/{pid}")
        group = int(fields[GROUP]) if fields else 0
        if group > 1 and group != spared_group and self.proc == "/proc" and self.holds(pid):
            try:
                return os.killpg(group, _SIGKILL)
            except (ProcessLookupError, PermissionError):
                pass
        return self.send(pid, _SIGKILL)

    def send(self, pid: int, number: int) -> None:
        """The open folder pins the process, so a reused pid never gets the signal."""
        try:
            fd = os.open(f"{self.proc}/{pid}", os.O_RDONLY)
            try:
                if self.holds(pid):
                    self._send_pinned(fd, pid, number)
            finally:
                os.close(fd)
        except (FileNotFoundError, ProcessLookupError, PermissionError):
            pass

    def _send_pinned(self, fd: int, pid: int, number: int) -> None:
        from pytest_xcb.sandbox.keeper.kernel import call

        try:
            call("syscall", _PIDFD_SEND_SIGNAL, fd, number, None, 0)
        except OSError as error:
            if isinstance(error, ProcessLookupError) or self.proc != "/proc":
                raise
            os.kill(pid, number)  # Some container runtimes lack the call.
