"""The hooks that other plugins and conftest.py files may implement."""

from collections.abc import Callable, Mapping
from typing import Any

import pytest


@pytest.hookspec
def pytest_xcb_providers(config: pytest.Config) -> Mapping[str, Callable[[Any], Mapping[str, Any]]] | None:
    """Add providers for `--xcb-provider`, by name.

    A provider is called once for each role with a `pytest_xcb.RoleRequest`, and returns that role's answer.
    Its attempts are `plugin` evidence.
    """
