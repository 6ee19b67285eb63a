import pytest

from tests.support.contracts import FEES, write


@pytest.fixture
def project(tmp_path):
    """A project with the contract `fees`, not yet frozen."""
    return write(tmp_path / "the projét", FEES)
