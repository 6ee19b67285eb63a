"""Tells the keeper's record of lookups which file is being collected, or which test is being run."""

import os
from collections.abc import Callable, Generator
from contextlib import suppress

import pytest

from pytest_xcb.sandbox.keeper.lookups import STEP

_LONGEST_NAME = 1000


class Steps:
    """A pytest plugin. A step without a name is the session's own, such as loading a conftest."""

    def __init__(
        self, name_of_file: Callable[[pytest.File], str], name_of_test: Callable[[pytest.Item], str]
    ) -> None:
        self._name_of_file, self._name_of_test = name_of_file, name_of_test
        self._access = os.access  # Bound now, because tests patch it.

    def _begin(self, name: str) -> None:
        with suppress(ValueError):
            self._access(STEP + name[:_LONGEST_NAME].encode(), os.F_OK)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        file = next((node for node in collector.listchain() if isinstance(node, pytest.File)), None)
        self._begin(self._name_of_file(file) if file else "")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Generator[None, None, None]:
        self._begin("")
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._begin(self._name_of_test(item))
        return (yield)
