"""Keeps the project's conftests out of the session that only leads a scan. Each run has them in full."""

from types import ModuleType

import pytest

_KEPT = ("pytest_unconfigure", "pytest_xcb_", "pytest_xdist_", "pytest_configure_node", "pytest_testnode")


def set_conftests_aside(plugins: pytest.PytestPluginManager) -> None:
    """Their other hooks expect the project's own tests, and what they write would be copied for every run."""
    for name, plugin in plugins.list_name_plugin():
        if isinstance(plugin, ModuleType) and name.endswith("conftest.py"):
            kept = ModuleType(plugin.__name__)
            vars(kept).update(
                (hook, function) for hook, function in vars(plugin).items() if hook.startswith(_KEPT)
            )
            plugins.unregister(plugin)
            plugins.register(kept, f"xcb-kept-{name}-hooks")
