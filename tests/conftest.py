import pytest

from tests.support.network import leave_the_network


def pytest_configure(config):
    # A native exercise of the shipped contracts loads this file too, and needs its network.
    if not config.getoption("xcb_execute", False):
        leave_the_network()


@pytest.fixture(autouse=True)
def private_state(tmp_path_factory, monkeypatch):
    """No test touches the user's own state store."""
    monkeypatch.setenv("XCB_STATE", str(tmp_path_factory.mktemp("state")))
