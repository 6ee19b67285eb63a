"""Installed modules that have no bytecode."""

import os

from pytest_xcb.project.model import Project
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from pytest_xcb.scan.subject import Subject
from tests.support.contracts import write

TEST = """
import sys
compiled = []
sys.addaudithook(lambda event, given: event == "compile" and compiled.append(str(given[1])))
import library
def test_it(record_property):
    record_property("seen", (library.VALUE, library.__file__ in compiled))
"""


def test_one_run_compiles_it_for_all_until_its_source_changes(tmp_path, monkeypatch):
    installed = write(tmp_path / "installed", {"library.py": "VALUE = 1\n"})
    monkeypatch.setenv("PYTHONPATH", str(installed))
    monkeypatch.setattr("pytest_xcb.runner.bytecode.site_folders", lambda: [str(installed)])
    suite = Subject(Project.read(write(tmp_path / "project", {"test_it.py": TEST}))).suite([])
    with Runner(jobs=1) as runner:

        def seen():
            (result,) = runner.run(suite, [Job(keep_properties=True)])
            return result.tests["test_it.py::test_it"].properties["seen"]

        assert [seen(), seen()] == ["(1, True)", "(1, False)"]
        write(installed, {"library.py": "VALUE = 2\n"})
        assert seen() == "(2, True)"
    assert os.listdir(installed) == ["library.py"]
