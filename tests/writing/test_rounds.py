"""The loop, with scripted authors."""

import ast

import pytest

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.masking import MASK
from pytest_xcb.qualify.plan import Setup
from pytest_xcb.reporting.aggregate import load_report
from pytest_xcb.reporting.writing_wording import comparisons
from tests.support import contracts
from tests.support.writing import RATES, SOURCE, Script, checks_of, files, functions_in, write

MIXED = """\
import pathlib

import pytest

import rates


@pytest.mark.parametrize("name, rate", [("air", 41), ("rail", 999)])
def test_rate(name, rate):
    assert getattr(rates, name)() == rate


def test_reads_the_source():
    assert "return 63" in pathlib.Path(rates.__file__).read_text()


@pytest.mark.skip
def test_later():
    pass
"""


def special_cases(request):
    return files(checks_of(*functions_in(request.prompt)))


def names_in(text):
    return [node.name for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]


def test_an_author_that_only_special_cases_the_shown_faults_scores_nothing_on_the_sealed(runner, project):
    before = contracts.contents(project)
    narrow, thorough = Script(special_cases), Script(files(checks_of(*RATES)))
    run = write(runner, project, narrow, thorough)
    first, second = run.report["writing"]
    shown, sealed = len(run.group("shown")), len(run.group("sealed"))
    assert shown == sealed > 0
    assert first["shown"] == second["shown"] == {"before": 0, "after": shown, "total": shown}
    assert first["sealed"] == {"before": 0, "after": 0, "total": sealed}
    assert second["sealed"] == {"before": 0, "after": sealed, "total": sealed}
    # It stops with every shown fault caught, however many sealed ones are left.
    assert (first["rounds"], first["role_invocations"], first["diagnostic"]) == (1, 1, None)
    kinds = [path.stem.partition("-")[2] for path in sorted(run.folder.glob("receipts/*.json"))]
    assert [kind for kind in kinds if kind in ("round", "scored")] == ["round", "round", "scored", "scored"]
    (sentence,) = comparisons(load_report(run.folder))
    assert sentence.startswith(f"script1 [plugin] against script0 [plugin], on the same {sealed} sealed")
    assert (run.report["summary"], run.report["attempts"]) == ([], [])

    (request,) = narrow.requests
    assert request.survivors == {mutant["id"]: mutant["patch"] for mutant in run.group("shown")}
    assert [
        text for text in (SOURCE, "def parcel", "test_air_has_a_rate") if text not in request.prompt
    ] == []
    assert [text for text in run.sealed_material() if text in request.instructions + request.prompt] == []
    assert {
        path: data for path, data in contracts.contents(project).items() if path[:7] != "reports"
    } == before


def test_unsound_tests_go_one_by_one_and_the_next_round_is_told_of_them(runner, project):
    script = Script(
        files(test_rates=MIXED), files(test_rates=MIXED + "\n\n" + checks_of("rail", "road", "sea"))
    )
    run = write(runner, project, script)
    assert {name: names_in(text) for name, text in run.files.items()} == {
        "test_rates_2.py": ["test_rate"],
        "test_rates_3.py": ["test_rate", "test_rail", "test_road", "test_sea"],
    }
    assert [word for word in ("999", "pathlib", "skip") if word in "".join(run.files.values())] == []
    (bug,) = run.entry["suspected_bugs"]
    assert (bug["test"], bug["round"]) == ("test_rates_2.py::test_rate[rail-999]", 1)
    assert (bug["assertion"], bug["actual"], bug["expected"]) == (
        "assert getattr(rates, name)() == rate",
        "52",
        "999",
    )
    assert set(run.entry["dropped_tests"].values()) == {"TEST_FAILS_ON_CONTROL"}
    assert run.entry["sealed"]["after"] == run.entry["sealed"]["total"]

    first, second = script.requests
    assert functions_in(second.prompt) == [name for name in functions_in(first.prompt) if name != "air"]
    assert [
        word for word in ("rail-999", "left: 52", "test_reads_the_source") if word not in second.prompt
    ] == []
    assert [text for text in run.sealed_material() if text in second.prompt] == []


