"""What a release stored must open in every later one.

Each archive is a small project as that release left it: a frozen contract, the runs of an exercise and a
scan, and a state store. Add an archive for a new format; never change an old one.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_xcb.contracts.lock import load_locked

ARCHIVES = sorted(Path(__file__).parent.glob("formats-*.tar.gz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.partition(".")[0])
def project(request, tmp_path):
    subprocess.run(["tar", "--no-same-owner", "-xzf", request.param, "-C", tmp_path], check=True)
    return tmp_path


def xcb(project, *arguments):
    argv = [sys.executable, "-m", "pytest_xcb", "--json", *arguments]
    done = subprocess.run(argv, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_the_lock_still_holds(project):
    faults = load_locked(project, "fees").faults
    assert sorted(fault.open for fault in faults) == [False] * 5 + [True]


@pytest.mark.parametrize("run", ["exercise", "scan"])
def test_the_receipts_still_give_the_stored_report(project, run):
    # If only the pages differ, they are now drawn another way: raise `__version__`.
    assert xcb(project, "verify", f"reports/{run}")["verified"]


def test_the_reports_still_aggregate(project):
    report = xcb(project, "report", "reports/exercise", "reports/scan")
    assert [(g["qualified_detections"], g["fault_opportunities"]) for g in report["summary"]] == [(5, 5)]
    assert sum(mutant["outcome"] == "caught" for mutant in report["mutants"]) == 11


def test_the_state_store_keeps_its_account(project):
    accounts = xcb(project, "--state", "state", "accounts", "list")["accounts"]
    assert ("work", "codex") in [(account["id"], account["provider"]) for account in accounts]
