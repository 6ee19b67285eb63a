"""A plugin that keeps a project's tests working without the plugins that runs leave out, ours included."""

import pytest

_MARKERS = ("flaky", "no_cover", "timeout", "xcb", "xdist_group")


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    # A conftest may implement their hooks, which pytest would refuse as unknown.
    config.pluginmanager.check_pending = lambda: None  # type: ignore[method-assign]


@pytest.fixture(scope="session")
def worker_id() -> str:
    """As pytest-xdist answers when it distributes nothing."""
    return "master"


@pytest.fixture
def xcb_contract() -> None:
    pytest.skip("Contracts are hidden from this run.")


@pytest.fixture
def xcb_qualify(xcb_contract: None) -> None:
    pass
