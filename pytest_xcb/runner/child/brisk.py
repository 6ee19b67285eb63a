"""Runs a test that has no fixture without pytest's hooks, which cost a fresh fork more than most tests.

What pytest's own plugins do around a call that can change its outcome is done here: warning filters, log
handlers, and exceptions from threads and finalizers. Cold runs never come here, so they check this path.
"""

import functools
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import pytest
from _pytest.assertion import util
from _pytest.compat import is_async_function
from _pytest.logging import catching_logs
from _pytest.nodes import Node
from _pytest.outcomes import Exit, Failed
from _pytest.unittest import TestCaseFunction, UnitTestCase
from _pytest.warnings import catch_warnings_for_item

from pytest_xcb.runner.child.failures import Described, Describer

_HOOKS = (
    "pytest_assertion_pass",
    "pytest_assertrepr_compare",
    "pytest_exception_interact",
    "pytest_fixture_post_finalizer",
    "pytest_fixture_setup",
    "pytest_pyfunc_call",
    "pytest_runtest_call",
    "pytest_runtest_logfinish",
    "pytest_runtest_logreport",
    "pytest_runtest_logstart",
    "pytest_runtest_makereport",
    "pytest_runtest_protocol",
    "pytest_runtest_setup",
    "pytest_runtest_teardown",
    "pytest_warning_recorded",
)
_OWN_MODULES = ("_pytest.", f"{__package__}.")
_PACKAGE_SETUP = frozenset(
    {"__getattr__", "pytest_plugins", "setUpModule", "setup_module", "tearDownModule", "teardown_module"}
)
_LATE_EXCEPTIONS = ("_pytest.threadexception", "_pytest.unraisableexception")


class PlainFailure(NamedTuple):
    """As much of a `TestReport` as the conductor reads."""

    longrepr: Described
    when: str
    outcome: str = "failed"


Report = pytest.TestReport | PlainFailure


def applies(config: pytest.Config) -> bool:
    """Whether only pytest itself has a say in how a test runs."""
    hooks = [getattr(config.hook, name) for name in _HOOKS]
    modules = [str(each.function.__module__) for hook in hooks for each in hook.get_hookimpls()]
    return (
        all(module.startswith(_OWN_MODULES) for module in modules)
        and all(map(config.pluginmanager.has_plugin, ("logging-plugin", "warnings")))
        and not getattr(sys.flags, "context_aware_warnings", False)
    )


