"""Takes out of pytest what only serves a person at a terminal. Outcomes stay pytest's own."""

import functools
import sys
from types import FunctionType
from typing import Any

import pytest
from _pytest import fixtures


class _SilentReporter:
    """Stands where the terminal reporter stood, for code that asks for it, but implements no hook."""

    def __init__(self, reporter: object) -> None:
        self._reporter = reporter

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reporter, name)


def trim(config: pytest.Config) -> None:
    plugins = config.pluginmanager
    if reporter := plugins.get_plugin("terminalreporter"):
        plugins.unregister(reporter)
        plugins.register(_SilentReporter(reporter), "terminalreporter")
    for name in ("lfplugin", "nfplugin", "terminalprogress"):
        if plugins.has_plugin(name):
            plugins.unregister(name=name)
    # pytest's diff of two large values can take longer than the test may.
    config.hook.pytest_assertrepr_compare._remove_plugin(plugins.get_plugin("assertion"))


def spare_test_case_attributes() -> None:
    """pytest examines each attribute of a class for fixtures, and `TestCase` has a hundred methods."""

    def attributes(holder: object) -> list[str]:
        base = getattr(sys.modules.get("unittest"), "TestCase", ())
        if not isinstance(holder, base):
            return dir(holder)
        own = [holder, *(kind for kind in type(holder).__mro__ if kind not in (base, object))]
        added = {name for name, value in vars(base).items() if type(value) is not FunctionType}
        return sorted(added.union(*(getattr(each, "__dict__", ()) for each in own)))

    vars(fixtures)["dir"] = attributes


def remember_lookups(session: pytest.Session) -> None:
    """After collection no conftest is added, so what pytest works out anew for each phase is constant."""
    session.gethookproxy = functools.cache(session.gethookproxy)  # type: ignore[method-assign, assignment]


def steady_hypothesis() -> None:
    """The same examples in every run, and no deadline for a busy machine to trip."""
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "xcb", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
    )
    settings.load_profile("xcb")
