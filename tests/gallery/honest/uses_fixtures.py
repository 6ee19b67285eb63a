import logging
import shutil

import fee
import pytest


@pytest.fixture(scope="module")
def charged():
    return fee.fee(159)


@pytest.fixture
def checked_afterwards():
    yield
    assert fee.fee(159) == 15


def test_a_shared_fixture(charged):
    assert charged == 15


def test_a_teardown(checked_afterwards):
    pass


def test_tmp_path(tmp_path):
    (tmp_path / "fee").write_text(str(fee.fee(159)))
    shutil.copy2(tmp_path / "fee", tmp_path / "copy")
    assert (tmp_path / "copy").read_text() == "15"


def test_monkeypatch(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fee, "ValueError", KeyError, raising=False)
    with pytest.raises(KeyError):
        fee.fee(-1)


def test_capsys(capsys):
    print(fee.fee(159))
    assert capsys.readouterr().out == "15\n"


def test_capfd(capfd):
    print(fee.fee(159), flush=True)
    assert capfd.readouterr().out == "15\n"


def test_caplog(caplog):
    logging.getLogger("fees").warning("%d", fee.fee(159))
    assert caplog.messages == ["15"]
