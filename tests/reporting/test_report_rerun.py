"""`xcb verify --rerun`, with the real runner."""

import shutil

import pytest

from pytest_xcb.ledger import new_run
from pytest_xcb.qualify.pipeline import qualify_supplied
from pytest_xcb.receipts import read_receipts
from pytest_xcb.runner.pool import Runner
from pytest_xcb.verdict.facts import Proposed
from tests.support.contracts import FEES, SOURCE, TESTS, lock_without_running, write


@pytest.fixture(scope="module")
def qualified(tmp_path_factory):
    project = lock_without_running(write(tmp_path_factory.mktemp("project"), FEES))
    with Runner() as runner, new_run(project, project / "reports/run") as journal:
        assert qualify_supplied(project, "fees", {"test_mine.py": TESTS}, runner, journal).verdict.qualified
    return project


@pytest.fixture
def project(qualified, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(qualified, tmp_path / "moved")


def test_a_real_run_verifies_in_another_place_and_repeats(xcb, project):
    result = xcb("verify", project / "reports/run", "--rerun")
    assert result.status == 0, result.out
    assert "1 candidate run again, with the same results" in result.out
    assert [path.name for path in (project / "reports").iterdir()] == ["run"]


def test_results_that_the_stored_tests_cannot_give_are_found_only_by_running_them(xcb, project):
    weaker = Proposed({"test_mine.py": TESTS.replace("fee(100)", "fee(99)").replace("== 20", "== 21")})
    receipts = [receipt for _, _, receipt in read_receipts(project / "reports/run")]
    with new_run(project, project / "reports/forged") as journal:
        for receipt in receipts[1:-1]:
            journal.record(weaker if isinstance(receipt.fact, Proposed) else receipt.fact, receipt.attempt)
    assert xcb("verify", project / "reports/forged").status == 0
    result = xcb("verify", project / "reports/forged", "--rerun", "--json")
    (problem,) = result.json["problems"]
    assert (result.status, problem["code"]) == (1, "RERUN_DIFFERS")
    assert problem["subjects"] == [
        "boundary: was caught, now missed",
        "test_mine.py::test_large_amounts_pay_a_tenth: was sound, now unsound",
    ]


@pytest.mark.parametrize("frozen_again", [False, True])
def test_a_changed_contract_is_named(xcb, project, frozen_again):
    write(project, {"contracts/fees/fees.py": SOURCE + "LIMIT = 1\n"})
    if frozen_again:
        lock_without_running(project)
    result = xcb("verify", project / "reports/run", "--rerun")
    assert result.status == 1
    assert "RERUN_CONTRACT_CHANGED" in result.out and "fees.py" in result.out


def test_tests_from_an_edited_folder_are_not_run(xcb, project):
    (path,) = (project / "reports/run/receipts").glob("*-proposed.json")
    path.write_text(path.read_text().replace("fee(100)", "fee(99)"))
    result = xcb("verify", project / "reports/run", "--rerun", "--json")
    assert (result.status, result.json["reruns"]) == (1, 0)
