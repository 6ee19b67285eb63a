"""macOS allows a socket a path of 103 bytes, and gives a user a temporary folder that takes 56 of them."""

import sys
import tempfile

import pytest

from pytest_xcb.runner import pool
from pytest_xcb.runner.suite import Job
from pytest_xcb.sandbox import macos
from pytest_xcb.workspace import stage
from tests.runner.suites import assert_passes, suite_of
from tests.support.accounts import xcb

LISTEN = """
import os
from multiprocessing.connection import Listener

def test_listen():
    with Listener(family="AF_UNIX") as listener:
        assert len(os.fsencode(listener.address)) < 104
"""


@pytest.fixture(autouse=True)
def folders_as_on_a_mac(tmp_path_factory, monkeypatch):
    """The user's temporary folder is long, and the short root is no shorter than a Mac's."""
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        real = macos.short_temporary_root()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("t" * 56)))
    if sys.platform == "darwin":
        yield
        return
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as root:
        assert len(root) >= len(real)
        for module in (pool, stage):
            monkeypatch.setattr(module, "short_temporary_root", lambda: root)
        yield


def test_a_test_can_listen_on_a_socket():
    with pool.Runner(jobs=1) as runner:
        assert_passes(runner.run(suite_of(LISTEN), [Job()])[0])


def test_a_command_can_listen_on_a_socket(checkout):
    done = xcb("exec", "--json", "--", "python", "-c", f"{LISTEN}\ntest_listen()")
    assert (done.status, done.json["stderr"]) == (0, "")
