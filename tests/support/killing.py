"""Runs `xcb` and stops it at its writes. Usage: `killing.py kill N ARGS...` or `killing.py copy DIR ARGS...`.

A write is any change in the current folder, however it is made. `kill` sends SIGKILL after write number N.
`copy` instead saves the folder after every write, as `DIR/1`, `DIR/2`...: what a kill would leave there.
"""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

EVENTS = {"os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.truncate"}


def after_each_write(root, act):
    """Python announces a write before it happens, so each announcement looks at what the one before did."""

    def fingerprint():
        paths = (path for path in root.rglob("*") if ".git" not in path.parts)
        return {
            path: (status.st_ino, status.st_size, status.st_mode)
            for path in paths
            if (status := path.lstat())
        }

    seen, count, busy = fingerprint(), 0, False

    def hook(event, arguments):
        nonlocal seen, count, busy
        writes = event in EVENTS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if writes and not busy and threading.current_thread() is threading.main_thread():
            busy = True
            if (now := fingerprint()) != seen:
                seen, count = now, count + 1
                act(count)
            busy = False

    sys.addaudithook(hook)


def kill_at(write):
    return lambda count: count == write and os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    from pytest_xcb.cli.main import main

    mode, value, *arguments = sys.argv[1:]

    def copy(count):
        subprocess.run(["cp", "-a", ".", f"{value}/{count}"], check=True)

    after_each_write(Path.cwd(), kill_at(int(value)) if mode == "kill" else copy)
    sys.exit(main(arguments))
