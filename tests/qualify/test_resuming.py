"""`--xcb-max-invocations` and `--xcb-resume`."""

import json

import pytest

from tests.support import contracts
from tests.support.projects import providers

COUNTED = """
def counted(request):
    with open("calls", "a") as calls:
        calls.write(".")
    return {}
"""
"""An architect whose answer is rejected, so that each attempt spends one invocation and runs nothing."""


@pytest.fixture
def capped(project):
    project.write({"conftest.py": providers("{'mine': counted}", COUNTED)})
    return project.pytest(
        "--xcb-provider=mine", "--xcb-attempts=3", "--xcb-max-invocations=3", "--xcb-fail-under=0"
    )


def test_a_capped_run_is_finished_by_resuming_and_nothing_is_spent_twice(project, capped):
    capped.require_refusal(1, "INVOCATIONS_CAPPED")
    assert (capped.attempts("repeat"), len(capped.report["unstarted"])) == ([(1,)], 2)
    before = contracts.contents(capped.folder)

    idle = project.pytest("--xcb-resume", capped.folder, "-k", "nothing")
    assert (idle.attempts("repeat"), len(idle.report["unstarted"])) == ([(1,)], 2)
    last = project.xdist("--xcb-resume", idle.folder, "--xcb-fail-under=0", "-n1")
    assert (last.status, last.attempts("repeat"), last.report["unstarted"]) == (0, [(1,), (2,), (3,)], [])
    assert last.report["attempts"][0] == capped.report["attempts"][0]
    assert contracts.contents(capped.folder) == before

    project.pytest("--xcb-resume", capped.folder).require_refusal(4, "ALREADY_RESUMED", last.folder.name)
    assert (project.path / "calls").read_text() == "..."
    (joined,) = json.loads(project.xcb("report", capped.folder, last.folder, "--json"))["summary"]
    assert (joined["attempts"], joined["role_invocations"]) == (3, 3)


def test_a_run_is_not_resumed_on_another_contract_or_without_its_last_receipts(project, capped):
    project.write({"contracts/fees/requirements.md": "Something else.\n"})
    contracts.lock_without_running(project.path)
    project.pytest("--xcb-resume", capped.folder).require_refusal(4, "RESUME_MISMATCH", "fees")
    max(capped.folder.glob("receipts/*")).unlink()
    project.pytest("--xcb-resume", capped.folder).require_refusal(4, "RECEIPT_UNREADABLE")


def test_resuming_a_native_run_needs_consent_again(project):
    run = project.pytest("--xcb-execute", "--xcb-max-invocations=0", env={"PATH": ""})
    project.pytest("--xcb-resume", run.folder).require_refusal(4, "RESUME_MISMATCH", "--xcb-execute")
