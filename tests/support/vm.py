"""For tests of the VM that boot none."""

import json
import sys
from pathlib import Path
from unittest import mock

from pytest_xcb.accounts import state_folder
from tests.support.accounts import xcb


def install_limactl(folder):
    program = folder / "limactl"
    program.write_text(f"#!{sys.executable} -IS\n{Path(__file__).with_name('limactl.py').read_text()}")
    program.chmod(0o755)


def prepare_lima(*options):
    """The stand-in installs no Python, so there is no guest to check."""
    with mock.patch("pytest_xcb.workspace.vm.selfcheck.check", return_value="3.13.0"):
        return xcb("vm", "prepare", "lima", "--json", *options)


def lima_home():
    return state_folder(None) / "vm/lima"


def lima_calls():
    return [json.loads(line) for line in (lima_home() / "_calls").read_text().splitlines()]


def lima_instances():
    return sorted(file.parent.name for file in lima_home().glob("*/lima.yaml"))
