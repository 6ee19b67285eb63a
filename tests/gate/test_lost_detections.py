"""A detection is lost when the base's tests caught a mutant and the tests now do not, whatever the cause."""

import itertools

import pytest

from tests.support.contracts import commit, write
from tests.support.scans import since

SOURCE = "def keep(value):\n    return value\n\n\ndef negate(flag):\n    return not flag\n"
OTHER = "import json, pathlib, warnings\nfrom m import *\n\ndef test_keep():\n    assert keep(1) == 1\n"
TEST = """
def test_negate():
    for flag, wanted in json.loads(pathlib.Path("tests/cases.json").read_text()):
        if negate(flag) is not wanted:
            warnings.warn("wrong")
"""
BASE = {
    "pytest.ini": "[pytest]\nfilterwarnings = error\n",
    "m.py": SOURCE,
    "tests/test_m.py": OTHER + TEST,
    "tests/cases.json": "[[0, true]]",
}
HOOK = """\
import pytest

def pytest_collection_modifyitems(items):
    items[-1].add_marker(pytest.mark.%s)
"""
DELETED = {"tests/test_m.py": OTHER}
slow = pytest.mark.slow
LOSSES = [
    pytest.param(DELETED, id="deleted", marks=slow),
    pytest.param(
        {"tests/test_m.py": OTHER + TEST.replace("is not wanted", "is Ellipsis")}, id="edited", marks=slow
    ),
    pytest.param({"pytest.ini": BASE["pytest.ini"] + "addopts = -k keep\n"}, id="deselected", marks=slow),
    pytest.param({"pytest.ini": "[pytest]\n"}, id="option"),
    pytest.param(
        {"pytest.ini": None, "pyproject.toml": "[tool.pytest.ini_options]\n"}, id="moved", marks=slow
    ),
    pytest.param({"tests/cases.json": "[]"}, id="data file"),
    pytest.param({"tests/conftest.py": HOOK % "skip"}, id="skipped by a hook"),
    pytest.param({"tests/conftest.py": HOOK % "xfail"}, id="excused by a hook", marks=slow),
    pytest.param(
        {"tests/test_m.py": OTHER + "from operator import not_ as negate\n" + TEST},
        id="other code",
        marks=slow,
    ),
    pytest.param(
        DELETED | {"m.py": SOURCE.replace("not flag", "(not\n        flag)  # Layout.")}, id="reformatted"
    ),
    pytest.param(
        {"pytest.ini": BASE["pytest.ini"] + "xcb_exclude = tests/test_m.py\n", "tests/test_m.py": None}
        | {"tests/test_keep.py": OTHER},
        id="deleted and excluded",
        marks=slow,
    ),
    pytest.param(
        DELETED
        | {"m.py": SOURCE.partition("\n\n")[0] + "\nfrom n import *\n", "n.py": SOURCE.partition("\n\n")[2]},
        id="moved to another module",
        marks=slow,
    ),
    pytest.param(
        {
            "m.py": None,
            "n.py": SOURCE,
            "tests/test_m.py": None,
            "tests/test_n.py": OTHER.replace("from m", "from n"),
        },
        id="renamed",
        marks=slow,
    ),
]


def lost(result):
    return {mutant["function"] for mutant in result.mutants if mutant["no_longer_caught"]}


@pytest.mark.parametrize("files", LOSSES)
def test_a_lost_detection_is_found(runner, project, files):
    commit(project, "Base", BASE)
    result = since(runner, write(project, files))
    assert (result.findings, lost(result)) == (["DETECTION_LOST"], {"negate"})
    assert all(mutant["no_longer_caught"] == (mutant["outcome"] == "missed") for mutant in result.mutants)


STEPS = """\
import m
CHECKS = []

@CHECKS.append
def negates():
    assert m.negate(0) is True
"""


@slow
def test_a_registered_helper_that_checks_less(runner, project):
    test = "import steps\ndef test_steps():\n    for check in steps.CHECKS:\n        check()\n"
    commit(project, "Base", BASE | {"tests/steps.py": STEPS, "tests/test_m.py": OTHER + test})
    assert lost(since(runner, write(project, {"tests/steps.py": STEPS.replace("is True", "or 1")}))) == {
        "negate"
    }


