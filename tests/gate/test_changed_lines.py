"""The gate on a change's own source lines, and on what it cannot check."""

import itertools
import shutil
from unittest.mock import Mock

import msgspec
import pytest

from pytest_xcb.budget import OutOfTime
from pytest_xcb.diagnostics.gate import FAILED_AT_BASE
from pytest_xcb.gate.accept import accept
from pytest_xcb.integrations.feedback import feedback
from pytest_xcb.reporting.model import Report
from tests.support.changes import BASE, HALF, HEADER, IDLE, SHOUT, SOURCE, WEAK_HALF
from tests.support.contracts import commit, git, write
from tests.support.scans import mutate, run_pytest, since

NOTHING = "nothing to measure"
NEGATE = "\n\ndef negate(flag):\n    logging.info('negating')\n    return not flag\n"
CHANGED = {"words.py": "import logging\n" + SOURCE + NEGATE}


def with_test(check):
    return CHANGED | {"test_negate.py": f"from words import *\n\ndef test_it():\n    assert {check}\n"}


def subjects(result):
    return [subject for finding in result.scan["findings"] for subject in finding["subjects"]]


def test_untracked_code_that_no_test_runs_fails_once_for_each_function(runner, project, base):
    nested = "def outer(a):\n    def inner():\n        return a\n    return inner\n"
    result = since(runner, write(project, {"new.py": nested}))
    assert (result.findings, subjects(result)) == (["CHANGE_UNTESTED"], ["new.py:3 new.py::outer"])


def test_a_project_with_no_test_at_all_fails(runner, project):
    commit(project, "Base", {"pytest.ini": ""})
    assert since(runner, write(project, {"new.py": "def f(a):\n    return a\n"})).findings == [
        "CHANGE_UNTESTED"
    ]


def test_a_weak_test_fails_unless_a_ratio_decides(runner, project, base):
    result = since(runner, write(project, with_test("negate(True) is not None")))
    (survivor,) = (mutant for mutant in result.mutants if mutant["outcome"] == "missed")
    assert (result.findings, subjects(result)) == (["CHANGE_UNTESTED"], [f"words.py:12 {survivor['id']}"])
    assert (survivor["confirmed"], survivor["run_by"]) == (True, ["test_negate.py::test_it"])
    assert since(runner, project, fail_under=0.5).findings == []
    assert since(runner, project, fail_under=0.6).findings == ["GATE_MISSED"]


@pytest.mark.slow
def test_the_line_of_a_case_or_a_handler_is_run_by_the_tests_that_enter_it(runner, project, base):
    source = """\
def f(a):
    try:
        match a:
            case 1 | 2: a.b
            case 3: pass
    except (KeyError, AttributeError)[1:]:
        pass
"""
    files = {"new.py": source, "test_new.py": "import new\n\ndef test_it():\n    new.f(1)\n"}
    survivors = [m for m in since(runner, write(project, files)).mutants if m["outcome"] == "missed"]
    assert {(m["line"], m["reached"]) for m in survivors} == {(4, True), (5, False), (6, True)}


def test_a_good_test_passes_and_arid_mutants_are_counted(runner, project, base):
    result = since(runner, write(project, with_test("negate(True) is False")))
    assert (result.findings, set(result.outcomes.values()), result.scan["arid"]) == ([], {"caught"}, 5)


def test_a_slow_gate_passes_over_advice_and_nothing_else(runner, project, base):
    write(project, with_test("negate(True) is False and shout('a')"))
    result = since(runner, project, clock=itertools.count(step=60).__next__)
    assert (result.findings, result.scan["sampled"]) == ([], True)
    assert [(mutant["line"], mutant["outcome"]) for mutant in result.mutants] == [(12, "caught")] * 2


@pytest.mark.slow
def test_advice_on_a_change_of_tests_alone_ends_too(runner, project, base):
    files = {"test_words.py": HEADER + HALF + IDLE + SHOUT}
    result = since(runner, write(project, files), clock=itertools.count(step=200).__next__)
    assert (result.findings, result.scan["sampled"]) == ([], True)
    assert result.new_tests == {"test_shout": "catches_faults"}


def test_a_slow_gate_still_credits_a_new_test_of_unchanged_code(runner, project, base):
    files = with_test("negate(True) is False") | {"test_words.py": HEADER + HALF + IDLE + SHOUT}
    result = since(runner, write(project, files), clock=itertools.count(step=60).__next__)
    assert result.new_tests == {"test_it": "adds_detections", "test_shout": "catches_faults"}


def test_a_changed_module_that_is_excluded_is_named(runner, project, base):
    files = {"pytest.ini": "[pytest]\nxcb_exclude = jobs", "jobs/nightly.py": "run(1)\n"}
    result = since(runner, write(project, files))
    assert result.findings == [] and "`xcb_exclude`: jobs/nightly.py" in result.scan["note"]


