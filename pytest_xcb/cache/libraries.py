"""Keeps the code of installed modules between commands, for an environment with no bytecode, as uv makes.

The controller compiled it, and runs are given a copy that they cannot change.
"""

import math
import sys
from importlib.util import MAGIC_NUMBER

from pytest_xcb.cache.host import digest
from pytest_xcb.cache.store import LASTING, MOST_BYTES, Store
from pytest_xcb.runner.bytecode import Libraries, LibraryCode

_KEY = LASTING + digest("libraries", sys.version, MAGIC_NUMBER, sys.prefix)


def load_libraries(store: Store, libraries: Libraries) -> None:
    libraries.restore(store.get(_KEY, list[LibraryCode]) or ())


def save_libraries(store: Store, libraries: Libraries, deadline: float = math.inf) -> None:
    """They get half of the store at most, before compression. None is compiled after the deadline."""
    libraries.compile_wanted(deadline)
    if libraries.has_grown:
        kept, room = [], MOST_BYTES // 2
        for module in libraries.export():
            if (room := room - len(module[2])) < 0:
                break
            kept.append(module)
        store.put(_KEY, kept)
        store.save()
