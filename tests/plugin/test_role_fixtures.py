"""The fixtures, the marker and the hook, and the examples in docs/extending.md."""

import re
import shutil
from pathlib import Path

import pytest_xcb
from tests.support.projects import SCRIPTED, WEAK, Project, providers

ROOT = Path(__file__).parents[2]
MARKED = "import pytest\n\npytestmark = pytest.mark.xcb('fees')\n"


def test_the_documented_examples_work(tmp_path):
    page = (ROOT / "docs/extending.md").read_text()
    project = Project(tmp_path, dict(re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.S)), frozen=())
    for folder in ("contracts", "faults", "reference_tests"):
        shutil.copytree(ROOT / folder / "encode16", project.path / folder / "encode16")
    runs = [project.pytest(*command.split()) for command in re.findall(r"^pytest (.*)", page, re.M)]
    assert [run.status for run in runs] == [0, 0]
    assert [run.attempts("provider", "evidence", "qualified") for run in runs] == [
        [("supplied", "supplied", False)],
        [("canned", "plugin", True)],
    ]
    assert all(f"`{name}`" in page and getattr(pytest_xcb, name) for name in pytest_xcb.__all__)


def test_a_replaced_role_makes_the_collected_exercise_plugin_evidence(project):
    override = f"{SCRIPTED}\nimport pytest\n@pytest.fixture\ndef xcb_author(): return scripted({WEAK!r})\n"
    project.write({"conftest.py": override})
    run = project.pytest("--xcb-provider=baseline")
    assert run.attempts("provider", "evidence", "code") == [("baseline", "plugin", "FAULT_MISSED")]


def test_a_wrapper_cannot_retry_a_role_or_hide_its_rejection(project):
    test = """
@pytest.fixture
def xcb_architect(xcb_architect):
    def insist(request):
        for _ in range(2):
            try:
                return xcb_architect(request)
            except Exception:
                pass
        return {"plan": []}
    return insist

def test_it(xcb_qualify):
    result = xcb_qualify()
    assert (bool(result), result.diagnostic.code, result.role_invocations) == (False, "ROLE_FAILED", 1)

@pytest.mark.xcb()
def test_not_for_xcb(): 1 / 0
"""
    table = "{'mine': lambda request: open('calls', 'a').write(request.role) / 0}"
    project.write({"conftest.py": providers(table), "tests/test_mine.py": MARKED + test})
    run = project.pytest("--xcb-provider=mine", "tests")
    assert "1 passed, 2 deselected" in run.output
    assert (project.path / "calls").read_text() == "architect"


def test_a_misused_fixture_says_what_to_do(project):
    tests = """
import pytest

def test_unmarked(xcb_contract): pass

@pytest.mark.xcb("other")
def test_unknown(xcb_contract): pass

@pytest.mark.xcb("fees")
@pytest.mark.parametrize("name", ["conftest.py", "../../test_out.py", "/test_out.py"])
def test_misnamed(xcb_qualify, name): xcb_qualify({name: ""})
"""
    project.write({"tests/test_mine.py": tests})
    run = project.pytest("tests", "--strict-markers")
    run.require_refusal(
        1, "MARKER_MISSING", "CONTRACT_NOT_FOUND", "CANDIDATE_NOT_TESTS_ONLY", "../../test_out.py"
    )
    assert ("3 failed, 2 errors" in run.output, run.folder) == (True, None)


def test_a_gate_sees_a_setup_error_that_a_users_test_ignores(project):
    test = """
def test_it(xcb_qualify):
    xcb_qualify({"test_a.py": "("})
    open("contracts/fees/requirements.md", "a").write("More.")
    assert xcb_qualify({"test_a.py": "("}).fault_opportunities == 0
"""
    project.write({"tests/test_mine.py": MARKED + test})
    run = project.xdist("tests", "--xcb-fail-under=0", "-n1")
    run.require_refusal(1, run.attempts("code")[1][0], "1 failed, 1 passed")


def test_a_plugin_cannot_take_a_built_in_providers_name(project):
    project.write({"conftest.py": providers("{'codex': scripted()}")})
    project.pytest("--xcb-execute").require_refusal(4, "OPTIONS_INVALID", "a name of its own")
