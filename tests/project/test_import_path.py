"""Tests can import what they could under the user's own command, and no more."""

import sys
from dataclasses import replace

import pytest

from pytest_xcb.project.invocation import Invocation
from pytest_xcb.project.layout import installed_roots
from pytest_xcb.project.model import Project
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from pytest_xcb.scan.subject import Subject
from tests.runner.suites import outcomes
from tests.support.applications import Application
from tests.support.trees import write

FEES = "def fee(total):\n    return total // 10\n"
TESTS = """
import subprocess, sys

def test_beside_the_tests():
    import helper

def test_in_the_working_folder():
    import fees

def test_in_a_subprocess_elsewhere(tmp_path):
    assert not subprocess.run([sys.executable, "-c", "import fees"], cwd=tmp_path).returncode

def test_in_src():
    import shop
"""


def test_each_way_of_starting_pytest(tmp_path):
    files = {"fees.py": FEES, "src/shop/__init__.py": "", "tests/helper.py": "", "tests/test_it.py": TESTS}
    subject = Subject(Project.read(write(tmp_path, files)))

    def passing(started_as):
        suite = replace(subject, invocation=Invocation(started_as=started_as)).suite(["fees.py"])
        (result,) = runner.run(suite, [Job()])
        return [test for test, outcome in outcomes(result).items() if outcome == "passed"]

    with Runner(jobs=1) as runner:
        assert passing("pytest") == ["test_beside_the_tests"]
        assert passing("python -m pytest") == ["test_beside_the_tests", "test_in_the_working_folder"]


def test_the_copy_stands_in_for_an_installed_package_but_not_for_pythons_own(tmp_path, monkeypatch):
    sources = ["src/iniconfig/__init__.py", "lib/queue.py", "python/only_here.py"]
    write(tmp_path, dict.fromkeys(sources, ""))
    monkeypatch.setattr(sys, "path", [str(tmp_path / "python"), *sys.path])
    assert installed_roots(tmp_path, sources, ["src", "lib", "python"]) == ()  # A library's namesake.
    for setup, wanted in [("name='shop'", ()), ("name='IniConfig'", ("src",)), ("name=TITLE", ("src",))]:
        write(tmp_path, {"setup.py": f"setup({setup})"})
        assert installed_roots(tmp_path, sources, ["src", "lib", "python"]) == wanted


@pytest.mark.slow
def test_a_gate_fails_where_plain_pytest_cannot_import_and_a_scan_says_so(tmp_path):
    app = Application(tmp_path)
    test = "from fees import fee\n\ndef test_fee():\n    assert [fee(9), fee(10), fee(309)] == [0, 1, 30]\n"
    write(app.root, {"fees.py": FEES, "tests/test_fees.py": test, "pytest.ini": "[pytest]\n"})
    assert app.pytest(bare=True).status == 2
    gate = app.pytest("--xcb-mutate=fees.py", "--xcb-fail-under=1", bare=True)
    assert (gate.status, "Add `pythonpath = .`" in gate.output) == (1, True)
    scan = app.pytest("--xcb-mutate=fees.py", bare=True)
    assert (scan.verdicts, "cannot import the project" in scan.output) == ({("fees.py", "caught")}, True)
