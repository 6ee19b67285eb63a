"""When a change to a contract's faults makes it weaker."""

import pytest

from pytest_xcb.authoring.origin import Sampling, stamp
from pytest_xcb.gate.weakening import weakened_contracts
from pytest_xcb.mutants import generate
from pytest_xcb.scan.gitdiff import GitDiff
from tests.support.contracts import FEES, SOURCE, commit, git, lock_without_running, patch, write

WRITTEN, CODE = "faults/fees/boundary.patch", "contracts/fees/fees.py"
RENAMED = SOURCE.replace("amount", "total")


def generated(source):
    return {
        f"faults/fees/{m.id}.patch": stamp(m.patch(source), Sampling()) for m in generate("fees.py", source)
    }


def refreshed(source, but=0):
    """The files after `xcb refresh`, less some new faults."""
    old, new = generated(SOURCE), generated(source)
    dropped = [path for path in new if path not in old][:but]
    return dict.fromkeys(old) | new | dict.fromkeys(dropped) | {CODE: source}


def weakened(project):
    found = weakened_contracts(project, GitDiff(project, "HEAD"))
    return [subject for finding in found for subject in finding.subjects]


@pytest.mark.parametrize(
    ("files", "subject"),
    [
        ({WRITTEN: None}, WRITTEN),
        ({WRITTEN: None, "faults/fees/easy.patch": patch("return 0", "return 1")}, WRITTEN),
        ({WRITTEN: None, CODE: RENAMED, **generated(RENAMED)}, WRITTEN),
        ({"contracts/fees/contract.toml": "min_detection = 0.5\n"}, "contracts/fees/contract.toml"),
        ({"contracts/fees/contract.toml": None}, "contracts/fees/contract.toml"),
    ],
    ids=["removed", "swapped", "written one outdated", "bar lowered", "contract removed"],
)
def test_a_weakened_contract_is_a_finding(tmp_path, files, subject):
    commit(tmp_path, "Base", FEES)
    assert weakened(write(tmp_path, files)) == [subject]


def test_dropping_the_reference_so_that_no_fault_counts_is_a_finding(tmp_path):
    commit(lock_without_running(write(tmp_path, FEES)), "Base", {})
    lock_without_running(write(tmp_path, {"reference_tests/fees/test_fees.py": None}))
    assert weakened(tmp_path) == [WRITTEN]


@pytest.mark.parametrize(
    "source", [RENAMED, RENAMED.replace("total // 10", "total")], ids=["renamed", "shrunk"]
)
def test_a_refresh_is_no_weakening_unless_it_leaves_faults_out(tmp_path, source):
    commit(tmp_path, "Base", FEES | {WRITTEN: None} | generated(SOURCE))
    assert weakened(write(tmp_path, refreshed(source))) == []
    assert weakened(write(tmp_path, refreshed(source, but=1))) != []


def test_a_renamed_fault_is_no_weakening(tmp_path):
    commit(tmp_path, "Base", FEES)
    assert weakened(write(tmp_path, {WRITTEN: None, "faults/fees/edge.patch": FEES[WRITTEN]})) == []


def test_a_sparse_checkout_weakens_nothing(tmp_path):
    commit(tmp_path, "Base", FEES | {"app/a.py": ""})
    git(tmp_path, "sparse-checkout", "set", "app")
    assert weakened(tmp_path) == []
