"""The formats that `formats-2.tar.gz` has besides those of the first release.

Its `gate` run has an accepted finding, and its `written` run is one of `--xcb-write`.
"""

import json
import subprocess
from pathlib import Path

import pytest

from pytest_xcb.accounts import grants, reading, tasks, writing
from pytest_xcb.mutants import generate
from pytest_xcb.scan.acceptances import Acceptances, read_acceptances
from tests.support.accounts import xcb

WORKSPACE = Path("/home/example/fees")


@pytest.fixture
def project(tmp_path, monkeypatch):
    archive = Path(__file__).with_name("formats-2.tar.gz")
    subprocess.run(["tar", "--no-same-owner", "-xzf", archive, "-C", tmp_path], check=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def holds(now, stored):
    """A later version may add keys."""
    if isinstance(stored, dict):
        return all(key in now and holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


@pytest.mark.parametrize("run", ["gate", "written"])
def test_the_receipts_still_give_the_stored_report(project, run):
    assert xcb("verify", "--json", f"reports/{run}").json["verified"]


@pytest.mark.parametrize("run", ["exercise", "scan", "gate", "written"])
def test_a_report_opens_with_every_result(project, run):
    stored = json.loads((project / f"reports/{run}/report.json").read_text())
    now = xcb("report", "--json", f"reports/{run}/report.json").json
    results = {key: stored[key] for key in ("attempts", "scans", "mutants", "writing")}
    assert any(results.values()) and holds(now, results)


def test_the_acceptance_still_covers_its_line(project):
    source = (project / "fees.py").read_text()
    accepted = Acceptances(read_acceptances(project), lambda path: source)
    reasons = {accepted.reason_for(mutant, None) for mutant in generate("fees.py", source, lines=[3])}
    assert reasons == {"No total is exactly 100."}


def test_the_state_store_keeps_its_grant_and_task_through_a_write(project):
    for opened in (reading, writing, reading):
        with opened(project / "state") as database:
            grant = grants.find_grant(database, WORKSPACE, "codex")
            [task] = tasks.all_tasks(database)
        assert (grant.roots, grant.read, grant.network, grant.github) == (
            ("/usr/bin",),
            ("/opt",),
            True,
            True,
        )
        assert (task.title, task.requires_native) == ("Push the tests", True)