class Brisk:
    def __init__(self, session: pytest.Session, describer: Describer) -> None:
        self._config = config = session.config
        self._state, self._describer = session._setupstate, describer
        with catch_warnings_for_item(config, config.hook, "runtest", None):
            self._filters = list(warnings.filters)
        self._logging: Any = config.pluginmanager.get_plugin("logging-plugin")
        self._late_checks = [
            each.function
            for each in reversed(config.hook.pytest_runtest_call.get_hookimpls())
            if each.function.__module__ in _LATE_EXCEPTIONS
        ]
        self._needs_setup = functools.cache(_needs_setup)
        self._arguments = functools.cache(_arguments_of)

    def can_run(self, item: pytest.Item) -> bool:
        """Remembered, so a server that asks about every test spares its children the work."""
        if self._arguments(item) is None:
            return False
        self._needs_setup(item.parent)
        return True

    def run(self, item: pytest.Item, following: pytest.Item | None) -> list[Report]:
        """The reports of what raised. None means that the test passed."""
        parent, logs, reports = item.parent, self._logging, []
        with (
            warnings.catch_warnings(record=True),
            catching_logs(logs.caplog_handler, logs.log_level) as caplog,
            catching_logs(logs.report_handler, logs.log_level) as shown,
        ):
            warnings.filters[:] = self._filters  # type: ignore[index]
            if self._needs_setup(parent) and parent not in self._state.stack:
                reports += self._phase(item, "setup", lambda: self._state.setup(parent))  # type: ignore[arg-type]
            reports = reports or self._call(item)
            if following is None or following.parent is not parent:
                reports += self._phase(item, "teardown", lambda: self._leave(item, following))
            elif isinstance(item, TestCaseFunction):
                reports += self._phase(item, "teardown", lambda: self._hand_on_cleanups(item, following))
            elif reports:  # What its threads raised must not fall on the next test.
                reports += self._phase(item, "teardown", lambda: None)
        if shown.records:
            caplog.reset()
            shown.reset()
        return reports

    def _call(self, item: pytest.Item) -> list[Report]:
        os.environ["PYTEST_CURRENT_TEST"] = f"{item.nodeid} (call)".replace("\0", "(null)")
        util._config, util._reprcompare = self._config, self._compared
        if not isinstance(item, TestCaseFunction):
            return self._phase(item, "call", lambda: self._call_function(item))
        reports = self._phase(item, "call", item.runtest)
        errors, item._excinfo = item._excinfo or [], None  # unittest hands them to the item.
        if errors:  # pytest takes one for each phase, in place of what the phase raised.
            reports = self._reported(item, "call", errors[0].value)
            for error in errors[1:2]:
                reports += self._reported(item, "teardown", error.value)
        item._explicit_tearDown = None
        item.teardown()
        return reports

    def _call_function(self, item: Any) -> None:
        item.funcargs = arguments = self._arguments(item) or {}
        result = item.obj(**{name: arguments[name] for name in item._fixtureinfo.argnames})
        if result is not None:
            item.obj = lambda **_: result
            item.runtest()  # pytest says what it makes of that.

    def _compared(self, operator: str, left: object, right: object) -> None:
        self._describer.compared(left, right)

    def _hand_on_cleanups(self, item: Any, following: pytest.Item) -> None:
        """pytest runs a class's cleanups from a fixture, which a skipped test never sets up."""
        if item.cls._class_cleanups and not self.can_run(following):
            self._state.setup(item.parent)
            item.parent.addfinalizer(functools.partial(_clean_up, item.cls))

    def _leave(self, item: pytest.Item, following: pytest.Item | None) -> None:
        try:
            if isinstance(item, TestCaseFunction):
                _clean_up(item.cls)
        finally:
            if self._state.stack:
                self._state.teardown_exact(following)

    def _phase(self, item: pytest.Item, when: str, work: Callable[[], object]) -> list[Report]:
        try:
            work()
            for check in self._late_checks:
                check(item)
        except BaseException as error:
            return self._reported(item, when, error)
        return []

    def _reported(self, item: pytest.Item, when: Any, error: BaseException) -> list[Report]:
        if type(error) is Failed or (isinstance(error, Exception) and not isinstance(error, _not_failures())):
            return [PlainFailure(self._describer.describe(item, error), when)]

        def again() -> None:
            raise error

        call = pytest.CallInfo.from_call(again, when, reraise=(Exit, KeyboardInterrupt))
        return [self._config.hook.pytest_runtest_makereport(item=item, call=call)]


def _clean_up(case_class: Any) -> None:
    case_class.doClassCleanups()
    for _, error, _ in getattr(case_class, "tearDown_exceptions", ()):
        raise error


def _not_failures() -> tuple[type[Exception], ...]:
    return Exit, getattr(sys.modules.get("unittest"), "SkipTest", Exit)


def _needs_setup(holder: Any) -> bool:
    """Whether any collector around a module's or a class's tests does something when it is set up."""
    name = holder.module.__name__
    for node in holder.iter_parents():
        if type(node) is pytest.Package:
            name = name.rpartition(".")[0]
            package = getattr(sys.modules.get(name), "__dict__", {})
            if package.get("__file__") != f"{node.path}/__init__.py" or package.keys() & _PACKAGE_SETUP:
                return True
        elif (type(node).setup, type(node).teardown) != (Node.setup, Node.teardown):
            return True
    return False


def _arguments_of(item: pytest.Item) -> dict[str, Any] | None:
    """The test's arguments, if it is a plain one with only `parametrize` to give it any."""
    if not isinstance(item, pytest.Function) or any(m.name != "parametrize" for m in item.iter_markers()):
        return None
    if type(item.parent) not in (pytest.Module, pytest.Class, UnitTestCase):
        return None
    if type(item) is TestCaseFunction:
        return {} if _has_no_class_fixture(item) else None
    if type(item) is not pytest.Function or is_async_function(item.obj):
        return None
    definitions = item._fixtureinfo.name2fixturedefs
    for name in item.fixturenames:
        if name not in definitions or definitions[name][-1].func.__name__ != "get_direct_param_fixture_func":
            return None
        if definitions[name][-1].scope != "function":  # pytest then reuses an earlier case's equal value.
            return None
    return {name: item.callspec.params[name] for name in item.fixturenames}


def _has_no_class_fixture(item: TestCaseFunction) -> bool:
    """pytest gives every `TestCase` one, which calls two methods that are empty unless they are replaced."""
    base = sys.modules["unittest"].TestCase
    return (
        set(item.fixturenames) <= {f"_unittest_setUpClass_fixture_{item.cls.__qualname__}", "request"}
        and all(
            getattr(getattr(item.cls, name), "__func__", None) is getattr(base, name).__func__
            for name in ("setUpClass", "tearDownClass")
        )
        and "twisted.trial.unittest" not in sys.modules
    )
