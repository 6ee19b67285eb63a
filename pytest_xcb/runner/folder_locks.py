"""Tells a folder that a live process is using from one that a killed process left behind."""

import fcntl
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from pytest_xcb.runner.stage import remove

_MARK = "claimed"


def claim(folder: Path) -> int | None:
    """A descriptor that holds the folder until it is closed or we die, or `None` if another holds it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    except OSError:
        pass  # A network file system may have no locks.
    return descriptor


def claim_scratch(folder: Path) -> int | None:
    """Have a later `sweep_scratch` remove this temporary folder if we are killed before we do."""
    descriptor = claim(folder)
    with suppress(OSError):
        if _is_claimed(folder):
            (folder / _MARK).touch()
    return descriptor


def sweep_scratch() -> None:
    """Staged copies hold faults and reference tests, so none should lie around."""
    for mark in Path(tempfile.gettempdir()).glob(f"xcb-*/{_MARK}"):
        with suppress(OSError):
            if mark.parent.lstat().st_uid == os.geteuid() and not _is_claimed(mark.parent):
                remove(str(mark.parent))


def release(descriptor: int | None) -> None:
    if descriptor is not None:
        os.close(descriptor)


def _is_claimed(folder: Path) -> bool:
    descriptor = claim(folder)
    release(descriptor)
    return descriptor is None