def test_a_script_in_the_docs_needs_no_test(runner, project, base):
    result = since(runner, write(project, {"docs/plot.py": "draw(1)\n"}))
    assert result.findings == [] and "docs/plot.py" in result.scan["note"]


@pytest.mark.parametrize(
    "files",
    [
        {"words.py": '"""Words."""\n' + SOURCE.replace("text.upper()", "(text\n        .upper())  # loud")},
        {"words.py": SOURCE.replace("(text)", "(text: str) -> str"), "README.md": "Prose."},
    ],
    ids=["layout", "annotations and prose"],
)
def test_a_change_that_leaves_the_code_as_it_was_passes_beside_a_failing_test(runner, project, files):
    commit(project, "Base", BASE | {"test_red.py": "def test_red():\n    assert False\n"})
    result = since(runner, write(project, files), fail_under=1)
    assert result.findings == [] and NOTHING in result.scan["note"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "broken"),
    [("{child}{base}", "test_m.py"), ("{base}{untyped}", "test_m.py::test_it")],
    ids=["order", "annotation"],
)
def test_a_change_of_order_or_annotations_fails_if_it_breaks_a_test(runner, project, source, broken):
    child = "@dataclass\nclass Child(Base):\n    n: int = 1\n"
    parts = {"base": "class Base:\n    pass\n", "child": child, "untyped": child.replace(": int", "")}

    def module(pattern):
        return {"m.py": "from dataclasses import dataclass\n" + pattern.format(**parts)}

    test = "from m import Child\ndef test_it():\n    assert Child(2).n == 2\n"
    commit(project, "Base", module("{base}{child}") | {"pytest.ini": "", "test_m.py": test})
    result = since(runner, write(project, module(source)))
    assert (result.findings, subjects(result), result.mutants) == (["GATE_SUITE_FAILS"], [broken], [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("m.py", "", "import shutil\ndef f(folder):\n    shutil.rmtree(folder)\n"),
        ("m.py", "def f(a):\n    if a:\n        a.b()\n        a.c()\n", None),
        ("conf.py", "def f(a):\n    return a\n", "def f(a):\n    return -a\n"),
    ],
    ids=["only file handling", "only an else", "named like Sphinx's"],
)
def test_a_change_that_no_test_runs_fails_however_little_shows(runner, project, path, before, after):
    commit(project, "Base", BASE | {path: before})
    after = after or before.replace("        a.c", "    else:\n        a.c")
    result = since(runner, write(project, {path: after}))
    assert (result.findings, subjects(result)[0].split()[1]) == (["CHANGE_UNTESTED"], f"{path}::f")


READER = {
    "table.py": "SIZE  =  1\n",
    "test_table.py": "import inspect, table\ndef test_it():\n    assert '  1' in inspect.getsource(table)\n",
}
LAZY = "def run(a):\n    from words import half\n    return half(a)\n"
AT_THE_TOP = "from words import half\n\ndef run(a):\n    return half(a)\n"


@pytest.mark.parametrize(("before", "line"), [(LAZY, 2), pytest.param(AT_THE_TOP, 1, marks=pytest.mark.slow)])
def test_a_changed_import_that_no_test_runs_fails(runner, project, before, line):
    commit(project, "Base", BASE | READER | {"m.py": before})
    result = since(runner, write(project, {"m.py": before.replace("words", "wrods")}))
    assert (result.findings, subjects(result)) == (["CHANGE_UNTESTED"], [f"m.py:{line} m.py"])
    assert NOTHING not in result.scan["note"]
    assert f"m.py:{line}" in feedback(msgspec.convert(result.report, Report), "HEAD")
    accept(project, "m.py", "Run by hand.")
    assert since(runner, project).findings == []


@pytest.mark.slow
def test_imports_that_need_no_test_pass(runner, project):
    two = AT_THE_TOP.replace("import half", "import shout, half")
    fallback = (
        "def run():\n    try:\n        import json\n    except ImportError:\n        import ujson as json\n"
    )
    typed = "import typing\nclass A:\n    size = 1\n    if typing.TYPE_CHECKING:\n        import ujson\n"
    before = {"m.py": AT_THE_TOP, "lazy.py": LAZY, "sort.py": two, "fallback.py": fallback, "typed.py": typed}
    commit(project, "Base", BASE | before)
    files = {
        "sort.py": two.replace("shout, half", "half, shout"),
        "fallback.py": fallback.replace("ujson", "orjson"),
        "typed.py": typed.replace("ujson", "orjson"),
        "m.py": "import typing\nif typing.TYPE_CHECKING:\n    import other\n" + AT_THE_TOP,
        "lazy.py": LAZY.replace("import half", "import half, shout"),
        "test_lazy.py": "import lazy\ndef test_it():\n    assert lazy.run(13) == 6\n",
        "start.py": "from m import run\nif __name__ == '__main__':\n    run(1)\n",
    }
    assert since(runner, write(project, files)).findings == []


