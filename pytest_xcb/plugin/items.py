"""Our own pytest items, and their exemption from the project's reruns and time limits."""

import faulthandler
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_xcb.plugin.errors import item_failures
from pytest_xcb.pytest_internals import MODULE_PREFIX

if TYPE_CHECKING:
    from pytest_xcb.qualify.plan import PlannedAttempt

PLANNED: "pytest.StashKey[PlannedAttempt]" = pytest.StashKey()
_AROUND_A_TEST = {
    *(f"pytest_runtest_{step}" for step in ("setup", "call", "teardown", "makereport")),
    "pytest_exception_interact",
}
_OWN_PACKAGES = (MODULE_PREFIX, "pytest_xcb.")


class Exemptions:
    """A pytest plugin that keeps timeout and rerun plugins off our items.

    They have deadlines of their own, and one run again would be recorded twice.
    """

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> object:
        if not _is_ours(item):
            return None
        faulthandler.cancel_dump_traceback_later()
        # pytest's own protocol, ahead of that of any plugin which repeats tests.
        runner: Any = item.config.pluginmanager.get_plugin("runner")
        return runner.pytest_runtest_protocol(item, nextitem)

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item) -> bool | None:
        return _is_ours(item) or None


def _is_ours(item: pytest.Item) -> bool:
    return isinstance(item, Check) or "xcb_qualify" in getattr(item, "fixturenames", ())


class _OwnHooks:
    """The hooks for one of our items. What other plugins do around a test could skip it, or trip on it."""

    def __init__(self, item: pytest.Item) -> None:
        self._plugins, self._usual = item.config.pluginmanager, item.session.gethookproxy(item.path)

    def __getattr__(self, name: str) -> Any:
        if name not in _AROUND_A_TEST:
            return getattr(self._usual, name)
        hooks = getattr(self._plugins.hook, name).get_hookimpls()
        others = [hook.plugin for hook in hooks if not hook.function.__module__.startswith(_OWN_PACKAGES)]
        return self._plugins.subset_hook_caller(name, others)


class Check(pytest.Item):
    """An item whose failure is a diagnostic."""

    ihook: Any = property(_OwnHooks)

    def __init__(self, *, check: Callable[[], object], **arguments: object) -> None:
        super().__init__(**arguments)  # type: ignore[arg-type]
        self._check = check
        self.fixturenames: list[str] = []  # Many a conftest's hook asks every item for them.

    def runtest(self) -> None:
        with item_failures():
            self._check()

    def reportinfo(self) -> tuple[Path, int, str]:
        return (
            self.path,
            0,
            f"{self.path.parent.name}: {self.name}" if self.parent is not self.session else self.name,
        )


class Exercise(pytest.Function):
    """One planned attempt."""

    ihook: Any = property(_OwnHooks)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.parent.name}: {self.name}"
