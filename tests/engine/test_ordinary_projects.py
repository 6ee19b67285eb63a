"""Layouts and habits on which a scan must agree with plain pytest."""

import pytest

from tests.support.contracts import write
from tests.support.scans import run_pytest

pytestmark = pytest.mark.slow
NEGATE = "def negate(flag):\n    return not flag\n"
CHECK = "def test_negate():\n    assert negate(0) is True and negate(1) is False\n"
LISTS_SAMPLES = """
import os, pytest
from m import negate
@pytest.mark.parametrize("name", sorted(os.listdir("tests/data")))
def test_sample(name):
    assert name.endswith(".py") and negate(0) is True and negate(1) is False
"""
SAMPLES = {"m.py": NEGATE, "tests/test_m.py": LISTS_SAMPLES, "tests/data/one.py": "", "pytest.ini": ""}
PROFILE = "from hypothesis import settings\nsettings.register_profile('default', max_examples=7)\n"
PROPERTY = """
from hypothesis import settings
from m import negate
def test_negate():
    assert (settings().max_examples, settings().derandomize, settings().deadline) == (7, True, None)
    assert negate(0) is True and negate(1) is False
"""
HOOKS = """
import os, pytest
def pytest_sessionstart():
    os.mkdir("scratch")
def pytest_collection_finish(session):
    session.config.modules = [item.module for item in session.items]
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    report.description = item.function.__doc__
    return report
def pytest_runtest_logreport(report):
    report.description
def pytest_sessionfinish(session):
    os.rmdir("scratch")
    session.config.modules
"""
OUTSIDE = "import os\ndef test_variable():\n    assert os.environ['BESIDE'].endswith('/outer/file')\n"
PROJECTS = {
    "a folder of sample modules": ("m.py", SAMPLES, False),
    "a package of sample modules": ("m.py", SAMPLES | {"tests/data/__init__.py": ""}, True),
    "a module named like a library": (
        "src/m.py",
        {
            "src/m.py": NEGATE,
            "src/iniconfig.py": "from iniconfig import IniConfig\n",
            "test_m.py": "import src.iniconfig\nfrom src.m import negate\n" + CHECK,
            "pytest.ini": "",
        },
        False,
    ),
    "the project is the package": (
        "m.py",
        {
            "__init__.py": "",
            "m.py": NEGATE,
            "tests/__init__.py": "",
            "tests/test_m.py": "from shop.m import negate\n" + CHECK + OUTSIDE,
            "pytest.ini": "",
        },
        False,
    ),
    "a conftest with hooks for its own session": (
        "m.py",
        {"m.py": NEGATE, "test_m.py": "from m import *\n" + CHECK, "conftest.py": HOOKS, "pytest.ini": ""},
        False,
    ),
    "a default profile of Hypothesis": (
        "m.py",
        {"m.py": NEGATE, "test_m.py": PROPERTY, "conftest.py": PROFILE, "pytest.ini": ""},
        False,
    ),
}


@pytest.mark.parametrize(("source", "files", "is_cold"), PROJECTS.values(), ids=PROJECTS)
def test_a_perfect_suite_passes_the_gate(tmp_path, source, files, is_cold):
    project, beside = write(tmp_path / "outer/shop", files), str(tmp_path / "outer/file")
    result = run_pytest(project, f"--xcb-mutate={source}", "--xcb-fail-under=1", BESIDE=beside)
    assert (result.status, set(result.outcomes.values())) == (0, {"caught"}), result.output
    assert ("forked process" in result.scan["note"]) == is_cold
