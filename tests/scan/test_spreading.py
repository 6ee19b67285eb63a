"""A scan over real xdist workers."""

import re
import shutil
import socket

import pytest

from tests.support.changes import BASE, HEADER, SOURCE, WEAK_HALF
from tests.support.contracts import commit, write
from tests.support.gateways import socket_gateway
from tests.support.scans import environment, run_pytest

PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_xcb.plugin,xdist.plugin"}
KILLS_A_WORKER = """
import itertools, os

def pytest_configure(config):
    if getattr(config, "workerinput", {}).get("workerid") == "gw0":
        from pytest_xcb.runner.pool import Runner

        def submit(*arguments, submit=Runner.submit, calls=itertools.count(1)):
            return os.kill(os.getpid(), 9) if next(calls) == 3 else submit(*arguments)

        Runner.submit = submit
"""
SKIPS_HALF = """
import pytest

def pytest_runtest_setup(item):
    if item.name == "test_half":
        pytest.skip()
"""


def scan(project, *arguments, **variables):
    return run_pytest(project, *arguments, **PLUGINS, **variables)


def results(done):
    assert done.mutants, done.output
    entry = {key: value for key, value in done.scan.items() if key not in ("run", "seconds")}
    return done.status, entry, [mutant | {"run": ""} for mutant in done.mutants]


def runs_of_workers(done):
    return {name: int(runs) for name, runs in re.findall(r"(gw\d) made (\d+) run", done.output)}


def test_two_workers_of_which_one_is_killed_give_the_serial_report(tmp_path):
    files = BASE | {"conftest.py": KILLS_A_WORKER, "pytest.ini": "[pytest]\naddopts = -n auto\n"}
    project = write(tmp_path / "project", files)
    serial = scan(project, "--xcb-mutate=words.py")
    assert runs_of_workers(serial) == {}
    spread = scan(project, "--xcb-mutate=words.py", "-n", "2", TMPDIR=str(tmp_path))
    assert results(spread) == results(serial)
    assert "gw0 was lost" in spread.output
    assert runs_of_workers(spread)["gw1"] > 2


@pytest.mark.slow
def test_the_controller_goes_on_alone_when_its_last_worker_is_lost(tmp_path):
    project = write(tmp_path / "project", BASE | {"conftest.py": KILLS_A_WORKER})
    spread = scan(project, "--xcb-mutate=words.py", "-n1", TMPDIR=str(tmp_path))
    assert "gw0 was lost" in spread.output
    assert results(spread) == results(scan(project, "--xcb-mutate=words.py"))


def test_the_base_on_a_local_worker_lacks_the_files_that_the_change_adds(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    commit(project, "Base", BASE)
    write(project, {"conftest.py": SKIPS_HALF})
    spread = scan(project, "--xcb-since=HEAD", "-n1")
    assert runs_of_workers(spread)["gw0"] > 0
    assert (spread.status, "DETECTION_LOST" in spread.findings) == (1, True), spread.output


@pytest.mark.slow
def test_the_gate_on_a_worker_that_cannot_see_the_controllers_files(tmp_path):
    project = tmp_path / "controller" / "project"
    project.mkdir(parents=True)
    commit(project, "Base", BASE)
    write(project, {"test_words.py": HEADER + WEAK_HALF})
    copy = shutil.copytree(project, tmp_path / "worker")
    write(copy, {"conftest.py": SKIPS_HALF})  # Left from another checkout.
    with socket_gateway(copy, environment(**PLUGINS), hidden=project.parent) as gateway:
        spread = scan(project, "--xcb-since=HEAD", "test_words.py", "--tx", gateway)
    assert results(spread) == results(scan(project, "--xcb-since=HEAD", "test_words.py"))
    assert "DETECTION_LOST" in spread.findings
    assert runs_of_workers(spread)["gw0"] > len(spread.mutants)
    assert not (copy / "reports").exists()


@pytest.mark.slow
def test_a_worker_with_other_sources_is_refused_and_one_where_a_test_fails_is_left_out(tmp_path):
    needs_data = "def test_data():\n    open('data.txt').close()\n"
    files = BASE | {"test_data.py": needs_data, "pytest.ini": "[pytest]\naddopts = -n auto\n"}
    project = write(tmp_path / "project", files | {"data.txt": ""})
    copy = write(tmp_path / "copy", files | {"words.py": SOURCE + "\n"})
    arguments = "--xcb-mutate=words.py", f"--tx=popen//chdir={copy}"
    problem = scan(project, *arguments).scan["diagnostic"]
    assert (problem["code"], problem["subjects"]) == ("WORKER_MISMATCH", ["words.py"])
    write(copy, files)
    spread = scan(project, *arguments)
    assert "gw0 is left out" in spread.output and "test_data.py::test_data" in spread.output
    assert {m["outcome"] for m in spread.mutants if m["function"] == "shout"} == {"missed"}


@pytest.mark.slow
def test_a_worker_that_cannot_be_reached_is_a_usage_error(tmp_path):
    with socket.socket() as deaf:  # Bound and not listening, so the port is ours and refuses.
        deaf.bind(("127.0.0.1", 0))
        gateway = f"--tx=socket=127.0.0.1:{deaf.getsockname()[1]}"
        done = scan(write(tmp_path, BASE), "--xcb-mutate=words.py", gateway)
    assert (done.status, "WORKER_UNREACHABLE" in done.output) == (4, True)
    assert "INTERNALERROR" not in done.output
