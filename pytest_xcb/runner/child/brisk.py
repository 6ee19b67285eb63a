"""Spares a test that has no fixture the set-up and tear-down phases, which cost more than most tests.

Its call still goes through pytest's hooks. Cold runs never come here, so they check this path.
"""

from typing import Any

import pytest
from _pytest.logging import caplog_records_key
from _pytest.outcomes import Exit

_PHASE_HOOKS = (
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
)
_OWN_MODULES = ("_pytest.", f"{__package__}.")


def nothing_else_listens(config: pytest.Config) -> bool:
    """Whether only pytest itself has a say in how a test runs."""
    hooks = [getattr(config.hook, name) for name in _PHASE_HOOKS]
    modules = [
        str(implementation.function.__module__) for hook in hooks for implementation in hook.get_hookimpls()
    ]
    return all(module.startswith(_OWN_MODULES) for module in modules) and config.pluginmanager.has_plugin(
        "logging-plugin"
    )


def arguments_of(item: pytest.Item) -> dict[str, Any] | None:
    """The test's arguments, if it is a plain function with only `parametrize` to give it any."""
    if type(item) is not pytest.Function or any(mark.name != "parametrize" for mark in item.iter_markers()):
        return None
    definitions = item._fixtureinfo.name2fixturedefs
    for name in item.fixturenames:
        if name not in definitions or definitions[name][-1].func.__name__ != "get_direct_param_fixture_func":
            return None
    return {name: item.callspec.params[name] for name in item.fixturenames}


def run(
    item: pytest.Item, following: pytest.Item | None, arguments: dict[str, Any]
) -> list[pytest.TestReport]:
    """The reports of the phases that raised. None means that the test passed."""
    assert isinstance(item, pytest.Function) and item.parent is not None
    state, hook, parent = item.session._setupstate, item.config.hook, item.parent
    item.funcargs = arguments
    item.stash[caplog_records_key] = {}
    reports = [] if parent in state.stack else _phase(item, "setup", lambda: state.setup(parent))  # type: ignore[arg-type]
    reports = reports or _phase(item, "call", lambda: hook.pytest_runtest_call(item=item))
    if following is None or following.parent is not parent:
        reports += _phase(item, "teardown", lambda: state.teardown_exact(following))
    return reports


def _phase(item: pytest.Item, when: Any, work: Any) -> list[pytest.TestReport]:
    call = pytest.CallInfo.from_call(work, when, reraise=(Exit, KeyboardInterrupt))
    return [] if call.excinfo is None else [item.config.hook.pytest_runtest_makereport(item=item, call=call)]