@pytest.mark.slow
def test_a_rejected_role_ends_the_loop_and_earlier_tests_stand_once(runner, project):
    def sealed_only(request):
        return files(checks_of(*(name for name in RATES if name not in functions_in(request.prompt))))

    script = Script(sealed_only, sealed_only, {"files": [{"path": "conftest.py", "content": ""}]})
    run = write(runner, project, script, rounds=5)
    assert (run.entry["rounds"], run.entry["diagnostic"]["code"]) == (3, "FILE_LAYOUT")
    assert [role["rejection"] for role in run.entry["roles"]] == [None, None, "FILE_LAYOUT"]
    # Tests that catch no shown fault are kept too, and those that the second answer repeats are not.
    assert (run.entry["files"], run.entry["tests"], run.entry["shown"]["after"]) == (
        ["tests/test_new.py"],
        2,
        0,
    )
    assert run.entry["sealed"]["after"] == run.entry["sealed"]["total"]


@pytest.mark.slow
def test_a_file_that_ends_the_run_or_breaks_earlier_tests_costs_no_other(runner, project):
    exits = "import os\n\n\ndef test_exits():\n    os._exit(0)\n\n\ndef test_after():\n    assert os\n"
    first = files(exits, "raise OSError('at import')\n", test_air=checks_of("air"))
    patches = files("import rates\n\nrates.air = int\n\n\ndef test_patched():\n    assert not rates.air()\n")
    run = write(runner, project, Script(first, patches), rounds=2)
    assert run.arms[0].kept.tests == ("test_new.py::test_after", "test_air.py::test_air")
    assert run.entry["dropped_tests"] == {
        "test_more.py": "CANDIDATE_NOT_COLLECTED",
        "test_new.py::test_exits": "TEST_ENDED_RUN",
        "test_new_2.py": "WRITE_DISTURBS_OTHERS",
    }
    assert run.entry["suspected_bugs"] == []


def test_no_ignored_file_reaches_a_prompt_or_a_report_even_through_a_failure(runner, project):
    private = {
        ".gitignore": "local.py\nnotes.txt\ntest_rates.py\n",
        "local.py": "API_KEY = 'CANARY-key-4f9a21'\n",
        "notes.txt": "CANARY notes\n",
        "tests/conftest.py": "import local\n",
        "tests/test_rates.py": "import rates\n\n\ndef test_local():\n    assert 'CANARY-test'\n",
    }
    prying = (
        "import local\n\n\ndef test_key():\n    assert local.API_KEY == 1\n\n\n"
        "def test_notes():\n    assert open('notes.txt').read() == 1\n"
    )
    script = Script(files(prying))
    run = write(runner, contracts.write(project, private), script, rounds=2)
    _, second = script.requests
    assert [words for words in (MASK, "FileNotFoundError") if words not in second.prompt] == []
    assert "CANARY" not in repr(script.requests) + (run.folder / "report.html").read_text()
    assert (run.entry["diagnostic"]["code"], run.entry["files"]) == ("WRITE_NOTHING_KEPT", [])
    assert len(run.entry["suspected_bugs"]) == 2


def test_no_role_is_called_if_nothing_survives(runner, project):
    script = Script(None)
    run = write(runner, contracts.write(project, {"tests/test_rates.py": checks_of(*RATES)}), script)
    assert (script.requests, run.entry["sealed"]["total"], run.entry["diagnostic"]) == ([], 0, None)


@pytest.mark.parametrize(
    ("source", "setup", "code"),
    [
        ("import not_installed\n" + SOURCE, Setup(), "WRITE_SOURCE_UNUSABLE"),
        (SOURCE, Setup(max_prompt_bytes=100), "WRITE_TOO_LARGE"),
    ],
    ids=["import", "size"],
)
def test_what_cannot_work_is_refused_before_a_role_is_called(runner, project, source, setup, code):
    script = Script(None)
    with pytest.raises(XcbError) as raised:
        write(runner, contracts.write(project, {"rates.py": source}), script, setup=setup)
    assert (raised.value.diagnostic.code, script.requests) == (code, [])
