"""Asks Linux whether anything happened in some folders, which spares a look at each of their files."""

import os
import sys
from contextlib import suppress

# inotify's events: all but opening and reading.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_NOT_OF_UNLINKED = 0x04000000  # Such as the files in which pytest captures output.


class Watch:
    """Reports changes in folders through inotify.

    Without inotify it always reports a change, so that the caller compares every file.
    """

    def __init__(self) -> None:
        self._descriptor: int | None = None
        self._able = sys.platform == "linux"

    def add(self, folder: str) -> None:
        if self._able:
            from pytest_xcb.sandbox.keeper.kernel import call

            try:
                if self._descriptor is None:
                    self._descriptor = call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
                call("inotify_add_watch", self._descriptor, os.fsencode(folder), _CHANGES | _NOT_OF_UNLINKED)
            except OSError:  # The user's watches are used up.
                self.close()

    def anything_happened(self) -> bool:
        """Since the last time that this was asked."""
        if self._descriptor is None:
            return True
        happened = False
        with suppress(BlockingIOError):
            while os.read(self._descriptor, 65536):
                happened = True
        return happened

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor, self._able = None, False
