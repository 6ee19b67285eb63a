"""Small projects with contracts, written inline."""

import os
import subprocess
import textwrap
from contextlib import contextmanager

import pytest

from pytest_xcb.contracts.load import load
from pytest_xcb.contracts.lock import encode_lock, lock_of, lock_path
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.source.patches import unified_diff

SOURCE = '''\
"""Prices."""


def fee(amount):
    """Nothing up to 100, and a tenth above."""
    if amount > 100:
        return amount // 10
    return 0
'''
TESTS = """\
from fees import fee


def test_small_amounts_are_free():
    assert fee(100) == 0


def test_large_amounts_pay_a_tenth():
    assert fee(200) == 20
"""


def patch(old, new, source=SOURCE, path="fees.py"):
    assert old in source
    return unified_diff(path, source, source.replace(old, new))


FEES = {
    "contracts/fees/contract.toml": 'sources = ["fees.py"]\n',
    "contracts/fees/requirements.md": "Nothing up to 100, and a tenth above.\n",
    "contracts/fees/fees.py": SOURCE,
    "faults/fees/boundary.patch": patch("> 100", ">= 100"),
    "reference_tests/fees/test_fees.py": TESTS,
}
HUMANEVALFIX_RECORD = {
    "task_id": "Python/1",
    "prompt": "def one():\n",
    "canonical_solution": "    return 1\n",
    "buggy_solution": "    return 2\n",
    "test": "def check(one):\n    assert one() == 1\n",
    "entry_point": "one",
}


def write(project, files):
    """Text is dedented, bytes are written as they are, and None removes a file."""
    for name, content in files.items():
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return project


def contents(project):
    """Every file's bytes and every folder, to show that a command changed nothing."""
    paths = (path for path in project.rglob("*") if ".git" not in path.parts)
    return {str(path.relative_to(project)): path.is_file() and path.read_bytes() for path in paths}


def lock_without_running(project, name="fees"):
    (project / lock_path(name)).write_bytes(encode_lock(lock_of(load(project, name))))
    return project


@contextmanager
def refused(code, *words):
    """The block fails with this code, and its message has these words."""
    with pytest.raises(XcbError) as caught:
        yield caught
    message = str(caught.value)
    assert caught.value.diagnostic.code == code, message
    assert all(word in message for word in words), message
    assert "pytest-of-" not in message, "a diagnostic names no absolute path"


def git(project, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=project, env=env, check=True, capture_output=True).stdout


def commit(project, subject, files):
    write(project, files)
    if not (project / ".git").exists():
        git(project, "init", "-q")
    git(project, "add", "-A")
    git(project, "commit", "-q", "-m", subject)
    return git(project, "rev-parse", "HEAD").decode().strip()
