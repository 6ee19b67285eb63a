"""Where a pytest run keeps our cache: in pytest's own."""

from pathlib import Path

import pytest

from pytest_xcb.cache.store import FILE, Store
from pytest_xcb.sandbox.git import is_tracked


def open_store(config: pytest.Config) -> Store | None:
    """None if it is turned off, or if Git tracks it: a pull request must not bring its own verdicts."""
    cache: pytest.Cache | None = getattr(config, "cache", None)
    if cache is None or config.option.xcb_no_cache:
        return None
    try:
        folder: Path = cache.mkdir("xcb")
    except OSError:
        return None
    return None if (folder / FILE).is_symlink() or is_tracked((folder / FILE).resolve()) else Store(folder)