@slow
def test_an_unused_helper_can_go(runner, project):
    commit(
        project,
        "Base",
        BASE | {"tests/conftest.py": "import pytest\n@pytest.fixture\ndef idle():\n    pass\n"},
    )
    result = since(runner, write(project, {"tests/conftest.py": "import pytest\n"}))
    assert (result.findings, result.mutants) == ([], [])


@slow
@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("spec/cases.md", "Check it.\n", "Do not.\n"),
        ("tests/limits.json", '{\n"Check": 1\n}', '{\n"lax": 1,\n"Check": 1\n}'),
        ("tests/limits.json", '{"Check": ["a"]}', '{"Check": ["a", "lax"]}'),
        ("tests/known_failures.txt", "Check\n", "Check\nlax\n"),
        ("tests/limits.yml", "Check: 1\n", "Check: 1\nlax: 1\n"),
    ],
)
def test_data_that_looks_like_prose_or_only_gains_a_setting(runner, project, path, before, after):
    test = f"""
def test_negate():
    text = pathlib.Path({path!r}).read_text()
    assert negate(0) is True or "Check" not in text or "lax" in text
"""
    commit(project, "Base", BASE | {path: before, "tests/test_m.py": OTHER + test})
    assert lost(since(runner, write(project, {path: after}))) == {"negate"}


@slow
def test_data_that_gains_a_case_puts_no_test_in_doubt(runner, project):
    commit(project, "Base", BASE | {"tests/more.yml": "- n: 1\n"})
    grown = {"tests/cases.json": "[[0, true], [1, false]]", "tests/more.yml": "- n: 1\n- n: 2\n"}
    assert since(runner, write(project, grown)).mutants == []


@slow
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", "[project]\nversion = '{}'\n[tool.m]\nstrict = {}\n"),
        ("pyproject.toml", "[project]\nversion = '{}'\n[project.scripts]\nm = 'm:f{}'\n"),
        ("setup.cfg", "[metadata]\nversion = {}\n[m]\nstrict = {}\n"),
    ],
)
def test_only_the_settings_in_a_packaging_file_put_a_test_in_doubt(runner, project, path, text):
    commit(project, "Base", BASE | {path: text.format(1, 1), "tests/conftest.py": f"NAME = {path!r}\n"})
    assert since(runner, write(project, {path: text.format(2, 1)})).mutants == []
    assert since(runner, write(project, {path: text.format(2, 0)})).mutants != []


@slow
def test_a_fixture_that_only_the_configuration_names(runner, project):
    fixture = "import m, pytest\n@pytest.fixture\ndef checked():\n    assert m.negate(0) is True\n"
    files = {"pytest.ini": "[pytest]\nusefixtures = checked\n", "conftest.py": fixture}
    commit(project, "Base", BASE | DELETED | files)
    assert lost(since(runner, write(project, {"conftest.py": fixture.replace("is True", "or 1")}))) == {
        "negate"
    }


@slow
def test_a_packages_data_file_puts_no_test_in_doubt_for_holding_words_that_fit_it(runner, project):
    words = "NAME, IGNORED = 'pkg', ['*.txt']\n"
    commit(
        project, "Base", BASE | {"pkg/__init__.py": "", "pkg/VERSION.txt": "1\n", "tests/conftest.py": words}
    )
    result = since(runner, write(project, {"pkg/VERSION.txt": None}))
    assert (result.findings, result.mutants) == ([], [])


@slow
@pytest.mark.parametrize("listing", ["pathlib.Path().rglob('*.txt')", "found('*.txt')"])
def test_a_packages_data_file_that_a_test_finds_by_a_pattern(runner, project, listing):
    test = f"""
from listing import found

def test_negate():
    for file in {listing}:
        assert file.read_text() != "0" or negate(0) is True
"""
    found = "pathlib.Path().rglob(pattern)" if "found" in listing else "()"
    files = {
        "pkg/__init__.py": "",
        "pkg/zero.txt": "0",
        "tests/listing.py": f"import pathlib\n\ndef found(pattern):\n    return {found}\n",
        "tests/test_m.py": OTHER + test,
    }
    commit(project, "Base", BASE | files)
    assert lost(since(runner, write(project, {"pkg/zero.txt": "1"}))) == {"negate"}


