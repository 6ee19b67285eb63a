import json

import pytest

from pytest_xcb.authoring.freeze import freeze
from pytest_xcb.authoring.mutate import mutate
from pytest_xcb.authoring.origin import Sampling
from pytest_xcb.authoring.refresh import refresh
from pytest_xcb.authoring.selection import run_limits
from pytest_xcb.authoring.writing import write_files
from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.contracts.staging import candidate_files
from pytest_xcb.runner.suite import RunLimits
from tests.support.contracts import FEES, SOURCE, TESTS, contents, lock_without_running, patch, refused, write

FEES_PY = "contracts/fees/fees.py"
REFERENCE = "reference_tests/fees/test_fees.py"


def ids(notes):
    return {note.id: note for note in notes}


@pytest.mark.parametrize(
    ("file", "content", "code", "words"),
    [
        ("broken.patch", patch("return 0", "return ("), "FAULT_DOES_NOT_COMPILE", "Line 8"),
        ("comment.patch", patch("return 0", "return (0)  # free"), "FAULT_CHANGES_NOTHING", ""),
        ("copy.py", SOURCE.replace("> 100", ">=100"), "FAULT_DUPLICATE", "boundary.patch"),
        ("uncaught.patch", patch("> 100", "> 101"), "FAULT_NOT_DEMONSTRATED", "do not catch it"),
        ("no-import.patch", patch("def fee", "def fea"), "FAULT_NOT_DEMONSTRATED", "inconclusive"),
    ],
    ids=lambda value: value if "." in value and "\n" not in value else "",
)
def test_freezing_refuses_a_fault_by_name_and_writes_nothing(project, select, file, content, code, words):
    before = contents(write(project, {f"faults/fees/{file}": content}))
    with refused(code, f"faults/fees/{file}", words):
        freeze(select(project))
    assert contents(project) == before


def test_a_contract_with_no_fault_is_not_frozen(project, select):
    with refused("CONTRACT_NO_FAULTS", "xcb faults mutate"):
        freeze(select(write(project, {"faults/fees/boundary.patch": None})))


def test_a_lock_from_a_newer_version_is_not_written_over(project, select):
    with refused("FORMAT_TOO_NEW"):
        freeze(select(write(project, {"contracts/fees/contract.lock": '{"format": 2}'})))


def test_an_open_fault_that_the_reference_now_catches_is_open_no_more(project, select):
    write(project, {"faults/fees/open/rate.patch": patch("// 10", "// 5")})
    write(
        project,
        {"faults/fees/open/gap.patch": patch("> 100", "> 101"), "contracts/fees/contract.lock": "<<<"},
    )
    frozen = freeze(select(project))
    assert (frozen.faults, frozen.open_faults, frozen.promoted) == (["boundary", "rate"], ["gap"], ["rate"])
    assert [fault.open for fault in load_locked(project, "fees").faults] == [False, False, True]


def test_one_bad_contract_does_not_stop_the_others(project, run_xcb):
    write(project, {"contracts/broken/contract.toml": "sources = ["})
    status, out, err = run_xcb(project / "faults", "freeze", "--json", "--sandbox", "none", "--jobs", "1")
    result = json.loads(out)
    assert status == 1
    assert [(entry["contract"], entry["faults"]) for entry in result["frozen"]] == [("fees", ["boundary"])]
    assert result["failed"][0]["diagnostic"]["code"] == "CONTRACT_INVALID"
    assert "contracts/broken/contract.toml" in err
    assert load_locked(project, "fees")


def test_a_reference_may_name_single_tests_of_a_file(project, select):
    tests = TESTS + "\ndef test_needs_a_server():\n    raise OSError\n"
    settings = 'sources = ["fees.py"]\nreference = ["checks.py::test_small_amounts_are_free"]'
    write(project, {"contracts/fees/contract.toml": settings, "contracts/fees/checks.py": tests})
    assert freeze(select(project)).faults == ["boundary"]
    assert "checks.py" not in candidate_files(load_locked(project, "fees"))


