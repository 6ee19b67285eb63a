"""For tests of the store and of the commands that use it."""

import contextlib
import io
import json
import signal
import time
from dataclasses import dataclass

import pytest

from pytest_xcb.accounts import accounts, recovery, writing
from pytest_xcb.cli.main import main
from pytest_xcb.diagnostics import XcbError


def add_account(name, provider, home, leases=1):
    home.mkdir(exist_ok=True)
    with writing(None) as database:
        return accounts.add_account(database, name, provider, home, leases)


def await_clearing():
    """A killed owner's keepers take a moment to end its processes."""
    give_up = time.monotonic() + 60
    while present := [run.present for run in recovery.held_runs(None) if run.present]:
        assert time.monotonic() < give_up, present
        time.sleep(0.01)


def raises(code):
    return pytest.raises(XcbError, check=lambda error: error.diagnostic.code == code)


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def code(self):
        return self.json["diagnostic"]["code"]


def xcb(*arguments):
    """Run the command in this process."""
    out, err, terminate = io.StringIO(), io.StringIO(), signal.getsignal(signal.SIGTERM)
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = main([str(argument) for argument in arguments])
    finally:
        signal.signal(signal.SIGTERM, terminate)
    return Printed(status, out.getvalue(), err.getvalue())
