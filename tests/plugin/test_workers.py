"""xdist workers and shards."""

import json

import pytest

from tests.support.gateways import socket_gateway
from tests.support.projects import STRONG, Project, providers

TABLE = "{'strong': scripted(), 'weak': scripted(STRONG.replace('100', '50'))}"
OPTIONS = ("--xcb-provider=strong", "--xcb-provider=weak")


def outcomes(report):
    def without(entry, *keys):
        return {key: value for key, value in entry.items() if key not in keys}

    attempts = [without(a, "id", "started_at", "seconds", "roles", "retest") for a in report["attempts"]]
    return attempts, [without(group, "seconds") for group in report["summary"]]


def two_arms(folder):
    return Project(folder, {"conftest.py": providers(TABLE, f"STRONG = {STRONG!r}")})


def test_serial_two_workers_and_two_shards_give_the_same_outcomes(tmp_path):
    project = two_arms(tmp_path)
    serial = project.pytest(*OPTIONS)
    assert serial.attempts("provider", "code") == [("strong", None), ("weak", "FAULT_MISSED")]
    parallel = project.xdist(*OPTIONS, "-n2", "--junitxml=junit.xml")
    assert (parallel.status, outcomes(parallel.report)) == (1, outcomes(serial.report))
    assert (project.path / "junit.xml").read_text().count('name="xcb_qualified"') == 2
    shards = [project.pytest(*OPTIONS, f"--xcb-shard={number}/2").folder for number in (1, 2)]
    assert outcomes(json.loads(project.xcb("report", *shards, "--json"))) == outcomes(serial.report)


@pytest.fixture
def remote(tmp_path):
    """A controller's project, a worker's copy, and a way to run pytest over a socket between them."""
    controller, worker = two_arms(tmp_path / "controller"), two_arms(tmp_path / "worker")

    def run(*arguments):
        with socket_gateway(worker.path, worker.environment(), hidden=controller.path.parent) as gateway:
            return controller.xdist(*arguments, "--dist=load", "--tx", gateway)

    return controller, worker, run


def test_a_worker_that_cannot_see_the_controllers_files_reports_over_its_socket(remote):
    controller, worker, run = remote
    controller.write({"drafts/test_mine.py": STRONG})
    done = run("--xcb-candidate", "drafts", "--xcb-output", controller.path / "run")
    assert (done.status, done.attempts("evidence", "qualified")) == (0, [("supplied", True)])
    assert not any(worker.path.rglob("receipts"))


def test_a_worker_with_another_contract_is_refused(remote):
    _, worker, run = remote
    worker.write({"contracts/fees/contract.lock": ""})
    done = run(*OPTIONS)
    done.require_refusal(4, "WORKER_MISMATCH", "contracts/fees/contract.lock")
    assert done.attempts() == []


def test_a_crashed_workers_attempt_counts_as_failed_and_is_not_run_again(project):
    crash = (
        "def crash(request):\n    os.write(os.open('calls', os.O_WRONLY | os.O_CREAT | os.O_APPEND), b'.')\n"
    )
    table = "{'crashing': scripted(author=crash), 'other': scripted(architect={})}"
    project.write({"conftest.py": providers(table, f"import os\n{crash}    os._exit(1)")})
    options = ["--xcb-provider=crashing", "--xcb-provider=other", "--xcb-fail-under=0"]
    # Under `loadfile`, xdist hands the item of a crashed worker to the next.
    run = project.xdist(*options, "-n1", "--dist=loadfile", env={"TMPDIR": str(project.path.parent)})
    assert run.status == 1
    assert run.attempts("code", "role_invocations", "fault_opportunities") == [
        ("WORKER_LOST", 2, 1),
        ("ANSWER_INVALID", 1, 1),
    ]
    assert (project.path / "calls").read_text() == "."
