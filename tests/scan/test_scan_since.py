"""The pull-request check, on real commits."""

import pytest

from tests.support.contracts import FEES, commit, git, lock_without_running, write
from tests.support.scans import run_pytest, since

SOURCE = """\
def half(number):
    return number // 2


def shout(text):
    return text.upper()
"""
HEADER = "import os\n\nimport pytest\n\nfrom words import *\n"
HALF = "\ndef test_half():\n    assert half(13) == 6\n"
WEAK_HALF = "\ndef test_half():\n    assert half(13) is not None\n"
SHOUT = "\ndef test_shout():\n    assert shout('a') == 'A'\n"
IDLE = "\ndef test_idle():\n    assert half\n"
BASE = {"pytest.ini": "", "words.py": SOURCE, "test_words.py": HEADER + HALF + IDLE}
NOTHING = "nothing to measure"


@pytest.fixture
def base(project):
    return commit(project, "Base", BASE)


def lines(result, key):
    return {mutant["line"] for mutant in result.mutants if mutant[key]}


def test_new_tests_are_told_apart_by_what_they_catch(runner, project, base):
    more = """
def test_half_again():
    assert half(9) == 4

def test_only_calls():
    shout("a")

def test_only_crashes():
    half(4) + 1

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
        "test_skipped": "catches_nothing",
    }
    assert {(m["line"], m["newly_caught"]) for m in result.mutants} == {(2, False), (6, True)}
    assert result.findings == []


def test_uncommitted_source_and_tests_are_measured_with_the_constants_that_they_read(runner, project, base):
    files = {
        "limits.py": "LIMIT = True\nUNREAD = True\n",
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


@pytest.mark.parametrize(
    "files",
    [
        {"test_words.py": HEADER + WEAK_HALF + IDLE},
        {"test_words.py": HEADER + IDLE},
        {"pytest.ini": "[pytest]\naddopts = -k idle\n"},
        {
            "words.py": None,
            "terms.py": SOURCE,
            "test_words.py": None,
            "test_terms.py": (HEADER + WEAK_HALF + IDLE).replace("words", "terms"),
        },
    ],
    ids=["weakened", "deleted", "deselected", "weakened and renamed"],
)
def test_a_lost_detection_is_a_finding(runner, project, base, files):
    result = since(runner, write(project, files))
    assert result.findings == ["DETECTION_LOST"]
    assert lines(result, "no_longer_caught") == {2}
    assert all(m["no_longer_caught"] == (m["outcome"] == "missed") for m in result.mutants)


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
    assert set(result.outcomes.values()) == {"missed"}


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
def test_a_test_that_no_tracer_follows_gets_its_credit(runner, project, base, test):
    files = {"other.py": "def loud():\n    return True\n", "test_words.py": HEADER + HALF + IDLE + test}
    result = since(runner, write(project, files))
    assert list(result.new_tests.values()) == ["adds_detections"]
    assert [mutant["newly_caught"] for mutant in result.mutants] == [True, True]


def test_renamed_files_leave_nothing_to_measure(runner, project, base):
    moved = {"terms.py": SOURCE, "tests/test_terms.py": BASE["test_words.py"].replace("words", "terms")}
    result = since(runner, write(project, moved | {"words.py": None, "test_words.py": None}))
    assert NOTHING in result.scan["note"]
    assert (result.mutants, result.findings, result.scan["diagnostic"]) == ([], [], None)


@pytest.mark.parametrize("named", ["test_more.py", "test_words.py::test_shout"])
def test_tests_that_were_not_named_are_not_taken_for_deleted(runner, project, base, named):
    write(project, {named.partition("::")[0]: HEADER + SHOUT + HALF * ("::" in named)})
    result = since(runner, project, tests=[named])
    assert (result.new_tests, result.findings) == ({"test_shout": "adds_detections"}, [])
    assert result.scan["note"] == ""


def test_a_base_whose_suite_is_broken_still_gives_the_new_tests(runner, project):
    commit(project, "Base", BASE | {"test_words.py": "import missing\n" + HEADER + HALF})
    result = since(runner, write(project, {"test_words.py": HEADER + HALF + SHOUT}))
    assert result.new_tests == {"test_shout": "adds_detections"}
    assert "does not run at the base" in result.scan["note"]


def test_what_the_base_branch_gained_since_is_no_part_of_the_change(runner, project, base):
    ahead = commit(project, "Ahead", {"test_more.py": HEADER + SHOUT})
    git(project, "checkout", "-q", base)
    result = since(runner, project, ahead)
    assert NOTHING in result.scan["note"]
    assert result.findings == []


@pytest.mark.parametrize(
    ("files", "subject"),
    [
        ({"faults/fees/boundary.patch": None}, "faults/fees/boundary.patch"),
        ({"contracts/fees/contract.toml": "min_detection = 0.5\n"}, "contracts/fees/contract.toml"),
        ({"contracts/fees/contract.toml": None}, "contracts/fees/contract.toml"),
    ],
    ids=["fault removed", "bar lowered", "contract removed"],
)
def test_a_weakened_contract_is_a_finding(runner, project, files, subject):
    commit(project, "Base", BASE | FEES)
    (finding,) = since(runner, write(project, files)).scan["findings"]
    assert (finding["code"], finding["subjects"]) == ("CONTRACT_WEAKENED", [subject])


def test_dropping_the_reference_so_that_no_fault_counts_is_a_finding(runner, project):
    lock_without_running(write(project, FEES))
    commit(project, "Base", BASE)
    lock_without_running(write(project, {"reference_tests/fees/test_fees.py": None}))
    (finding,) = since(runner, project).scan["findings"]
    assert (finding["code"], finding["subjects"]) == ("CONTRACT_WEAKENED", ["faults/fees/boundary.patch"])


def test_nothing_to_measure_passes_under_a_gate(project, base):
    write(project, {"words.py": SOURCE + "MORE = 1\n"})
    result = run_pytest(project, "--xcb-since", "HEAD", "--xcb-fail-under", "1")
    assert result.status == 0, result.output
    assert NOTHING in result.output


def test_a_shallow_clone_of_a_project_in_a_subfolder(runner, tmp_path):
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    commit(origin, "Base", {f"lib one/{path}": text for path, text in BASE.items()})
    git(origin, "branch", "trunk")
    commit(origin, "Weaken", {"lib one/test_words.py": HEADER + WEAK_HALF + IDLE})
    git(tmp_path, "clone", "-q", "--depth=1", origin.as_uri(), "clone")

    refusal = since(runner, clone / "lib one", "origin/trunk").scan["diagnostic"]
    assert (refusal["code"], refusal["detail"]) == ("REF_UNKNOWN", "This is a shallow clone.")
    assert "git fetch --depth=1 origin BRANCH" in refusal["next_action"]

    git(clone, "fetch", "-q", "--depth=1", "origin", "trunk")
    result = run_pytest(clone / "lib one", "--xcb-since", "FETCH_HEAD", GITHUB_ACTIONS="true")
    assert (result.status, result.findings) == (1, ["DETECTION_LOST"]), result.output
    assert "\n::warning file=lib one/words.py,line=2,title=" in result.output
    summary = (result.folder / "report.md").read_text()
    assert "`words.py:2` **no longer caught**" in summary
    assert "test_words.py::test_half" in summary
    assert git(clone, "status", "--porcelain", "--untracked-files=no") == b""