def test_what_tests_leave_in_their_folder_can_be_kept_out_of_the_lock(project):
    settings = 'sources = ["fees.py"]\nreference = ["checks"]\nexclude = ["checks/*.log"]'
    write(project, {"contracts/fees/contract.toml": settings, "contracts/fees/checks/test_fees.py": TESTS})
    write(lock_without_running(project), {"contracts/fees/checks/run.log": "20"})
    assert "checks/run.log" not in candidate_files(load_locked(project, "fees"))
    write(project, {"contracts/fees/checks/run.txt": "20"})
    with refused("LOCK_STALE", "run.txt", "`exclude`"):
        load_locked(project, "fees")


def test_notes_on_one_of_several_contracts_stand_under_its_name(project, run_xcb):
    run_xcb(project, "init", "--example")
    write(lock_without_running(project), {"faults/fees/gone.patch": patch("1", "2", "x = 1\n")})
    _, out, _ = run_xcb(project, "refresh")
    assert "\nfees:\n  Lost (1):\n    gone: " in out


def test_a_mutant_lost_to_a_narrower_contract_says_so(project, select):
    write(project, {FEES_PY: SOURCE + "\n\ndef other():\n    return 1\n"})
    mutate(select(project), Sampling(2))
    write(project, {"contracts/fees/contract.toml": 'sources = ["fees.py"]\nfunctions = ["other"]'})
    lost = refresh(select(project)).lost
    assert lost and all("`functions`" in note.reason for note in lost)


def test_freezing_reads_the_projects_limits(tmp_path):
    write(tmp_path, {"pyproject.toml": "[tool.pytest]\nxcb_test_cpu_seconds = 90.5\nxcb_memory_mb = 4096"})
    assert run_limits(tmp_path) == RunLimits(cpu_seconds=90.5, memory_mb=4096)
    with refused("OPTIONS_INVALID", "xcb_memory_mb"):
        run_limits(write(tmp_path, {"pytest.ini": "[pytest]\nxcb_memory_mb = plenty"}))


def test_a_write_that_fails_undoes_the_others(project):
    before = contents(project)
    files = {"new/deep/file": b"x", FEES_PY: b"x", REFERENCE: None, "new/" + "long" * 99: b"x"}
    with refused("CONTRACT_UNWRITABLE", "longlong"):
        write_files(project, files, {path: before[path] for path in (FEES_PY, REFERENCE)})
    assert contents(project) == before


def test_mutants_become_faults_or_gaps_and_a_written_fault_stays(project, select):
    frozen = mutate(select(project), Sampling())
    contract = load_locked(project, "fees")
    outcomes = {}
    for fault in contract.faults:
        exec(fault.apply(contract.sources)["fees.py"], module := {})
        try:
            outcomes[fault.id] = (module["fee"](100), module["fee"](200)) == (0, 20)
        except Exception:
            outcomes[fault.id] = False
    assert outcomes == {fault.id: fault.open for fault in contract.faults}
    assert [fault.id for fault in contract.faults if ">= 100" in fault.patch] == ["boundary"]
    assert ids(frozen.gaps).keys() == set(frozen.open_faults) != set()
    assert any(gap.reason == "fees.py:6: 100 -> 101" for gap in frozen.gaps)


def test_a_new_sample_replaces_the_old_but_not_a_mutant_that_was_edited(project, select):
    first = mutate(select(project), Sampling(2, seed=1))
    assert len(first.added) == 2
    edited = next(project.glob(f"faults/fees/**/{first.added[0]}.patch"))
    edited.write_text(edited.read_text().partition("\n")[0] + "\n" + patch("// 10", "// 3"))
    second = mutate(select(project), Sampling(1, seed=2))
    assert "// 3" in (project / "faults/fees" / edited.name).read_text()
    assert len(second.faults + second.open_faults) == 3


def test_with_no_reference_every_mutant_is_open_unless_it_breaks_the_import(project, select):
    source = "RATE = 1 // 1\n"
    write(project, {FEES_PY: source, REFERENCE: None, "faults/fees/boundary.patch": None})
    frozen = mutate(select(project), Sampling())
    assert (frozen.observed_only, frozen.faults, frozen.gaps) == (True, [], [])
    assert frozen.passed_over and all("breaks the import" in note.reason for note in frozen.passed_over)
    for fault in load_locked(project, "fees").faults:
        exec(fault.apply({"fees.py": source})["fees.py"], {})


