"""Runs a command as if on another kind of Linux machine, without changing this one.

    host = Host(ordinary=True, namespaces="forbidden")
    subprocess.run(host.command([sys.executable, "-m", "pytest"], owned=[tmp_path]), cwd=tmp_path)

`owned` folders are handed to the ordinary user, and the first is also its home.
"""

import errno
import json
import os
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
ORDINARY_ID = 54321
# Containers refuse the namespace. Ubuntu 24.04 grants it and then refuses its use.
REFUSED_CALLS = {"allowed": [], "forbidden": ["unshare"], "useless": ["mount"]}
REFUSED_CALLS["gvisor"] = ["mount_setattr", "pidfd_getfd"]


@dataclass(frozen=True)
class Host:
    ordinary: bool
    namespaces: str = "allowed"

    def __str__(self):
        return f"{'ordinary' if self.ordinary else 'root'}-{self.namespaces}"

    def command(self, argv, owned=()):
        """Skips the test where this machine cannot stand in for that one."""
        import pytest

        if sys.platform != "linux":
            pytest.skip("stands in for a Linux machine")
        if os.geteuid() != 0 and not self.ordinary:
            pytest.skip("needs root")
        if os.geteuid() == 0 and self.ordinary and subprocess.run(self._wrap(["true"], ())).returncode:
            pytest.skip("root cannot become an ordinary user here")
        return self._wrap(argv, owned)

    def _wrap(self, argv, owned):
        settings = json.dumps([self.ordinary, self.namespaces, [str(folder) for folder in owned]])
        return [sys.executable, "-P", __file__, settings, *map(str, argv)]


HOSTS = [Host(ordinary, namespaces) for ordinary in (False, True) for namespaces in ("allowed", "forbidden")]


def _become_ordinary(owned):
    for folder in owned:
        for path in (folder, *folder.rglob("*")):
            os.chown(path, ORDINARY_ID, ORDINARY_ID, follow_symlinks=False)
    _open_the_way_to({Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve(), CHECKOUT, *owned})
    os.setgroups([])
    os.setgid(ORDINARY_ID)
    os.setuid(ORDINARY_ID)
    home = str(owned[0]) if owned else "/nonexistent"
    os.environ.update(HOME=home, USER="ordinary", LOGNAME="ordinary", XCB_STATE=f"{home}/.xcb-state")
    os.environ["PATH"] = os.pathsep.join(p for p in os.get_exec_path() if os.access(p, os.X_OK))


def _open_the_way_to(needed):
    """In a private mount namespace, replaces each closed folder above these by one that holds only them."""
    from pytest_xcb.sandbox.keeper import kernel, namespaces

    closed = {
        path: folder for path in needed for folder in path.parents if not folder.stat().st_mode & stat.S_IXOTH
    }
    if not closed:
        return
    cwd = os.getcwd()
    namespaces.enter(namespaces.MOUNTS)
    handles = {path: os.open(path, os.O_PATH) for path in sorted(closed)}
    for folder in set(closed.values()):
        kernel.call("mount", b"tmpfs", bytes(folder), b"tmpfs", 0, b"mode=755")
    mask = os.umask(0o022)
    for path, fd in handles.items():
        path.mkdir(parents=True, exist_ok=True)
        kernel.call("mount", b"/proc/self/fd/%d" % fd, bytes(path), None, 0x5000, None)  # A recursive bind.
    os.umask(mask)
    os.chdir(cwd if os.path.isdir(cwd) else "/")


def _refuse(calls, error):
    from pytest_xcb.sandbox.keeper import bpf, kernel

    kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
    bpf.install(bpf.assemble(dict.fromkeys(calls, bpf.refuse(error))))


if __name__ == "__main__":
    ordinary, namespaces, owned = json.loads(sys.argv[1])
    if ordinary and os.geteuid() == 0:
        _become_ordinary([Path(folder).resolve() for folder in owned])
    if REFUSED_CALLS[namespaces]:
        _refuse(REFUSED_CALLS[namespaces], errno.ENOSYS if namespaces == "gvisor" else errno.EPERM)
    os.execvp(sys.argv[2], sys.argv[2:])
