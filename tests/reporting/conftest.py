import json
from types import SimpleNamespace

import pytest

from pytest_xcb.cli.main import main


@pytest.fixture
def xcb(capsys, monkeypatch):
    """Runs the command in this process."""
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(
            status=status, out=out, err=err, json=json.loads(out) if "--json" in arguments else None
        )

    return run
