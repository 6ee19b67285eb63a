"""The code of installed modules, kept between commands."""

import math

from pytest_xcb.cache.libraries import load_libraries, save_libraries
from pytest_xcb.cache.store import Store
from pytest_xcb.project.model import Project
from pytest_xcb.runner import bytecode
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from pytest_xcb.scan.subject import Subject
from tests.support.contracts import write

TEST = """
import glob, os, pytest, sys

def test_it():
    compiled = []
    sys.addaudithook(lambda event, given: event == "compile" and compiled.append(str(given[1])))
    import dependency
    for file in glob.glob({folder!r} + "/*"):
        with pytest.raises(OSError):
            open(file, "r+b")
    with pytest.raises(OSError):
        open({folder!r} + "/new", "wb")
    assert False, f"{{dependency.VALUE}} {{dependency.__file__ in compiled}}"
"""


def test_a_later_command_need_not_compile_and_gets_no_stale_or_planted_code(project, tmp_path, monkeypatch):
    site = write(tmp_path / "site", {"dependency.py": "VALUE = 1\n"})
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setattr(bytecode, "site_folders", lambda: [str(site)])

    def command(deadline=math.inf):
        """The dependency's value, and whether the first run had to compile it."""
        with Runner(jobs=1) as runner:
            load_libraries(Store(tmp_path), runner.libraries)
            write(project, {"pytest.ini": "", "test_it.py": TEST.format(folder=str(runner.libraries.folder))})
            (result,) = runner.run(Subject(Project.read(project)).suite([]), [Job()])
            save_libraries(Store(tmp_path), runner.libraries, deadline)
        return result.tests["test_it.py::test_it"].failure.message.split()[1:3]

    assert command(deadline=0) == command() == ["1", "True"]
    assert command() == ["1", "False"]
    write(site, {"dependency.py": "VALUE = 2\n"})
    assert command() == ["2", "True"]
