"""When the hook blocks. The reports are constructed here; `test_real_agents.py` runs the gate itself."""

import json
import subprocess
import sys

import pytest

from pytest_xcb.diagnostics.exercise import NEW_TEST_UNSOUND
from pytest_xcb.diagnostics.gate import CHANGE_UNTESTED, FAILED_AT_BASE, GATE_UNDECIDED
from pytest_xcb.diagnostics.scans import GATE_SUITE_FAILS
from pytest_xcb.integrations import stop_hook
from pytest_xcb.integrations.feedback import feedback
from pytest_xcb.integrations.stop_hook import StopEvent, base_of_work, reason_to_block
from pytest_xcb.reporting.document import build_report
from tests.support.contracts import commit, git, write
from tests.support.records import mutant, run_of, scan


def report(*findings, lines=(4,), concern="changed"):
    mutants = [mutant(line, line=line, concern=concern) for line in lines]
    return build_report(run_of(others=scan(mutants, "since", findings=findings)))


def test_the_agent_is_told_only_what_fails_the_gate():
    told = feedback(report(CHANGE_UNTESTED.about(), GATE_UNDECIDED.about(), lines=range(1, 9)), "main")
    assert told.count("Run but not checked") == 5 and "And 3 more findings." in told
    assert "+    return n * 3" in told and "id: m1" in told and "GATE_UNDECIDED" not in told
    told = feedback(report(NEW_TEST_UNSOUND.about("test_a.py::test_b"), concern="new_test"), "main")
    assert "test_a.py::test_b" in told and "Run but not checked" not in told
    assert feedback(report(), "main") == feedback(report(GATE_UNDECIDED.about()), "main") == ""
    assert feedback(report(GATE_SUITE_FAILS.about("t.py::a", detail=FAILED_AT_BASE)), "main") == ""
    assert "t.py::a" in feedback(report(GATE_SUITE_FAILS.about("t.py::a")), "main")


def test_it_gives_up_after_three_blocks_until_the_next_turn_changes_something(tmp_path, monkeypatch):
    project, runs = tmp_path / "project", []
    monkeypatch.setattr(stop_hook, "_run_gate", lambda *_: runs.append(1) or report(CHANGE_UNTESTED.about()))

    def blocks(source, active=True, session="a"):
        write(project, {"m.py": source} if source else {})
        return bool(reason_to_block(project, tmp_path / "state", StopEvent(session, active), 60))

    commit(project, "Start", {"m.py": ""})
    assert (blocks("", False), runs) == (False, [])
    assert [blocks("a", False), blocks(""), blocks("ab"), blocks("abc"), blocks("abcd")] == [1, 1, 1, 0, 0]
    assert len(runs) == 2, "an unchanged tree is not checked again"
    assert [blocks("", False), blocks("", False, "b"), blocks("abcde", False)] == [0, 1, 1]


def test_the_work_begins_where_it_left_the_default_branch(tmp_path):
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    start = commit(origin, "Start", {"a": ""})
    git(origin, "branch", "-M", "trunk")
    assert base_of_work(origin) == "HEAD"
    git(tmp_path, "clone", "-q", "origin", "clone")
    unpushed = commit(clone, "On the default branch", {"b": ""})
    assert base_of_work(clone) == start
    git(clone, "checkout", "-qb", "feature")
    commit(clone, "On a branch", {"c": ""})
    assert base_of_work(clone) == unpushed


@pytest.mark.parametrize("case", ["no repository", "bad input", "bad option", "pytest cannot start"])
def test_its_own_errors_never_block(tmp_path, case):
    if case != "no repository":
        commit(tmp_path, "Start", {"pytest.ini": "[pytest]\naddopts = --unknown"})
    write(tmp_path, {"m.py": "A = 1"})
    command = [sys.executable, "-m", "pytest_xcb", "hook", "stop", *["--what"] * (case == "bad option")]
    sent = "[" if case == "bad input" else json.dumps({"session_id": "a"})
    done = subprocess.run(command, cwd=tmp_path, input=sent, capture_output=True, text=True)
    assert (done.returncode in (0, 1), done.stdout, bool(done.stderr)) == (True, "", True)
