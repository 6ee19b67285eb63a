import signal

import pytest

from pytest_xcb.authoring.selection import FaultSelection
from pytest_xcb.cli.main import main
from pytest_xcb.runner.pool import Runner
from tests.support.contracts import FEES, write


@pytest.fixture
def project(tmp_path):
    """A project with the contract `fees`, not yet frozen."""
    return write(tmp_path / "the projét", FEES)


@pytest.fixture(scope="module")
def reference_runner():
    with Runner(jobs=2) as runner:
        yield runner


@pytest.fixture
def select(reference_runner):
    return lambda project, name="fees": FaultSelection(
        project, name, reference_runner, lambda done, total: None
    )


@pytest.fixture
def run_xcb(monkeypatch, capsys):
    """Runs the command in this process, and returns its status, stdout and stderr."""

    def run(folder, *arguments):
        monkeypatch.chdir(folder)
        return main(list(map(str, arguments))), *capsys.readouterr()

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
