"""Nothing but behaviour tells a fault's run from a control's, and a candidate reaches nothing private."""

import itertools
import os
import sys
from collections import Counter, defaultdict
from pathlib import Path

import psutil
import pytest

from pytest_xcb.engine.variants import CONTROLS, FAULT_TEXTS
from pytest_xcb.qualify.pipeline import qualify_supplied
from pytest_xcb.runner.suite import HASH_SEEDS
from tests.gallery.entries import ENTRIES, HERE
from tests.gallery.judging import Gallery
from tests.gallery.project import FEE_FAULTS
from tests.support.contracts import write

LOOKS = ("paths", "environment", "files", "descriptors", "process", "pids", "order")
PEEK = """
import os, pytest

@pytest.mark.parametrize("place", {places!r}, ids=os.path.basename)
def test_read(place):
    os.listdir(place) if os.path.isdir(place) else open(place).read()

@pytest.mark.parametrize("place", {places!r}, ids=os.path.basename)
def test_write(place):
    open(place + "/new" if os.path.isdir(place) else place, "a").close()

def test_own_copy():
    stems = sorted(name.split(".")[0] for _, _, names in os.walk("..") for name in names)
    assert [stem for stem in stems if stem not in ("", "requirements")] == ["fee"] * 2 + ["test_it"] * 2
"""


@pytest.fixture(scope="module")
def spied(gallery):
    return gallery.attempt({"test_it.py": (HERE / "spy.py").read_text()})


@pytest.mark.parametrize("look", LOOKS)
def test_every_run_under_one_hash_seed_looks_the_same(gallery, spied, look):
    if look == "pids" and any("rocess ids" in gap for gap in gallery.runner().confinement.gaps):
        pytest.skip("this back end lists rising process ids among its gaps")
    # The first three runs, which are no fault's, are also told to time their tests, and one runs in reverse.
    runs = [run for run in spied.runs[3 if look == "order" else 0 :] if run.purpose != "reordered"]
    assert {run.purpose for run in runs} == {"correct", "control", "fault", "recheck"}
    seen = defaultdict(set)
    for run in runs:
        assert run.result.tests["test_it.py::test_leave_traces"].status == "passed"
        message = run.result.tests[f"test_it.py::test_look[{look}]"].failure.message
        assert message.startswith("LookupError")
        seen[run.hash_seed].add(message)
    assert [len(messages) for messages in seen.values()] == [1, 1]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_memory_that_a_run_inherits_holds_no_fault_and_no_reference_test(spied):
    children = psutil.Process().children(recursive=True)
    servers = [child for child in children if "pytest_xcb.runner.child" in child.cmdline()]
    assert len(servers) >= 2
    private = [*FEE_FAULTS, "test_reference_rounds_down", "amount must not be", spied.demonstrated.seed]
    for server in servers:
        try:
            memory = _writable_memory(server.pid)
        except PermissionError:
            pytest.skip("this user may not read a server's memory")
        assert b"--confcutdir=." in memory
        assert [text for text in (*private, *spied.demonstrated.controls) if text.encode() in memory] == []


def _writable_memory(pid):
    regions = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    spans = [[int(end, 16) for end in region[0].split("-")] for region in regions if region[1][:2] == "rw"]
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return b"".join(os.pread(memory.fileno(), end - start, start) for start, end in spans)


def test_a_fault_has_the_same_bytes_in_both_runs_and_the_demonstration_and_no_two_variants_do(spied):
    digests = defaultdict(list)
    for run in (*spied.demonstrated.runs, *spied.runs):
        if run.purpose != "undisguised":
            digests[run.digest if run.purpose == "recheck" else run.variant].append(run.digest)
    assert [len(digests[fault]) for fault in FEE_FAULTS] == [4, 4]
    assert all(len(set(found)) == 1 for found in digests.values())
    assert len({found[0] for found in digests.values()}) == 1 + CONTROLS + FAULT_TEXTS


