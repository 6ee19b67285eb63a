"""Small suites, written inline."""

import textwrap

import pytest

from pytest_xcb.project.invocation import invocation_for
from pytest_xcb.runner.suite import Job, Suite, TimeLimit, TimeLimits

NEEDS_PYTEST_9 = pytest.mark.skipif(pytest.version_tuple < (9,), reason="new in pytest 9")
SOURCE = "def double(n):\n    return n * 2\n"
BRIEF = TimeLimits(TimeLimit(60, 60), TimeLimit(0.2, 0.2))


def suite_of(text, files=None, **fields):
    """`text` becomes `test_m.py`, beside the source `m.py`."""
    texts = {"m.py": SOURCE, "test_m.py": text, **(files or {})}
    staged = {path: textwrap.dedent(content).encode() for path, content in texts.items()}
    usual = {"tests": ("test_m.py",), "pythonpath": (".",), "sources": ("m.py",)}
    return Suite(staged, **usual | {"invocation": invocation_for(staged, ["test_m.py"])} | fields)


def finish(runner, suite, **job):
    return runner.submit(suite, Job(**job)).result()


def outcomes(result):
    """Each test's status, or its kind of failure, by its name within the file."""
    assert result.ending == "complete", result
    cases = {test.rpartition("::")[2]: case for test, case in result.tests.items()}
    return {name: case.failure.kind if case.failure else case.status for name, case in cases.items()}


def assert_passes(result):
    assert set(outcomes(result).values()) == {"passed"}, result
