"""Where macOS keeps programs and temporary files differently. Elsewhere these give the usual places."""

import functools
import os
import subprocess
import sys

XCODE_SELECT = "/usr/bin/xcode-select"


def short_temporary_root() -> str | None:
    """The `dir` for a temporary folder in which tests may bind unix sockets.

    On macOS a socket's path must be under 104 bytes, of which the user's own temporary folder takes 56.
    """
    return "/private/tmp" if sys.platform == "darwin" else None


def system_path() -> list[str]:
    """The system's part of a jail's `PATH`.

    `/usr/bin/git` on macOS is a shim that starts `xcrun`, which writes a cache outside the jail.
    So the folders of the real programs come before it.
    """
    real: list[str] = []
    if sys.platform == "darwin":
        developer = developer_folder()
        real = ["/opt/homebrew/bin", *([f"{developer}/usr/bin"] if developer else [])]
    return ["/usr/local/bin", *real, "/usr/bin", "/bin"]


def developer_paths() -> list[str]:
    """What a jail must read to run the selected developer tools. Xcode's need the rest of the app."""
    folder = developer_folder()
    if folder is None:
        return []
    return [os.path.dirname(folder) if folder.endswith(".app/Contents/Developer") else folder]


@functools.cache
def developer_folder() -> str | None:
    """The selected Xcode or Command Line Tools. Unlike `xcrun`, this never opens the installer's dialog."""
    try:
        printed = subprocess.run([XCODE_SELECT, "--print-path"], capture_output=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return None
    folder = os.path.realpath(os.fsdecode(printed.stdout.strip()) or "/")
    return folder if folder != "/" and os.path.isfile(f"{folder}/usr/bin/git") else None
