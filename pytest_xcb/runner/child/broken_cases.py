"""Keeps a function whose cases cannot be made from costing the rest of its file."""

import inspect
from collections.abc import Generator

import pytest

NOT_COLLECTED = "[not collected]"


class BrokenCases:
    """A pytest plugin for a contract's runs. Such a function becomes one failing case, with a new id.

    On the correct source that case is unsound. With a fault it earns nothing, but the other tests still run.
    """

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(
        self, collector: pytest.Collector, name: str, obj: object
    ) -> Generator[None, object, object]:
        try:
            return (yield)
        except (Exception, pytest.fail.Exception) as caught:
            if not inspect.isfunction(obj):
                raise
            error = caught

        def fail(*_: object) -> None:
            raise error

        return [pytest.Function.from_parent(collector, name=name + NOT_COLLECTED, callobj=fail)]
