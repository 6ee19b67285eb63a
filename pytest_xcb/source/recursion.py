"""Room for walking a deep syntax tree, such as that of a long `elif` chain."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

_FRAMES = 30_000


@contextmanager
def deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
