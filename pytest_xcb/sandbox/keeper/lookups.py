"""Records the paths that a jail's programs look up. It decides nothing: every call goes on as it was made.

An entry is one of the three kinds below, an absolute path and a zero byte.
"""

import os

from pytest_xcb.sandbox.keeper.notification import AT_FDCWD, Syscall, signed

ASKED, OPENED, MADE = b"a", b"o", b"m"
STEP = b"/.xcb-step/"
"""A program looks up this and a name to say that the lookups which follow belong together."""
_MOST_BYTES = 64 * 1024 * 1024

# The kind of each call, and its arguments: a folder's descriptor, the path, `open`'s flags, or another.
LOOKUP_CALLS = {
    **dict.fromkeys(("stat", "lstat", "access", "chdir"), (ASKED, "p")),
    **dict.fromkeys(("newfstatat", "statx", "faccessat", "faccessat2"), (ASKED, "dp")),
    "open": (OPENED, "pf"),
    "openat": (OPENED, "dpf"),
    "execve": (OPENED, "p"),
    "mkdir": (MADE, "p"),
    "mkdirat": (MADE, "dp"),
    "rename": (MADE, "-p"),
    **dict.fromkeys(("renameat", "renameat2"), (MADE, "--dp")),
}


class LookupRecord:
    """Writes each lookup to a file, once for each step, unless it stays inside one of the `known` folders."""

    def __init__(self, file: int, known: list[bytes]) -> None:
        self._file, self._known = file, tuple([folder + b"/" for folder in known])
        self._in_this_step: set[bytes] = set()
        self._size = 0

    def note(self, name: str, call: Syscall) -> None:
        kind, roles = LOOKUP_CALLS[name]
        given = dict(zip(roles, call.arguments, strict=False))
        try:
            path = call.memory(given["p"], 4096).partition(b"\0")[0]
            if not path.startswith(b"/"):
                folder = signed(given.get("d", AT_FDCWD))
                start = b"cwd" if folder == AT_FDCWD else b"fd/%d" % folder
                path = os.readlink(b"/proc/%d/%s" % (call.thread, start)) + b"/" + path
            if path.startswith(STEP):
                self._in_this_step.clear()
            if not path.startswith(self._known) or b"/.." in path:
                self._add((MADE if given.get("f", 0) & os.O_CREAT else kind) + path + b"\0")
        except OSError:  # The call is about to fail too, or its caller has gone.
            return

    def _add(self, entry: bytes) -> None:
        if entry not in self._in_this_step and self._size < _MOST_BYTES:
            self._in_this_step.add(entry)
            self._size += os.write(self._file, entry)