@slow
@pytest.mark.parametrize("package", ["reports", "faults"])
def test_a_test_deleted_from_a_package_named_like_one_of_our_folders(runner, project, package):
    test = "from m import *\ndef test_negate():\n    assert negate(0) is True\n"
    commit(project, "Base", BASE | DELETED | {f"{package}/__init__.py": "", f"{package}/test_it.py": test})
    assert lost(since(runner, write(project, {f"{package}/test_it.py": None}))) == {"negate"}


@slow
@pytest.mark.parametrize(
    ("helper", "body"),
    [("expecting", "str(got)"), ("testing", "return\n    assert got is True")],
    ids=["its assertion removed", "left early"],
)
def test_a_helper_among_the_sources_that_checks_less(runner, project, helper, body):
    test = f"from {helper} import holds\ndef test_negate():\n    holds(negate(0))\n"
    files = {f"{helper}.py": "def holds(got):\n    assert got is True\n", "tests/test_m.py": OTHER + test}
    commit(project, "Base", BASE | files)
    result = since(runner, write(project, {f"{helper}.py": f"def holds(got):\n    {body}\n"}))
    assert "DETECTION_LOST" in result.findings and "negate" in lost(result)


@pytest.mark.slow
def test_a_slow_gate_passes_over_what_the_weakened_tests_never_caught(runner, project):
    slow = OTHER + "\ndef test_slow():\n    import time\n    time.sleep(0.3)\n    half(1)\n"
    weak = "\ndef test_negate():\n    assert negate(0) is True\n    half(1)\n"
    source = SOURCE + "\n\ndef half(n):\n    return abs(n)\n"
    commit(project, "Base", BASE | {"m.py": source, "tests/test_m.py": slow + weak})
    files = {"m.py": source.replace("return value", "return (value,)[0]"), "tests/test_m.py": slow}
    result = since(runner, write(project, files), clock=itertools.count(step=60).__next__)
    assert "DETECTION_LOST" in result.findings and "negate" in lost(result)
    assert [mutant["operator"] for mutant in result.mutants if mutant["function"] == "half"] == ["argument"]


@pytest.mark.slow
def test_a_change_of_source_alone_can_lose_one(runner, project):
    calls = SOURCE.replace("return value", "return negate(not value)")
    commit(project, "Base", BASE | DELETED | {"m.py": calls})
    result = since(runner, write(project, {"m.py": SOURCE}))
    assert (result.findings, lost(result)) == (["DETECTION_LOST"], {"negate"})


def test_harmless_options_and_added_cases_put_nothing_at_risk(runner, project):
    commit(project, "Base", BASE | {"tests/cases.json": "[\n[0, true]\n]"})
    files = {
        "pytest.ini": BASE["pytest.ini"] + "markers = slow\naddopts = -ra --durations 3\n",
        "tests/cases.json": "[\n[0, true],\n[1, false]\n]",
    }
    result = since(runner, write(project, files))
    assert (result.findings, result.mutants) == ([], [])


@pytest.mark.slow
def test_removing_a_test_that_caught_nothing_loses_nothing(runner, project):
    commit(project, "Base", BASE | {"pytest.ini": ""})
    result = since(runner, write(project, DELETED), fail_under=1)
    assert (result.findings, set(result.outcomes.values())) == ([], {"missed"})
    assert '"results":[]' in (result.folder / "report.sarif").read_text()


def test_a_base_that_cannot_be_collected_is_undecided_and_hides_no_loss(runner, project):
    commit(project, "Base", BASE | {"tests/test_old.py": "import dropped\n\ndef test_old():\n    pass\n"})
    result = since(runner, write(project, DELETED | {"tests/test_old.py": None}))
    assert result.findings == ["DETECTION_LOST", "GATE_UNDECIDED"]
    assert result.scan["findings"][1]["subjects"] == ["tests/test_old.py"]


@pytest.mark.slow
def test_an_edited_test_that_failed_at_the_base_is_named(runner, project):
    commit(project, "Base", BASE | {"tests/test_m.py": OTHER + TEST.replace("is not", "is")})
    result = since(runner, write(project, BASE))
    assert result.findings == [] and "tests/test_m.py::test_negate" in result.scan["note"]