def test_a_source_that_does_not_import_is_named(project, select):
    write(project, {FEES_PY: SOURCE + "import not_installed\n", REFERENCE: None})
    with refused("SOURCE_DOES_NOT_IMPORT", FEES_PY, "not_installed"):
        freeze(select(project))


def test_a_reference_that_catches_no_mutant_changes_nothing(project, select):
    write(project, {REFERENCE: "import fees\ndef test_nothing(): pass", "faults/fees/boundary.patch": None})
    before = contents(project)
    with refused("NO_FAULT_FOUND", REFERENCE):
        mutate(select(project), Sampling(1))
    assert contents(project) == before


def test_refresh_carries_what_it_can_and_loses_no_file(project, select):
    gone = patch("    return 0", "    return 1")
    write(
        project,
        {
            "faults/fees/boundary.patch": "Why this matters.\n" + FEES["faults/fees/boundary.patch"],
            "faults/fees/whole.py": SOURCE.replace("// 10", "// 5"),
            "faults/fees/gone.patch": gone,
            "faults/fees/lost/gone.patch": "lost earlier",
            "faults/fees/uncaught.patch": patch("> 100", "> 150"),
            "faults/fees/deleted.patch": patch("> 100", "> 300"),
        },
    )
    now = SOURCE.replace("amount", "total").replace(
        "    return 0", "    return max(total - total, 0 * total)"
    )
    write(lock_without_running(project), {FEES_PY: now, "faults/fees/deleted.patch": None})
    frozen = refresh(select(project))
    assert (frozen.faults, frozen.open_faults) == (["boundary", "whole"], ["uncaught"])
    assert {note.id: note.kept_at for note in frozen.lost} == {
        "gone": "faults/fees/lost/gone.2.patch",
        "uncaught": "faults/fees/open/uncaught.patch",
        "deleted": "",
    }
    assert (project / "faults/fees/lost/gone.2.patch").read_text() == gone
    assert (project / "faults/fees/lost/gone.patch").read_text() == "lost earlier"
    assert (project / "faults/fees/whole.py").read_text() == now.replace("// 10", "// 5")
    assert (project / "faults/fees/boundary.patch").read_text().startswith("Why this matters.\n--- a/")
    assert load_locked(project, "fees").faults[0].apply({"fees.py": now})["fees.py"] == now.replace(">", ">=")


def test_refresh_follows_a_source_that_was_moved(project, select):
    moved = {
        "contracts/fees/contract.toml": 'sources = ["src/fees.py"]',
        "contracts/fees/src/fees.py": SOURCE,
    }
    frozen = refresh(select(write(lock_without_running(project), moved | {FEES_PY: None})))
    assert (frozen.faults, frozen.carried, frozen.lost) == (["boundary"], ["boundary"], [])


def test_refresh_keeps_the_sample_and_replaces_only_the_mutants_whose_code_changed(project, select):
    before = set(mutate(select(project), Sampling(4)).added)
    patches = {fault.id: fault.patch for fault in load_locked(project, "fees").faults}
    write(project, {FEES_PY: "import math\n" + SOURCE.replace("amount // 10", "math.floor(amount / 10)")})
    frozen = refresh(select(project))
    touched = {fault for fault in before if "-        return amount // 10" in patches[fault]}
    after = {*frozen.faults, *frozen.open_faults} - {"boundary"}
    assert ids(frozen.lost).keys() == before - after == touched != set()
    assert len(after) == 4 and before & after
    assert load_locked(project, "fees")


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({FEES_PY: "fee = {100: 0, 200: 20}.get\n"}, "CONTRACT_NO_FAULTS"),
        (
            {FEES_PY: SOURCE.replace("amount", "total"), REFERENCE: TESTS.replace("20\n", "21\n")},
            "REFERENCE_FAILED",
        ),
    ],
)
def test_a_refresh_that_fails_changes_nothing(project, select, files, code):
    before = contents(write(lock_without_running(project), files))
    with refused(code):
        refresh(select(project))
    assert contents(project) == before
