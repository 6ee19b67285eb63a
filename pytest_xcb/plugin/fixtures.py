"""The fixtures. The collected exercises use them too, so a conftest.py can replace one role."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_xcb.api import Contract, Qualification
    from pytest_xcb.plugin.run_context import RunContext
    from pytest_xcb.role_calls import RoleCalls
    from pytest_xcb.roles.request import RoleRequest

Role = Callable[["RoleRequest"], Mapping[str, Any]]


@pytest.fixture
def _xcb_marked(request: pytest.FixtureRequest) -> tuple["RunContext", str]:
    from pytest_xcb.diagnostics.exercise import MARKER_MISSING, NO_CONTRACTS
    from pytest_xcb.plugin.activation import ACTIVATION
    from pytest_xcb.plugin.collection import marked_contract
    from pytest_xcb.plugin.errors import item_failures

    with item_failures():
        if (name := marked_contract(request.node)) is None:
            raise MARKER_MISSING.error(request.node.nodeid)
        if ACTIVATION not in request.config.stash:
            raise NO_CONTRACTS.error()
        return request.config.stash[ACTIVATION].context(), name


@pytest.fixture
def _xcb_role_calls(_xcb_marked: object) -> "RoleCalls":
    from pytest_xcb.role_calls import RoleCalls

    return RoleCalls()


@pytest.fixture
def xcb_contract(_xcb_marked: tuple["RunContext", str]) -> "Contract":
    """The public part of the contract that the `xcb` marker names, checked against its lock."""
    from pytest_xcb.plugin.qualifying import public_contract

    return public_contract(*_xcb_marked)


@pytest.fixture
def xcb_architect(_xcb_role_calls: "RoleCalls") -> Role:
    """Takes a `RoleRequest` and returns the plan. Override it to replace or wrap the provider's architect."""
    return _xcb_role_calls.answer


@pytest.fixture
def xcb_author(_xcb_role_calls: "RoleCalls") -> Role:
    """Takes a `RoleRequest` and returns `{"files": [{"path": ..., "content": ...}]}`."""
    return _xcb_role_calls.answer


@pytest.fixture
def xcb_reviewer(_xcb_role_calls: "RoleCalls") -> Role:
    """Takes a `RoleRequest` and returns `{"approved": ..., "reasons": [...]}`."""
    return _xcb_role_calls.answer


@pytest.fixture
def xcb_qualify(
    request: pytest.FixtureRequest,
    _xcb_marked: tuple["RunContext", str],
    _xcb_role_calls: "RoleCalls",
    xcb_architect: Role,
    xcb_author: Role,
    xcb_reviewer: Role,
) -> Callable[..., "Qualification"]:
    """Makes one attempt with the role fixtures, or on `candidate`: a path, or file names with their text."""
    from pytest_xcb.plugin.qualifying import Qualifier

    return Qualifier(request.node, *_xcb_marked, _xcb_role_calls, (xcb_architect, xcb_author, xcb_reviewer))
