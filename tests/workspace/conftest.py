import pytest

from tests.support import vendors
from tests.support.contracts import write
from tests.support.workspace import ADDRESS, AUTHOR


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A new user's, so that `git` and `gh` meet nothing of this machine's."""
    folder = vendors.install(monkeypatch, tmp_path)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    write(folder, {".gitconfig": f"[user]\nname = {AUTHOR}\nemail = {ADDRESS}\n"})
    return folder


@pytest.fixture
def checkout(home, tmp_path, monkeypatch):
    """The current folder, still empty."""
    folder = tmp_path / "my projéct"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder
