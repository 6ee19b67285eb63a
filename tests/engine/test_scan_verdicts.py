"""Verdicts that depend on the conditions of a run, on time, or on how far a scan got."""

import itertools
import subprocess
import sys
import textwrap

import pytest

from pytest_xcb.runner.pool import Runner
from tests.support.contracts import write
from tests.support.scans import Scanned, mutant_id, mutate, run_pytest

NEGATE = "def negate(flag):\n    return not flag\n"
EXACT = "from m import negate\ndef test_negate():\n    assert negate(0) is True and negate(1) is False\n"
IDLE = "def test_idle():\n    pass\n"


def test_a_mutant_that_is_only_slower_is_timed_out_and_leaves_the_ratio(project):
    source = "from functools import cache\n@cache\ndef fib(n):\n"
    source += "    return n if n < 2 else fib(n - 1) + fib(n - 2)  # xcb: no-mutate\n"
    tests = "from m import *\ndef test_fib():\n    assert fib(60)\n"
    write(project, {"m.py": source + NEGATE, "test_fib.py": tests, "test_m.py": EXACT, "pytest.ini": ""})
    result = run_pytest(project, "--xcb-mutate=m.py", "--xcb-fail-under=1")
    (slow,) = [mutant for mutant in result.mutants if mutant["line"] == 2]
    assert (slow["outcome"], slow["reason"], slow["in_ratio"]) == ("inconclusive", "timed out", False)
    assert result.status == 0, result.output
    assert "(100%) caught" in result.output


def test_a_gate_fails_when_a_selected_test_fails_on_the_unchanged_source(project):
    write(project, {"m.py": NEGATE, "test_m.py": EXACT + "def test_red():\n    assert 0\n", "pytest.ini": ""})
    result = run_pytest(project, "--xcb-mutate=m.py", "--xcb-fail-under=1")
    assert set(result.outcomes.values()) == {"caught"}
    assert result.status == 1
    assert "GATE_SUITE_FAILS" in result.output


def test_a_survivor_that_a_failing_test_could_reach_is_inconclusive_and_stays_in_the_ratio(runner, project):
    tests = "import m\ndef test_red():\n    open('/nowhere')\n    assert m.negate(0)\n"
    write(project, {"m.py": NEGATE + "def other():\n    return 1\n", "test_m.py": tests + IDLE})
    found = {(m["line"], m["outcome"], m["in_ratio"]) for m in mutate(runner, project, "m.py").mutants}
    assert found == {(2, "inconclusive", True), (4, "missed", True)}


def test_what_a_killed_run_left_outside_makes_no_kill(project, tmp_path):
    tests = f"""
import pathlib, pytest, m
@pytest.fixture(autouse=True)
def exclusive():
    (busy := pathlib.Path({str(tmp_path / "busy")!r})).touch(exist_ok=False)
    yield
    busy.unlink()
def test_ends():
    m.wait()
def test_other():
    pass
"""
    write(
        project,
        {"m.py": "def wait():\n    while False:\n        pass\n    return 1, 2\n", "test_m.py": tests},
    )
    with Runner(sandbox="none", jobs=1) as unconfined:
        result = mutate(unconfined, project, "m.py")
    assert result.scan["diagnostic"]["code"] == "SCAN_CONDITIONS_CHANGED"
    assert "caught" not in result.outcomes.values()


@pytest.mark.slow
def test_survivors_are_likely_until_the_whole_suite_has_met_them_alone(runner, project):
    slow = "import time\ndef test_slow():\n    time.sleep(1)\n    assert m.CALLS in ([], [1])\n"
    source = "CALLS = []  # xcb: no-mutate\ndef call():\n    CALLS.append(1)\n"
    write(project, {"m.py": source, "test_a.py": "import m\ndef test_call():\n    m.call()\n" + slow})
    only = [mutant_id(project, "m.py", line) for line in ("CALLS.append(2)", "pass")]

    def scanned(**options):
        # The clock leaps a day whenever it is read, which leaves no time to confirm.
        days = itertools.count(step=86_400.0)
        clock = itertools.chain([0.0] * 3, [1.0] * 2, (86_400 + 1e6 * day for day in days)).__next__
        result = mutate(runner, project, "m.py", only=only, clock=clock, **options)
        return [
            (m["outcome"], m["confirmed"]) for id in only for m in result.mutants if m["id"] == id
        ], result

    found, result = scanned()
    assert found == [("missed", False), ("missed", False)]
    assert "likely survived" in (result.folder / "report.md").read_text()
    assert scanned(confirm_all=True)[0] == [("caught", False), ("missed", True)]


def test_a_module_that_a_fixture_imports_is_put_to_the_tests_that_use_its_definitions(runner, project):
    source = "def scaled(n, by=2):\n    return n * by\ndef other():\n    pass\n"
    tests = """
        import pytest
        @pytest.fixture
        def m(): return __import__("m")
        def test_first(m): m.other()
        def test_scaled(m): assert m.scaled(2) == 4
        """
    write(project, {"m.py": source, "test_m.py": textwrap.dedent(tests)})
    survivors = []
    only = [mutant_id(project, "m.py", "def scaled(n, by=3):")]
    (mutant,) = mutate(runner, project, "m.py", only=only, on_survivor=survivors.append).mutants
    assert (mutant["caught_by"], survivors) == (["test_m.py::test_scaled"], [])