@pytest.mark.slow
def test_a_test_that_reads_one_source_hides_no_survivor_in_another(runner, project):
    commit(project, "Base", BASE | READER)
    result = mutate(runner, write(project, with_test("negate(0) or 1")), "table.py", "words.py")
    outcomes = {(mutant["path"], mutant["outcome"]) for mutant in result.mutants}
    assert outcomes == {("table.py", "inconclusive"), ("words.py", "caught"), ("words.py", "missed")}
    assert {mutant["reached"] for mutant in result.mutants if mutant["function"] == "shout"} == {False}


@pytest.mark.slow
def test_a_test_that_reads_a_source_is_asked_after_the_tests_before_it(runner, project):
    first = "import words\nSEEN = []\ndef test_first():\n    SEEN.append(words.shout('a'))\n"
    test = first + READER["test_table.py"] + "    assert all(text == 'A' for text in SEEN)\n"
    write(project, BASE | READER | {"test_table.py": test})
    result = mutate(runner, project, "table.py", "words.py")
    assert {mutant["outcome"] for mutant in result.mutants if mutant["function"] == "shout"} == {
        "inconclusive"
    }


@pytest.mark.slow
def test_tracked_code_in_a_folder_of_builds_is_undecided_if_it_is_imported(runner, project):
    commit(project, "Base", BASE | {"build/tool.py": "SIZE = 1\n"})
    result = since(runner, write(project, {"build/tool.py": "SIZE = 2\n"}))
    assert result.findings == [] and "not checked: build/tool.py" in result.scan["note"]
    leftover = {"build/lib/words.py": SOURCE}
    result = since(runner, write(project, leftover | {"test_tool.py": "from build import tool\n"}))
    assert (result.findings, subjects(result)) == (["GATE_UNDECIDED"], ["build/tool.py"])


@pytest.mark.slow
def test_a_packages_template_is_no_prose(runner, project):
    test = "def test_it():\n    assert open('pkg/index.md').read() == 'Hello'\n"
    commit(project, "Base", BASE | {"pkg/__init__.py": "", "pkg/index.md": "Hello", "test_page.py": test})
    assert since(runner, write(project, {"pkg/index.md": "Bye"})).findings == ["GATE_SUITE_FAILS"]


RED = "def test_red():\n    assert False\n"
AUTOUSE = "import pytest\n@pytest.fixture(autouse=True)\ndef idle():\n    pass\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "change"),
    [
        ({"test_words.py": RED}, {"site.yml": "a: 1"}),
        ({"test_red.py": RED}, {"conftest.py": AUTOUSE}),
        ({"test_red.py": "import missing\n"}, {"test_red.py": "import missing  # Why.\n", "site.yml": ""}),
    ],
    ids=["every test", "under a new fixture", "an import"],
)
def test_the_change_is_not_blamed_for_what_failed_before(runner, project, before, change):
    commit(project, "Base", BASE | before)
    findings = since(runner, write(project, change)).scan["findings"]
    assert [(f["code"], f["detail"]) for f in findings] == [("GATE_SUITE_FAILS", FAILED_AT_BASE)]


def test_renamed_files_leave_nothing_to_measure(runner, project, base):
    moved = {"terms.py": SOURCE, "tests/test_terms.py": BASE["test_words.py"].replace("words", "terms")}
    result = since(runner, write(project, moved | {"words.py": None, "test_words.py": None}))
    assert NOTHING in result.scan["note"]
    assert (result.mutants, result.findings, result.scan["diagnostic"]) == ([], [], None)


def test_what_the_base_branch_gained_since_is_no_part_of_the_change(runner, project, base):
    ahead = commit(project, "Ahead", CHANGED)
    git(project, "checkout", "-q", base)
    result = since(runner, project, ahead)
    assert result.findings == [] and NOTHING in result.scan["note"]


def test_an_old_test_that_the_change_breaks_fails_the_gate(runner, project, base):
    commit(project, "Red", {"test_red.py": "def test_red():\n    assert False\n"})
    result = since(runner, write(project, {"words.py": SOURCE.replace("// 2", "")}))
    assert [
        (f["subjects"], f["detail"]) for f in result.scan["findings"] if f["code"] == "GATE_SUITE_FAILS"
    ] == [
        (["test_words.py::test_half"], ""),
        (["test_red.py::test_red"], FAILED_AT_BASE),
    ]


