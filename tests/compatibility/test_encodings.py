"""A contract that the first release froze, with a Latin-1 source and the patch that `git diff` made of it."""

import subprocess
from pathlib import Path

from pytest_xcb.contracts.lock import load_locked
from tests.support.accounts import xcb


def test_its_lock_holds_and_its_run_gives_the_same_outcomes_again(tmp_path, monkeypatch):
    archive = Path(__file__).with_name("latin-1.tar.gz")
    subprocess.run(["tar", "--no-same-owner", "-xzf", archive, "-C", tmp_path], check=True)
    assert b"caf\xe8" in (tmp_path / "faults/names/grave.patch").read_bytes()
    contract = load_locked(tmp_path, "names")
    [fault] = contract.faults
    assert fault.apply(contract.sources) == {
        "names.py": '# By José\n# coding: latin-1\ndef name():\n    return "cafè"\n'
    }
    monkeypatch.chdir(tmp_path)
    assert xcb("verify", "--json", "--rerun", "reports/exercise").json["verified"]