def test_where_a_fork_differs_from_a_new_process_the_scan_uses_new_ones_and_says_so(runner, project):
    tests = "import gc\n" + EXACT.replace("    assert", "    assert not gc.get_freeze_count()\n    assert")
    result = mutate(runner, write(project, {"m.py": NEGATE, "test_m.py": tests}), "m.py")
    assert (set(result.outcomes.values()), result.scan["unsound_tests"]) == ({"caught"}, {})
    assert "forked process" in result.scan["note"]


def test_only_processes_that_load_the_source_reach_its_lines(runner, project):
    tests = """
import subprocess, sys
subprocess.run(["true"])
def test_outside():
    subprocess.run([sys.executable, "-S", "-c", "import m; m.negate(0)"], check=True)
"""
    write(project, {"m.py": NEGATE + "def other():\n    return 1\n", "test_m.py": tests})
    found = {
        (m["line"], m["reached"], m["at_import"], *m["run_by"])
        for m in mutate(runner, project, "m.py").mutants
    }
    assert found == {(2, True, False, "test_m.py::test_outside"), (4, False, False)}


WARNS = (
    "import warnings\ndef check(flag):\n    if not flag:\n        warnings.warn('off')  # xcb: no-mutate\n"
)
STRICT = "[pytest]\nfilterwarnings = error\n"


@pytest.mark.parametrize(
    ("files", "folder", "arguments"),
    [
        ({"pytest.ini": STRICT}, "app", []),
        ({"app/tests/pytest.ini": STRICT}, "app", ["tests"]),
        ({"app/ci.ini": STRICT, "app/pytest.ini": ""}, "app", ["-c", "ci.ini"]),
        ({"app/pytest.ini": ""}, "app/tests", ["-W", "error"]),
    ],
    ids=["above", "below", "named", "typed in a subfolder"],
)
def test_a_run_has_the_configuration_and_conftests_that_plain_pytest_has(tmp_path, files, folder, arguments):
    conftest = "conftest.py" if "pytest.ini" in files else "app/tests/conftest.py"
    files = files | {
        "app/pyproject.toml": "[project]\nname = 'app'",
        "app/m.py": WARNS,
        "app/tests/test_m.py": "import m\ndef test_quiet(on):\n    m.check(on)\n",
        conftest: "import pytest, flags\n@pytest.fixture\ndef on():\n    return flags.ON\n",
        conftest.replace("conftest", "flags"): "ON = True",
    }
    root = write(tmp_path, files) / "app"
    result = run_pytest(tmp_path / folder, "--xcb-mutate", str(root / "m.py"), *arguments, project=root)
    assert result.status == 0, result.output
    (flipped,) = [mutant for mutant in result.mutants if "+    if flag:" in mutant["patch"]]
    assert flipped["caught_by"] == ["tests/test_m.py::test_quiet"]


def test_the_projects_reruns_and_time_limits_never_apply_to_the_scan_itself(project):
    settings = "[pytest]\naddopts = --reruns 2\ntimeout = 5\nfaulthandler_timeout = 5\n"
    slow = "import time\ndef pytest_runtest_logstart(nodeid):\n    time.sleep(6 * (nodeid == 'xcb::scan'))\n"
    write(project, {"m.py": NEGATE, "test_m.py": IDLE, "pytest.ini": settings, "pausing.py": slow})
    result = run_pytest(project, "-ppausing", "--xcb-mutate=m.py", "--xcb-mutant=none")
    assert "MUTANT_UNKNOWN" in result.output
    assert "1 failed in" in result.output
    assert "Timeout" not in result.output


def test_a_conftests_hooks_around_tests_neither_skip_the_scan_nor_trip_on_it(project):
    hooks = """
import os, pytest
def pytest_configure(config):
    os.path.dirname(config.option.xmlpath)
def pytest_runtest_setup(item):
    if "negate" not in item.name:
        pytest.skip()
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    item.function.__doc__
    return (yield)
"""
    tests = "import pytest, sys\npytestmark = pytest.mark.no_cover\nassert len(sys.argv) == 6\n" + EXACT
    settings = "[pytest]\naddopts = --cov"
    write(project, {"m.py": NEGATE, "test_m.py": tests, "conftest.py": hooks, "pytest.ini": settings})
    result = run_pytest(project, "--xcb-mutate=m.py", "--junitxml=out/j.xml")
    assert (result.status, set(result.outcomes.values())) == (0, {"caught"}), result.output


def test_the_interpreters_own_options_apply(project):
    write(
        project, {"m.py": WARNS, "test_m.py": "import m\ndef test_on():\n    m.check(1)\n", "pytest.ini": ""}
    )
    command = [
        sys.executable,
        "-Werror::UserWarning",
        "-m",
        "pytest",
        "--xcb-mutate=m.py",
        "--xcb-output=run",
    ]
    subprocess.run(
        [*command, f"--xcb-mutant={mutant_id(project, 'm.py', 'if flag:')}"], cwd=project, check=True
    )
    (mutant,) = Scanned(project / "run").mutants
    assert mutant["outcome"] == "caught"
    assert mutant["reproduce"].startswith("python -Werror::UserWarning -m pytest")


def test_a_conftest_may_apply_gevents_patches(project):
    patch = "from gevent import monkey\nmonkey.patch_all()\n"
    write(project, {"m.py": NEGATE, "test_m.py": EXACT, "conftest.py": patch, "pytest.ini": ""})
    result = run_pytest(project, "--xcb-mutate=m.py", "--xcb-fail-under=1")
    assert result.status == 0, result.output
