"""One attempt, from the roles' answers to the figures, the receipts and the exit status."""

import json
import stat
from xml.etree import ElementTree

import pytest

from tests.support import contracts
from tests.support.projects import STRONG, THREE_FAULTS, WEAK, Project, providers

MANY_CASES = (
    WEAK + "\nimport pytest\n@pytest.mark.parametrize('n', range(20))\ndef test_n(n): assert not fee(n)\n"
)
PREAMBLE = """
import time
import pytest

def fail(request):
    raise OSError("CANARY")

def skip(request):
    pytest.skip("CANARY")

def loosen_the_schema(request):
    request.schema.clear()
    return {"notes": []}
"""
TABLE = f"""{{
    "strong": scripted(),
    "weak": scripted({MANY_CASES!r}),
    "refused": scripted(reviewer={{"approved": False, "reasons": ["CANARY"]}}),
    "unreviewed": scripted(reviewer=fail),
    "misplaced": scripted(author={{"files": [{{"path": "tests/test_a.py", "content": {STRONG!r}}}]}}),
    "skipping": scripted(architect=skip),
    "loosening": scripted(architect=loosen_the_schema),
}}"""
FIGURES = ("code", "role_invocations", "fault_opportunities", "qualified_detections", "partial_observations")
OUTCOMES = {
    "strong": (None, 3, 3, 3, 0),
    "weak": ("FAULT_MISSED", 3, 3, 0, 2),
    "refused": ("REVIEWER_REFUSED", 3, 3, 0, 3),
    "unreviewed": ("ROLE_FAILED", 3, 3, 0, 3),
    "misplaced": ("FILE_LAYOUT", 2, 3, 0, 0),
    "skipping": ("ROLE_FAILED", 1, 3, 0, 0),
    "loosening": ("ANSWER_INVALID", 1, 3, 0, 0),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    files = THREE_FAULTS | {"conftest.py": providers(TABLE, PREAMBLE), "tests/test_own.py": "1 / 0"}
    project = Project(tmp_path_factory.mktemp("attempts"), files)
    names = (f"--xcb-provider={name}" for name in OUTCOMES)
    return project.pytest(*names, "-o", "testpaths=tests", "--junitxml=junit.xml", umask=0)


@pytest.mark.parametrize("provider", OUTCOMES)
def test_only_an_attempt_without_a_flaw_earns_qualified_detections(run, provider):
    assert (provider, "plugin", *OUTCOMES[provider]) in run.attempts("provider", "evidence", *FIGURES)


def test_an_attempt_that_is_not_qualified_is_a_failed_item(run):
    run.require_refusal(1, "FAULT_MISSED", "boundary", "6 failed, 1 passed")
    assert "Qualified detections: 0/3" in run.output
    assert "Partial observations: 2" in run.output


def test_a_rejected_answer_is_kept_and_never_run(run):
    assert len(run.facts("proposed")) == 4
    (rejected,) = (f for f in run.facts("answered") if (f["rejection"] or {}).get("code") == "FILE_LAYOUT")
    assert rejected["answer"]["files"][0]["content"] == STRONG
    assert {fault["outcome"] for fault in dict(run.attempts("provider", "faults"))["misplaced"]} == {
        "not_run"
    }


def test_no_role_is_sent_anything_of_the_faults_or_the_reference(run):
    launches = run.facts("launched")
    assert len(launches) == 16
    for launch in launches:
        assert contracts.SOURCE in launch["prompt"]
        hidden = ("7919", ">= 100", "minimum", "test_small_amounts_are_free", "reference", "faults")
        assert [word for word in hidden if word in json.dumps(launch)] == []


def test_receipts_are_private_and_hold_what_no_shareable_file_does(run):
    receipts = run.folder / "receipts"
    assert stat.S_IMODE(receipts.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in receipts.iterdir()} == {0o600}
    assert "OSError: CANARY" in json.dumps(run.facts("answered"))
    shared = [run.output, *((run.folder / name).read_text() for name in ("report.json", "report.md"))]
    assert not any("CANARY" in text for text in shared)
    assert str(run.folder.parents[2]) not in shared[1]


def test_junit_has_each_attempts_figures(run):
    cases = ElementTree.parse(run.folder.parents[1] / "junit.xml").iter("testcase")
    found = {
        case.get("name"): {p.get("name"): p.get("value") for p in case.iter("property")} for case in cases
    }
    assert len(found) == len(OUTCOMES)
    assert found["qualify[strong]"]["xcb_qualified_detections"] == "3"
    assert found["qualify[weak]"]["xcb_partial_observations"] == "2"


def test_the_baseline_qualifies_without_terminal_or_cache_and_a_later_run_is_a_retest(project):
    first = project.pytest("--xcb-provider=baseline", plugins=("xcb", "no:terminal", "no:cacheprovider"))
    assert (first.status, first.folder.parent) == (0, project.path / "reports")
    assert first.attempts("evidence", "qualified", "retest") == [("baseline", True, False)]

    # Outside the project, pytest takes a path after a flag that it does not yet know for its root folder.
    candidate = contracts.write(project.path.parent, {"drafts/test_mine.py": STRONG}) / "drafts/test_mine.py"
    second = project.pytest("--xcb-candidate", candidate, "--xcb-output", candidate.parent / "run")
    assert second.status == 0
    assert f"rootdir: {project.path}" in second.output
    assert second.attempts("evidence", "role_invocations", "retest") == [("supplied", 0, True)]


def test_open_faults_and_coverage_are_reported_and_change_no_qualified_figure(tmp_path):
    files = {
        "contracts/fees/fees.py": contracts.SOURCE + "\n\ndef unused():\n    return 1\n",
        "faults/fees/open/late.patch": contracts.patch("> 100", "> 101"),
        "faults/fees/open/rare.patch": contracts.patch("> 100", "> 100 and amount != 7919"),
        "drafts/test_a.py": STRONG + "\n\ndef test_edge():\n    assert fee(101) == 10\n",
    }
    run = Project(tmp_path, files).pytest("--xcb-candidate=drafts")
    assert run.attempts(*FIGURES, "newly_caught") == [(None, 0, 1, 1, 0, ["late"])]
    (covered,) = run.facts("covered")
    source = covered["files"]["fees.py"]
    assert (source["missing_lines"], source["executed_branches"]) == ([12], [[6, 7], [6, 8]])


@pytest.mark.parametrize(("ratio", "status"), [("0.5", 0), ("0.51", 1)])
def test_under_a_gate_failed_attempts_xfail_and_the_ratio_decides(project, ratio, status):
    plans = "plans = [{'plan': []}, {}]"
    project.write({"conftest.py": providers("{'mine': scripted(architect=lambda _: plans.pop())}", plans)})
    run = project.pytest(
        "--xcb-provider=mine", "--xcb-attempts=2", "--xcb-fail-under", ratio, "--junitxml=j.xml"
    )
    assert run.status == status
    assert "1 passed, 1 xfailed" in run.output
    assert ("GATE_MISSED" in run.output, "1 failed" in run.output) == (bool(status),) * 2
    assert len(list(ElementTree.parse(project.path / "j.xml").iter("failure"))) == status


def test_a_contract_that_changes_during_the_attempt_earns_nothing_even_under_a_gate(project):
    edit = "lambda request: open('contracts/fees/requirements.md', 'a').write('More.') and {'plan': []}"
    project.write({"conftest.py": providers(f"{{'mine': scripted(architect={edit})}}")})
    run = project.pytest("--xcb-provider=mine", "--xcb-fail-under=0")
    run.require_refusal(1, "CONTRACT_DRIFTED", "contracts/fees/requirements.md")
    assert run.attempts(*FIGURES) == [("CONTRACT_DRIFTED", 3, 1, 0, 0)]


def test_a_plugins_late_answer_is_rejected(project):
    table = "{'mine': scripted(architect=lambda request: time.sleep(0.01) or {'plan': []})}"
    project.write({"conftest.py": providers(table, "import time")})
    run = project.pytest("--xcb-provider=mine", "--xcb-timeout-ms=1")
    assert run.attempts("code", "role_invocations") == [("ROLE_DEADLINE", 1)]


def test_a_bug_of_ours_is_recorded_as_one_and_shows_its_traceback(project):
    project.write({"conftest.py": "from pytest_xcb.qualify import pipeline\npipeline.demonstrate = None\n"})
    run = project.pytest("--xcb-provider=baseline", "--xcb-fail-under=0")
    assert (run.status, run.attempts("code")) == (1, [("INTERNAL_ERROR",)])
    assert "'NoneType' object is not callable" in run.output
