"""A contract's runs get the typed configuration file and options, but none that selects or repeats tests."""

import shlex

import pytest

from pytest_xcb.project.typed_options import settings_among
from pytest_xcb.runner.pool import Runner
from tests.runner.suites import finish, outcomes, suite_of
from tests.support.applications import Application

FEES = "def fee(total):\n    return total // 10\n"
CONFTEST = """
def pytest_addoption(parser):
    parser.addoption("--runslow", action="store_true")
    parser.addoption("-E")

def pytest_collection_modifyitems(config, items):
    if config.option.E:
        config.hook.pytest_deselected(items=[item for item in items if config.option.E in item.name])
        items[:] = [item for item in items if config.option.E not in item.name]
"""
TESTS = """
import pytest
from fees import fee

def test_calls():
    fee(1)

def test_fee(pytestconfig):
    if pytestconfig.getoption("runslow", {default}) and pytestconfig.getini("markers")[0] == "ci":
        assert [fee(9), fee(10), fee(309)] == [0, 1, 30]
"""


def test_what_is_passed_on():
    kept = "--runslow --db sqlite -E stage -o a=b -Werror --seed -1 --country=fr -pno:randomly"
    dropped = (
        "-vv -x -k 'a or b' -mslow --deselect=x --reruns 3 --count 2 -n 2 --tb=no -c x -p own --xcb-jobs 1"
    )
    assert (
        list(settings_among(shlex.split(f"{dropped} {kept} {dropped}"), with_plugins=False)) == kept.split()
    )


@pytest.mark.slow
def test_a_demonstration_and_a_qualification_get_them(tmp_path):
    app = Application(tmp_path)
    files = {"fees.py": FEES, "test_fees.py": TESTS.format(default=False), "conftest.py": CONFTEST}
    app.contract({**files, "pytest.ini": "[pytest]\n", ".ci.ini": "[pytest]\nmarkers = ci\n"})
    # The conftest is no `support`, so the candidate's runs do not know the option.
    candidate = f"--xcb-candidate={app.candidate(TESTS.format(default=True))}"
    assert "FAULT_NOT_DEMONSTRATED" in app.pytest(candidate, "-c", ".ci.ini").output
    run = app.pytest(candidate, "-c", ".ci.ini", "--runslow", "-k", "qualify")
    assert run.report["attempts"][0]["qualified"]
    assert app.xcb("freeze", PYTEST_ADDOPTS="-c .ci.ini --runslow").status == 0


def test_an_option_of_the_project_cannot_hide_a_candidates_failing_test():
    files = {"conftest.py": CONFTEST, "pytest.ini": "[pytest]\naddopts = -E wrong"}
    suite = suite_of("def test_right(): pass\ndef test_wrong(): assert False", files, untrusted=True)
    with Runner(jobs=1) as runner:
        assert outcomes(finish(runner, suite).result) == {"test_right": "passed", "test_wrong": "assertion"}
