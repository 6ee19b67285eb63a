"""No NFS server is at hand, so these check what its client requires, and use a made-up table of mounts."""

import fcntl
import os
from types import SimpleNamespace

import psutil
import pytest

from pytest_xcb.accounts import presence
from tests.support import vendors
from tests.support.accounts import xcb


def test_a_witness_can_take_the_byte_range_lock_that_nfs_makes_of_flock():
    with os.fdopen(presence.hold_witness(None, "run"), "rb") as witness:
        fcntl.lockf(witness, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert presence.witness_is_held(None, "run")


@pytest.mark.parametrize(
    ("state", "warnings"), [("shared/state", ["STATE_ON_NETWORK"]), ("shared/local/state", [])]
)
def test_doctor_warns_of_a_state_folder_on_a_network_mount(tmp_path, monkeypatch, state, warnings):
    vendors.install(monkeypatch, tmp_path)
    table = [("/", "ext4"), ("shared", "autofs"), ("shared", "nfs4"), ("shared/local", "tmpfs")]
    mounts = [SimpleNamespace(mountpoint=str(tmp_path / point), fstype=kind) for point, kind in table]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    missing = ("--provider", "codex", "--executable", tmp_path / "missing")
    checkup = xcb("doctor", "--json", "--state", tmp_path / state, *missing).json
    assert [warning["code"] for warning in checkup["warnings"]] == warnings
