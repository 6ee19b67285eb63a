"""The fixtures. The collected exercises use them too, so a conftest.py can replace one role."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_xcb.api import Contract, Qualification
    from pytest_xcb.exercise.panel import Panel
    from pytest_xcb.roles.request import RoleRequest

Role = Callable[["RoleRequest"], Mapping[str, Any]]


@pytest.fixture
def _xcb_panel() -> "Panel":
    from pytest_xcb.exercise.panel import Panel

    return Panel()


@pytest.fixture
def xcb_contract(request: pytest.FixtureRequest) -> "Contract":
    """The public part of the contract that the `xcb` marker names, checked against its lock."""
    from pytest_xcb.plugin.qualifying import public_contract

    return public_contract(request.node)


@pytest.fixture
def xcb_architect(_xcb_panel: "Panel") -> Role:
    """Takes a `RoleRequest` and returns the plan. Override it to replace or wrap the provider's architect."""
    return _xcb_panel.answer


@pytest.fixture
def xcb_author(_xcb_panel: "Panel") -> Role:
    """Takes a `RoleRequest` and returns `{"files": [{"path": ..., "content": ...}]}`."""
    return _xcb_panel.answer


@pytest.fixture
def xcb_reviewer(_xcb_panel: "Panel") -> Role:
    """Takes a `RoleRequest` and returns `{"approved": ..., "reasons": [...]}`."""
    return _xcb_panel.answer


@pytest.fixture
def xcb_qualify(
    request: pytest.FixtureRequest,
    _xcb_panel: "Panel",
    xcb_architect: Role,
    xcb_author: Role,
    xcb_reviewer: Role,
) -> Callable[..., "Qualification"]:
    """Makes one attempt with the role fixtures, or on `candidate`: a path, or file names with their text."""
    from pytest_xcb.plugin.qualifying import Qualifier

    return Qualifier(request.node, _xcb_panel, (xcb_architect, xcb_author, xcb_reviewer))
