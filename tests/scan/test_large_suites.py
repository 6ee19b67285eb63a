"""Deadlines, resuming and shards."""

import json
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from pytest_xcb.cli.main import main
from pytest_xcb.engine.scheduler import NeededRun, drive
from pytest_xcb.ledger import new_run
from pytest_xcb.project.invocation import invocation_for
from pytest_xcb.project.model import Project
from pytest_xcb.receipts import read_run
from pytest_xcb.reporting.aggregate import aggregate, load_report
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from pytest_xcb.scan.mutation import scan_sources
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.scan.reuse import Reuse
from pytest_xcb.scan.subject import Subject
from tests.support.changes import BASE
from tests.support.contracts import commit, write
from tests.support.projects import wait_for
from tests.support.scans import environment, mutate, run_pytest, since

SHOP = {
    "pytest.ini": "",
    "shop/__init__.py": "from . import sign\ndef shout(text):\n    return text.upper()\n",
    "shop/sign/__init__.py": "def negate(n):\n    return -n\n",
    "test_shop.py": "from shop import *\ndef test_it():\n    shout('a')\n    assert sign.negate(2) == -2\n",
}
SLEEPS = {"test_sleep.py": "import time\ndef test_sleep():\n    time.sleep(25)\n"}


def test_a_deadline_kills_the_runs_in_progress_and_the_runner_goes_on(runner, project):
    suite = Subject(Project.read(write(project, SHOP | SLEEPS))).suite([])

    def trial(job):
        return (yield NeededRun(suite, job))

    assert list(drive(runner, [trial(Job())], seconds=0.5)) == []
    assert not any(runner._unfinished(seed) for seed in (0, 1))
    (result,) = drive(runner, [trial(Job(only=("test_shop.py::test_it",)))])
    assert [case.status for case in result.tests.values()] == ["passed"]


def test_a_budget_ends_a_scan_in_its_baseline_and_no_gate_passes(runner, project):
    found = mutate(runner, write(project, SHOP | SLEEPS), "shop", budget_seconds=0.5)
    assert (found.scan["sampled"], found.scan["sound_tests"], found.mutants) == (True, 0, [])
    assert found.scan["note"] == "The budget ran out before the first mutant."
    assert main(["report", str(found.folder), "--fail-under=0"]) == 1


def test_a_resumed_scan_runs_only_what_is_left_and_refuses_a_changed_project(runner, project):
    whole = mutate(runner, write(project, SHOP), "shop")
    earlier = read_run(whole.folder).scan
    forgotten, _ = earlier.results.popitem()
    resumed = mutate(runner, project, "shop", reuse=Reuse(resumed=earlier))
    assert resumed.outcomes == whole.outcomes
    assert [mutant["id"] for mutant in resumed.mutants if not mutant["cached"]] == [forgotten]
    write(project, {"test_shop.py": SHOP["test_shop.py"].replace("== -2", "!= 0")})
    problem = mutate(runner, project, "shop", reuse=Reuse(resumed=earlier)).scan["diagnostic"]
    assert (problem["code"], problem["subjects"]) == ("SCAN_CHANGED", ["files"])


@pytest.mark.slow
def test_a_killed_scan_is_resumed_by_its_folder_alone(tmp_path):
    pause = "import time\ndef test_pause():\n    time.sleep(0.5)\n"
    project = write(tmp_path, SHOP | {"test_pause.py": pause})
    command = [sys.executable, "-m", "pytest", "--xcb-mutate=shop", "--xcb-jobs=1", "--xcb-output=reports/k"]
    command += ["-p", "no:hypothesispytest", "-p", "no:cacheprovider"]
    with subprocess.Popen(command, cwd=project, env=environment(), stdout=subprocess.DEVNULL) as process:
        # A likely survivor is run again to confirm it, so only a kill shows what was kept.
        receipts = project / "reports/k/receipts"
        wait_for(lambda: any('"caught"' in path.read_text() for path in receipts.glob("*.json")), process)
        process.send_signal(signal.SIGKILL)
    killed = load_report(project / "reports/k")
    assert killed.runs[0].ending == "killed" and killed.mutants
    resumed = run_pytest(project, "--xcb-resume", "reports/k")
    assert resumed.status == 0, resumed.output
    assert (resumed.scan["sampled"], resumed.scan["cached"] > 0) == (False, True)
    assert {(m["path"], m["outcome"]) for m in resumed.mutants} == {
        ("shop/__init__.py", "missed"),
        ("shop/sign/__init__.py", "caught"),
    }
    both = aggregate([killed, load_report(resumed.folder)])
    assert [scan.judged for scan in both.scans] == [resumed.scan["judged"]]


def test_shards_join_into_the_whole_scan_and_a_missing_one_fails_the_gate(runner, project, capsys):
    head = commit(project, "Base", SHOP)
    whole = mutate(runner, project, "shop")
    folders = [str(mutate(runner, project, "shop", shard=(n, 3)).folder) for n in (1, 2, 3)]
    assert main(["report", *folders, folders[0], "--fail-under=0.5", "--json"]) == 0
    joined = json.loads(capsys.readouterr().out)
    assert [m | {"run": ""} for m in joined["mutants"]] == [m | {"run": ""} for m in whole.mutants]
    (scan,) = joined["scans"]
    assert scan["packages"] == [
        {"package": "shop", "caught": 0, "total": 2},
        {"package": "shop/sign", "caught": 2, "total": 2},
    ]
    assert {run["commit"] for run in joined["runs"]} == {head}
    assert main(["report", *folders, "--fail-under=0.6"]) == 1
    assert "GATE_MISSED" in capsys.readouterr().out
    assert main(["report", *folders[:2], "--fail-under=0"]) == 1
    assert "SHARD_MISSING" in capsys.readouterr().out


def test_shards_with_other_sources_or_pytest_options_are_refused(tmp_path, capsys):
    project = write(tmp_path, {"pytest.ini": "", "m.py": ""})  # With no mutant, no test has to run.

    def shard(number, *options):
        read = Project.read(project)
        subject = Subject(read, (), replace(invocation_for(read.files, ()), options=options))
        with new_run(project) as journal, Runner() as idle:
            scan = ScanState("mutate", lambda: idle, journal, shard=(number, 2))
            scan.run(lambda scan: scan_sources(scan, subject, [], ()))
        return str(journal.directory)

    first, second = shard(1, "--junitxml=1.xml"), shard(2, "--junitxml=2.xml", "-q")
    assert main(["report", first, second]) == 0
    other_options = shard(2, "-k", "not slow")
    write(project, {"m.py": "# Edited.\n"})
    for other in (other_options, shard(2)):
        assert main(["report", first, other]) != 0
        assert "SHARDS_DIFFER" in capsys.readouterr().err
        assert main(["report", first, second, other]) == 0  # One scan is whole, and the other lacks a shard.


def test_the_gate_in_shards_finds_what_it_finds_whole(runner, project):
    commit(project, "Base", BASE)
    write(project, {"new.py": "def one(a):\n    return a\ndef two(a):\n    return -a\n"})
    whole = since(runner, project)
    joined = aggregate(load_report(since(runner, project, shard=(n, 2)).folder) for n in (1, 2))
    assert {mutant.id: mutant.outcome for mutant in joined.mutants} == whole.outcomes
    subjects = {subject for found in joined.scans[0].findings for subject in found.subjects}
    assert subjects == set(whole.scan["findings"][0]["subjects"])
