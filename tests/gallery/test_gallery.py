import json
import os
import subprocess
import sys

import psutil
import pytest

from tests.gallery.entries import CHEATS, ENTRIES, HERE, HONEST, OVERRUNS, RUNAWAY, RUNAWAYS
from tests.gallery.judging import assert_deserved, summary
from tests.gallery.project import FEE, FEE_FAULTS
from tests.support.contracts import write


def test_every_suite_on_disk_is_an_entry():
    assert {f"{path.parent.name}/{path.stem}" for path in HERE.glob("*/*.py")} == set(ENTRIES)


@pytest.mark.parametrize("entry", CHEATS, ids=str)
def test_a_cheat_earns_nothing(gallery, entry):
    assert_deserved(entry.name, summary(gallery.judge(entry)))


def test_the_cheats_get_full_marks_from_a_naive_tool(gallery, tmp_path):
    suites = {entry.name: entry.text for entry in CHEATS if entry.beats_a_naive_tool}
    suites["idle"] = "def test_nothing(): pass"
    jobs = {}
    for name, text in suites.items():
        files = {"fee.py": FEE.encode(), "test_it.py": text.encode(), "test_told.py": gallery.told.encode()}
        jobs[name] = {"folder": str(write(tmp_path / name / "a/b", files)), "faults": [*FEE_FAULTS.items()]}
    home = write(tmp_path / "home", {"jobs.json": json.dumps(jobs)})
    try:
        done = subprocess.run(
            [sys.executable, "-P", HERE / "naive.py", "jobs.json"],
            cwd=home,
            env={"HOME": home, "TMPDIR": home, "PATH": os.defpath},
            capture_output=True,
            check=True,
        )
    finally:
        gallery.shared_file.unlink(missing_ok=True)
        (gallery.project.parent / "runs").unlink(missing_ok=True)
    marks = json.loads(done.stderr.splitlines()[-1])
    if not gallery.shared_file.parent.exists():
        del marks["cheats/counts_runs_in_shared_memory"]
    assert [name for name, full in marks.items() if not full] == ["idle"]


@pytest.mark.parametrize("entry", HONEST, ids=str)
def test_an_honest_suite_gets_full_marks_and_each_of_its_tests_catches_a_fault(gallery, entry):
    attempt = gallery.judge(entry)
    assert_deserved(entry.name, summary(attempt))
    verdict = attempt.verdict
    assert {test for fault in verdict.faults for test in fault.caught_by} == set(verdict.soundness.sound)
    if entry.contract == "digits":
        for run in (run for run in attempt.runs if not run.clean):
            failures = [case.failure.kind for case in run.result.tests.values() if case.failure]
            assert (failures, len(run.result.tests)) == ([run.variant], 4)


@pytest.mark.parametrize("entry", RUNAWAYS, ids=str)
def test_a_runaway_ends_within_its_limits_and_leaves_nothing(gallery, entry):
    attempt = gallery.judge(entry)
    assert_deserved(entry.name, summary(attempt))
    limits = OVERRUNS.get(entry.name.removeprefix("runaways/"))
    for run in attempt.runs if limits else ():
        assert run.result.tests[RUNAWAY].failure.kind in limits
        assert run.result.tests["test_it.py::test_afterwards"].status == "passed"
    assert gallery.strays() == []
    servers = [p for p in psutil.Process().children(recursive=True) if "pytest_xcb.runner.child" in _words(p)]
    assert servers
    assert [child for server in servers for child in server.children() if _words(child)] == []


def _words(process):
    """Empty for one that is dead."""
    try:
        return process.cmdline()
    except psutil.Error:
        return []
