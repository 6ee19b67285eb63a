"""Whole runs through the real Codex CLI. The model's server is a scripted stand-in."""

import json
import os
import signal

import pytest

from tests.support import contracts, vendors
from tests.support.projects import STRONG, THREE_FAULTS, Project, wait_for
from tests.support.standin import PLAN, Answer, Hang, StandIn, roles, usage_limit

GOOD = {"test_written.py": STRONG}


@pytest.fixture(autouse=True)
def new_user(monkeypatch, tmp_path):
    vendors.install(monkeypatch, tmp_path)


def test_one_rejected_run_and_one_qualified_make_two_attempts_five_invocations_and_three_of_six(tmp_path):
    project = Project(tmp_path, THREE_FAULTS)
    project.commit()
    runs = []
    for name, files in (("first", {"tests/test_written.py": STRONG}), ("second", GOOD)):
        with StandIn(roles(files)) as server:
            # Nothing is ignored by Git here, and the first run's files must not make the second unclean.
            options = ["--xcb-endpoint", server.url, "--xcb-output", name, "--junitxml=junit.xml"]
            runs.append(project.pytest("--xcb-execute", *options))
    assert [run.attempts("code", "retest") for run in runs] == [[("FILE_LAYOUT", False)], [(None, True)]]
    (group,) = json.loads(project.xcb("report", "first", "second", "--json"))["summary"]
    keys = ("evidence", "attempts", "role_invocations", "qualified_detections", "fault_opportunities")
    assert [group[key] for key in keys] == ["custom-endpoint", 2, 5, 3, 6]


def test_an_unclean_tree_spends_nothing_and_a_new_commit_ends_the_attempt(project):
    def commit_meanwhile(request):
        contracts.commit(project.path, "Meanwhile", {"notes.txt": "More."})
        return Answer(PLAN)

    project.commit()
    project.write({"notes.txt": ""})
    with StandIn(roles(GOOD, architect=commit_meanwhile)) as server:
        options = ["--xcb-execute", "--xcb-endpoint", server.url, "--xcb-fail-under=0"]
        project.pytest(*options).require_refusal(1, "NOT_COMMITTED", "notes.txt")
        assert server.everything == []
        project.commit()
        run = project.pytest(*options)
    assert (run.status, run.attempts("code", "role_invocations")) == (1, [("COMMIT_DRIFTED", 1)])


def test_workers_share_a_lease_and_one_that_waited_for_a_stopped_account_stays_unstarted(project):
    def limit_once_both_are_under_way(request):
        wait_for(lambda: len(list(project.path.glob("reports/*/receipts/*-opened.json"))) == 2)
        return usage_limit()

    project.commit()
    with StandIn(limit_once_both_are_under_way) as server:
        run = project.xdist("--xcb-execute", "--xcb-endpoint", server.url, "--xcb-attempts=2", "-n2")
    assert len(server.requests) == 1
    assert (run.status, run.attempts("code")) == (1, [("HOST_USAGE_LIMIT",)])
    assert [entry["reason"]["code"] for entry in run.report["unstarted"]] == ["ACCOUNT_USAGE_STOP"]


def test_ctrl_c_while_a_worker_waits_for_the_model_leaves_the_account_free(project):
    project.commit()
    with StandIn(Hang()) as server:
        process = project.start(
            "--xcb-execute", "--xcb-endpoint", server.url, "-n1", plugins=("xcb", "xdist")
        )
        wait_for(server.asked.is_set, process)
        os.killpg(process.pid, signal.SIGINT)
        run = project.finish(process)
    assert (run.status, run.attempts("code", "role_invocations")) == (2, [("INTERRUPTED", 1)])
    assert json.loads(project.xcb("recover", "--json"))["held"] == []


def test_only_an_author_with_tools_gets_the_longer_deadline(project):
    project.commit()
    with StandIn(roles({"conftest.py": ""})) as server:
        run = project.pytest("--xcb-execute", "--xcb-endpoint", server.url, "--xcb-author-tools")
    assert [answer["audit"]["timeout_ms"] for answer in run.facts("answered")] == [60_000, 300_000]
    assert run.facts("launched")[1]["instructions"] in server.requests[1].text