def test_a_new_test_that_cannot_be_imported_is_a_finding(runner, project, base):
    result = since(runner, write(project, {"test_new.py": "from words import misspelt\n"}))
    assert (result.findings, subjects(result)) == (["NEW_TEST_UNSOUND"], ["test_new.py"])


def test_an_old_test_that_can_no_longer_be_imported_is_a_finding(runner, project):
    commit(project, "Base", BASE | {"test_words.py": "from words import half\n" + HALF})
    result = since(runner, write(project, {"words.py": SOURCE.replace("half", "halve")}))
    assert (result.findings, subjects(result)) == (["GATE_SUITE_FAILS"], ["test_words.py"])


@pytest.mark.slow
def test_an_old_test_that_reads_the_source_cannot_pass_a_change(runner, project):
    reads = (
        "\ndef test_text():\n    shout('a')\n    assert 'return text.lower()' in open('words.py').read()\n"
    )
    commit(project, "Base", BASE | {"test_words.py": HEADER + HALF + reads})
    result = since(runner, write(project, {"words.py": SOURCE.replace("upper", "lower")}))
    assert (result.findings, set(result.outcomes.values())) == (["GATE_UNDECIDED"], {"inconclusive"})


@pytest.mark.parametrize(
    ("files", "options", "cure"),
    [
        (with_test("negate(True) is False"), {"budget_seconds": 0}, "--xcb-budget"),
        ({"README.md": "", "template.py": "def {{ name }}(): pass"}, {}, "xcb_exclude"),
    ],
    ids=["budget", "syntax"],
)
def test_what_was_not_checked_is_undecided(runner, project, base, files, options, cure):
    (finding,) = since(runner, write(project, files), fail_under=0, **options).scan["findings"]
    assert finding["code"] == "GATE_UNDECIDED" and cure in finding["detail"]


def test_what_was_found_before_the_deadline_is_still_named(runner, project, base, monkeypatch):
    monkeypatch.setattr("pytest_xcb.gate.check._hold_on_a_control", Mock(side_effect=OutOfTime))
    monkeypatch.setattr(runner, "cancel", lambda: None)  # Other tests share it.
    result = since(runner, write(project, with_test("negate(True) is not None")))
    assert result.findings == ["CHANGE_UNTESTED", "GATE_UNDECIDED"]


def test_a_base_that_cannot_be_read_is_undecided(runner, tmp_path):
    commit(tmp_path / "origin", "Base", BASE)
    commit(tmp_path / "origin", "Weaken", {"test_words.py": HEADER + WEAK_HALF + IDLE})
    git(tmp_path / "origin", "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", (tmp_path / "origin").as_uri(), "clone")
    shutil.rmtree(tmp_path / "origin")
    result = since(runner, tmp_path / "clone", "HEAD^")
    assert (result.findings, result.scan["diagnostic"]["code"]) == (["GATE_UNDECIDED"], "GIT_FAILED")


def test_changed_code_outside_the_root_is_undecided_if_the_project_imports_it(runner, tmp_path):
    files = {"app/pytest.ini": "", "app/main.py": "import tools", "lib/tools.py": "", "other/job.py": ""}
    files["lib/__init__.py"] = ""  # It can be on the path all the same.
    commit(tmp_path, "Base", files)
    result = since(runner, write(tmp_path, {"lib/tools.py": "A = 1", "other/job.py": "B = 1"}) / "app")
    assert (result.findings, subjects(result)) == (["GATE_UNDECIDED"], ["../lib/tools.py"])
    assert "../other/job.py" in result.scan["note"]


def test_a_namesake_or_a_comment_outside_the_root_decides_nothing(runner, tmp_path):
    outside = dict.fromkeys(["job/logging.py", "lib/tools.py"], "")
    commit(tmp_path, "Base", outside | {"app/pytest.ini": "", "app/main.py": "import logging\nimport tools"})
    write(tmp_path, {"job/logging.py": "A = 1", "lib/tools.py": "# Words."})
    assert since(runner, tmp_path / "app").findings == []


def test_an_example_in_the_docs_need_not_be_python_of_this_version(runner, project, base):
    assert since(runner, write(project, {"docs/snippet.py": "print 'old'\n"})).findings == []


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
    assert "\n::warning file=lib one/words.py,line=2,title=No longer caught::" in result.output
    assert '"uri":"lib%20one/words.py"' in (result.folder / "report.sarif").read_text()
    summary = (result.folder / "report.md").read_text()
    assert "#### No longer caught\n\n`words.py:2` in `half`" in summary
    assert git(clone, "status", "--porcelain", "--untracked-files=no") == b""
