import pytest

from tests.support import vendors


@pytest.fixture
def home(monkeypatch, tmp_path):
    """The home of a new user who has both CLIs and no login."""
    return vendors.install(monkeypatch, tmp_path)


@pytest.fixture(params=vendors.PROVIDERS)
def provider(request):
    return request.param
