import pytest

from tests.scan.conftest import project, runner  # noqa: F401


@pytest.fixture(autouse=True)
def one_day(monkeypatch):
    """Midnight must not end the reuse that a test expects."""
    monkeypatch.setattr("pytest_xcb.cache.inputs.today", lambda: "one day")
