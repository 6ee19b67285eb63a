"""What the gate says of the tests that a change adds or edits."""

import pytest

from tests.support.changes import BASE, HALF, HEADER, IDLE, SHOUT
from tests.support.contracts import commit, write
from tests.support.scans import since


def test_new_tests_are_told_apart_by_what_they_catch(runner, project, base):
    more = """
def test_half_again():
    assert half(9) == 4

def test_only_calls():
    shout("a")

def test_only_crashes():
    half(4) + 1

def test_checks_too_little():
    assert half(4) + 1 != "a number"

@pytest.mark.skip
def test_skipped():
    assert half(4) == 2
"""
    commit(project, "Tests", {"test_words.py": HEADER + HALF + IDLE + SHOUT + more})
    result = since(runner, project, base)
    assert result.new_tests == {
        "test_shout": "adds_detections",
        "test_half_again": "redundant",
        "test_only_calls": "catches_nothing",
        "test_only_crashes": "asserts_nothing",
        "test_checks_too_little": "only_crashes",
        "test_skipped": "catches_nothing",
    }
    assert {(m["line"], m["newly_caught"]) for m in result.mutants} == {(2, False), (6, True)}
    assert result.findings == []


def test_uncommitted_source_and_tests_are_measured_with_the_constants_that_they_read(runner, project):
    commit(project, "Base", BASE | {"limits.py": "LIMIT = True\nUNREAD = True\n"})
    files = {
        "gate.py": "from limits import LIMIT\n\ndef is_open(forced=False):\n    return forced, LIMIT\n",
        "test_gate.py": "from gate import *\n\ndef test_gate():\n    assert is_open() == (False, True)\n",
    }
    result = since(runner, write(project, files))
    assert {(m["path"], m["line"]) for m in result.mutants} == {
        ("limits.py", 1),
        ("gate.py", 3),
        ("gate.py", 4),
    }
    assert all(mutant["newly_caught"] is True for mutant in result.mutants)


def test_unsound_new_tests_are_named_and_earn_nothing(runner, project, base):
    more = """
def test_wrong():
    assert shout("a") == "b"

def test_unstable():
    assert shout("a") == "A" and os.environ["PYTHONHASHSEED"] == "1"

def test_reads_the_source():
    shout("a")
    assert "return text.upper()" in open("words.py").read()

def test_leaves_state():
    os.environ["LEFT"] = "1"

def test_needs_state():
    assert shout("a") == "A" and os.environ["LEFT"]
"""
    result = since(runner, write(project, {"test_words.py": HEADER + HALF + IDLE + more}))
    assert result.new_tests == {
        "test_wrong": "failing",
        "test_unstable": "unstable",
        "test_reads_the_source": "fails_controls",
        "test_leaves_state": "catches_nothing",
        "test_needs_state": "unstable",
    }
    assert result.findings == ["NEW_TEST_UNSOUND"]
    assert set(result.outcomes.values()) == {"inconclusive"}


def test_only_the_new_case_of_a_table_is_new(runner, project):
    table = "\n@pytest.mark.parametrize('given, wanted', [%s])\ndef test_half(given, wanted):\n"
    table += "    assert [half(*given)] == wanted\n"
    commit(project, "Base", BASE | {"test_words.py": HEADER + table % "([0], [0])"})
    result = since(runner, write(project, {"test_words.py": HEADER + table % "([13], [6]), ([0], [0])"}))
    assert result.new_tests == {"test_half[given0-wanted0]": "adds_detections"}
    assert {mutant["newly_caught"] for mutant in result.mutants} == {True, False}


@pytest.mark.parametrize(
    "test",
    [
        "\n@pytest.mark.parametrize('said', [shout('a')])\ndef test_new(said):\n    assert said == 'A'\n",
        "\ndef test_new():\n    import subprocess, sys\n"
        "    check = 'from other import loud; assert loud() is True'\n"
        "    subprocess.run([sys.executable, '-S', '-c', check], check=True)\n",
    ],
    ids=["computed at collection", "asserted in a subprocess"],
)
def test_a_test_that_no_tracer_follows_gets_its_credit(runner, project, test):
    commit(project, "Base", BASE | {"other.py": "def loud():\n    return True\n"})
    result = since(runner, write(project, {"test_words.py": HEADER + HALF + IDLE + test}))
    assert list(result.new_tests.values()) == ["adds_detections"]
    assert [mutant["newly_caught"] for mutant in result.mutants] == [True, True]


@pytest.mark.parametrize("named", ["test_more.py", "test_words.py::test_shout"])
def test_tests_that_were_not_named_are_not_taken_for_deleted(runner, project, base, named):
    write(project, {named.partition("::")[0]: HEADER + SHOUT + HALF * ("::" in named)})
    result = since(runner, project, tests=[named])
    assert (result.new_tests, result.findings) == ({"test_shout": "adds_detections"}, [])
    assert result.scan["note"] == ""


@pytest.mark.slow
def test_editing_a_test_that_always_needed_an_earlier_one_is_no_finding(runner, project):
    tests = "SEEN = []\n\ndef test_first():\n    SEEN.append(1)\n\ndef test_second():\n    assert SEEN\n"
    commit(project, "Base", {"pytest.ini": "", "test_order.py": tests})
    result = since(
        runner, write(project, {"test_order.py": tests.replace("assert SEEN", "assert SEEN == [1]")})
    )
    assert (list(result.new_tests), result.findings, result.scan["diagnostic"]) == (["test_second"], [], None)


@pytest.mark.slow
def test_an_edited_test_may_need_an_earlier_one_that_is_new_too(runner, project):
    tests = HEADER + "SEEN = []\n\ndef test_first():\n    SEEN.append(1)\n"
    tests += "\ndef test_second():\n    assert SEEN and half(13) == 6\n"
    commit(project, "Base", BASE | {"test_words.py": tests})
    edited = tests.replace("append(1)", "append(2)").replace("half(13) == 6", "half(15) == 7")
    result = since(runner, write(project, {"test_words.py": edited}))
    assert (result.findings, result.new_tests["test_second"]) == ([], "adds_detections")