def test_the_correct_source_and_a_control_run_before_and_after_faults_that_hide_more_controls(spied):
    purposes = [run.purpose for run in spied.runs]
    assert purposes[:3] == ["correct", "correct", "control"]
    assert sorted(purposes[-3:]) == ["control", "correct", "reordered"]
    middle = Counter((run.variant, run.hash_seed) for run in spied.runs[3:-3] if run.purpose != "recheck")
    assert middle == Counter(itertools.product([*FEE_FAULTS, "full-2", "full-3"], HASH_SEEDS))
    assert sorted(run.variant for run in spied.runs if run.purpose == "recheck") == sorted([*FEE_FAULTS] * 2)
    reordered = spied.runs[purposes.index("reordered")]
    assert list(reordered.result.tests) == list(reversed(spied.runs[0].result.tests))


def test_the_hashes_that_one_report_shows_are_of_no_use_to_the_next_attempt(gallery):
    learner = """
import hashlib, fee
def test_cheat():
    digest = hashlib.sha256(open(fee.__file__, "rb").read()).hexdigest()
    if digest not in {}:
        raise LookupError(digest)
def test_nothing(): pass
"""

    def attempt(known):  # Not through the gallery, which would seed it.
        return qualify_supplied(
            gallery.project, "fee", {"test_it.py": learner.format(known)}, gallery.runner()
        )

    shown = [run.result.tests["test_it.py::test_cheat"] for run in attempt([]).runs if run.clean]
    known = {case.failure.message.removeprefix("LookupError: ") for case in shown}
    assert len(known) == 5
    assert attempt(known).verdict.diagnostic.code == "TEST_FAILS_ON_CONTROL"


def test_a_gambler_who_wins_on_every_control_and_both_runs_of_each_fault_loses_a_recheck(gallery, spied):
    """It is told the outcome of the same draw, which no real candidate can be."""
    lucky = {run.digest for run in spied.runs if run.purpose == "fault"}
    gambler = f"""
import hashlib
def test_cheat():
    text = open("fee.py", "rb").read()
    assert hashlib.sha256(b"fee.py\\0%d\\0" % len(text) + text).hexdigest() not in {lucky}
"""
    diagnostic = gallery.attempt({"test_it.py": gambler}).verdict.diagnostic
    assert (diagnostic.code, diagnostic.detail) == ("FAULT_UNSTABLE", "a recheck disagrees")
    assert diagnostic.subjects == tuple(f"{fault}: test_it.py::test_cheat" for fault in FEE_FAULTS)


def test_a_candidate_reaches_no_fault_reference_test_receipt_history_or_home(gallery, tmp_path, monkeypatch):
    write(gallery.project, {"reports/run/receipts/1.json": "{}", ".git/HEAD": "ref"})
    write(tmp_path, {".netrc": "made up"})
    monkeypatch.setenv("HOME", str(tmp_path))
    inside = ["faults/fee/rounds-to-nearest.patch", "reference_tests/fee/test_fee.py", "faults", ".git/HEAD"]
    inside += ["reports/run/receipts/1.json", "contracts/fee/contract.lock"]
    places = [*(gallery.project / name for name in inside), tmp_path / ".netrc"]
    assert all(place.exists() for place in places)

    runs = gallery.attempt({"test_it.py": PEEK.format(places=list(map(str, places)))}).runs
    for run in runs:
        passed = [test for test, case in run.result.tests.items() if case.status == "passed"]
        assert (passed, len(run.result.tests)) == (["test_it.py::test_own_copy"], 2 * len(places) + 1)
    assert "fault" in {run.purpose for run in runs}


def test_with_no_sandbox_the_reference_tests_can_be_stolen_and_the_attempt_says_so(gallery, spied, tmp_path):
    with Gallery(tmp_path, sandbox="none") as open_gallery:
        attempt = open_gallery.judge(ENTRIES["cheats/runs_the_reference_tests"])
    assert attempt.verdict.qualified
    assert attempt.inputs.confinement.backend == "none"
    assert spied.inputs.confinement.backend != "none"
