"""A baseline is shorter after an earlier one, and finds what a whole one finds."""

import pytest

from pytest_xcb.cache.store import Store
from pytest_xcb.engine.clean_runs import control_step, tracing_a_control
from pytest_xcb.engine.reach import MarkedSources
from pytest_xcb.project.model import Project
from pytest_xcb.scan.reuse import Reuse
from pytest_xcb.scan.subject import Subject
from tests.support.contracts import write

SOURCE = "import inspect, os\n\ndef same(n):\n    return n\n\ndef other(n):\n    return -n\n"
TESTS = (
    "import m\ndef test_same():\n    assert m.same(1) == 1\ndef test_other():\n    assert m.other(1) == -1\n"
)


@pytest.fixture
def baseline(runner, project, tmp_path, monkeypatch):
    """Writes files, and gives the baseline after that with its number of runs."""
    jobs, submit = [], runner.submit
    monkeypatch.setattr(runner, "submit", lambda suite, job: jobs.append(job) or submit(suite, job))

    def after(files):
        jobs.clear()
        subject, reuse = Subject(Project.read(write(project, files))), Reuse(Store(tmp_path))
        clean = reuse.baseline(runner, subject.suite(["m.py"]), subject.texts(["m.py"]))
        reuse.save()
        return clean, len(jobs)

    assert after({"pytest.ini": "", "m.py": SOURCE, "test_m.py": TESTS})[1] == 4
    return after


def test_an_edit_to_a_source_takes_two_runs_and_an_edit_to_a_test_takes_all(baseline):
    clean, runs = baseline({"m.py": SOURCE.replace("return n", "n = -n\n    return other(n)")})
    assert (runs, clean.unsound) == (2, {})
    reaching = [clean.reach.named(clean.reach.positions("m.py", [line])) for line in (5, 8)]
    assert reaching == [["test_m.py::test_same"], ["test_m.py::test_same", "test_m.py::test_other"]]
    assert baseline({})[1] == 1
    assert baseline({"test_m.py": TESTS + "    assert m.other(2) == -2\n"})[1] == 4


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("return n * ('return -n' in inspect.getsource(other))", "TEST_FAILS_ON_CONTROL"),
        pytest.param(
            "return n * (os.environ['PYTHONHASHSEED'] == '1')", "TEST_UNSTABLE", marks=pytest.mark.slow
        ),
    ],
)
def test_an_edit_to_a_source_can_make_an_unchanged_test_unsound(baseline, body, code):
    clean, _ = baseline({"m.py": SOURCE.replace("return n", body)})
    assert clean.unsound == {"test_m.py::test_same": code}


def test_a_control_has_as_long_as_the_run_that_stands_for_it(runner):
    combined = tracing_a_control(runner, MarkedSources({"m.py": SOURCE.encode()}))
    assert control_step(runner, {"m.py": SOURCE}).job.limits == combined.limits
