import pytest

from tests.support import vendors


@pytest.fixture
def home(monkeypatch, tmp_path):
    """The home of a new user who has both real CLIs and no login, and is in an empty project."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return vendors.install(monkeypatch, tmp_path)


@pytest.fixture(params=vendors.PROVIDERS)
def provider(request, home):
    return request.param
