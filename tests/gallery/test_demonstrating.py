"""Demonstrations, controls that do not hold, and attempts that fall short."""

import pytest

from pytest_xcb.authoring.freeze import freeze
from pytest_xcb.authoring.selection import FaultSelection
from pytest_xcb.contracts.demonstration import demonstrate
from pytest_xcb.contracts.load import load
from pytest_xcb.ledger import new_run
from pytest_xcb.qualify.pipeline import qualify_supplied
from tests.gallery.project import FEE, FEE_FAULTS, FEE_REFERENCE, contract_files
from tests.support.contracts import lock_without_running, refused, write

HALF = "from fee import fee\ndef test_rounding(): assert fee(159) == 15\n"


def with_reference(project, reference, **more):
    return write(project, contract_files("fee", FEE, FEE_FAULTS, reference) | more)


def test_a_control_that_the_reference_fails_is_dropped_and_the_report_says_so(gallery, tmp_path):
    reads_names = "def test_names(): assert 'ValueError' in fee.__code__.co_names\n"
    project = lock_without_running(with_reference(tmp_path, FEE_REFERENCE + reads_names), "fee")
    with new_run(project, tmp_path / "out") as journal:
        attempt = qualify_supplied(project, "fee", {"test_it.py": FEE_REFERENCE}, gallery.runner(), journal)
    assert attempt.verdict.qualified
    assert attempt.demonstrated.disguise == {"fee.py": "light"}
    assert attempt.demonstrated.dropped_controls == ("fee.py: full",)
    for name in ("report.json", "report.md", "report.html"):
        report = (tmp_path / "out" / name).read_text()
        assert "fee.py: full" in report
        assert attempt.demonstrated.seed not in report
    assert "+        return round(amount * 0.1)" in attempt.inputs.faults[0].patch


def test_a_freeze_is_refused_when_no_control_holds_until_the_named_test_is_deselected(gallery, tmp_path):
    reads_text = "def test_text(): assert 'amount // 10' in open('fee.py').read()\n"
    project = with_reference(tmp_path, FEE_REFERENCE + reads_text)
    with refused("NO_CONTROL", "fee.py", "test_text") as caught:
        freeze(FaultSelection(project, "fee", gallery.runner(), lambda done, total: None))
    assert not (project / "contracts/fee/contract.lock").exists()

    named = caught.value.diagnostic.detail
    write(project, {"contracts/fee/contract.toml": f'sources = ["fee.py"]\ndeselect = ["{named}"]\n'})
    freeze(FaultSelection(project, "fee", gallery.runner(), lambda done, total: None))
    assert (project / "contracts/fee/contract.lock").exists()


def test_a_source_too_deep_to_disguise_is_refused_by_name(gallery, tmp_path, monkeypatch):
    monkeypatch.setattr("pytest_xcb.source.recursion._FRAMES", 0)
    deep = {"contracts/fee/fee.py": FEE + "\n\ndef chain(a):\n    return a" + ".b()" * 450 + "\n"}
    with refused("SOURCE_TOO_DEEP", "fee.py"):
        demonstrate(load(with_reference(tmp_path, FEE_REFERENCE, **deep), "fee"), gallery.runner())


@pytest.mark.parametrize(
    ("reference", "code", "words"),
    [
        (HALF, "FAULT_NOT_DEMONSTRATED", ["small-debt-accepted: missed"]),
        (HALF + "assert fee(159) == 15", "FAULT_NOT_DEMONSTRATED", ["rounds-to-nearest: inconclusive"]),
        (HALF + "def test_wrong(): assert fee(0)", "REFERENCE_FAILED", ["test_wrong", "assert 0"]),
        ("import pytest\ndef test_a(): pytest.skip()", "REFERENCE_FAILED", ["None of them runs"]),
    ],
    ids=["misses", "asserts-at-import", "wrong", "skipped"],
)
def test_a_reference_that_shows_too_little_is_refused_by_name(gallery, tmp_path, reference, code, words):
    with refused(code, *words):
        demonstrate(load(with_reference(tmp_path, reference), "fee"), gallery.runner()).require_every_fault()


def test_a_failed_demonstration_is_a_setup_error_and_the_candidate_never_runs(gallery, tmp_path):
    project = lock_without_running(with_reference(tmp_path, HALF), "fee")
    attempt = gallery.attempt({"test_it.py": FEE_REFERENCE}, project=project)
    assert (attempt.verdict.setup_error, attempt.verdict.fault_opportunities, attempt.runs) == (True, 0, [])


def test_a_wrong_test_turns_the_others_detections_into_partial_observations(gallery):
    verdict = gallery.attempt(
        {"test_it.py": FEE_REFERENCE + "def test_wrong(): assert fee(200) == 2\n"}
    ).verdict
    assert (verdict.qualified, verdict.qualified_detections, verdict.partial_observations) == (False, 0, 2)
    assert verdict.diagnostic.subjects == ("test_it.py::test_wrong",)
    assert not [fault for fault in verdict.faults if "test_it.py::test_wrong" in fault.caught_by]
