"""Freezing loses no edit, whether a person or another command makes it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_xcb.authoring.freeze import freeze
from pytest_xcb.authoring.mutate import mutate
from pytest_xcb.authoring.origin import Sampling
from pytest_xcb.authoring.writing import contract_turn
from pytest_xcb.contracts.lock import load_locked
from tests.support.contracts import SOURCE, commit, contents, patch, refused, write

LOCK = "contracts/fees/contract.lock"


def test_generated_faults_that_are_edited_while_new_ones_are_tried_stand(project, select):
    mutate(select(project), Sampling(2, seed=1))
    running = select(project)
    generated = [path for path in running.snapshot.faults if "boundary.patch" not in path]
    edits = {path: running.snapshot.faults[path].replace(b"\n", b"\nMY NOTE\n", 1) for path in generated}
    before = contents(write(project, edits))
    with refused("WORKSPACE_CONFLICT", *generated, "your edit stands"):
        mutate(running, Sampling(2, seed=2))
    assert len(generated) == 2 and contents(project) == before


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("contracts/fees/fees.py", SOURCE + "# Later.\n"),
        ("faults/fees/late.patch", patch("// 10", "// 5")),
        ("faults/fees/boundary.patch", None),
        (LOCK, "from another branch"),
    ],
    ids=["source", "new-fault", "removed-fault", "lock"],
)
def test_no_lock_is_written_over_a_change_that_the_command_did_not_see(project, select, path, content):
    running = select(project)
    running.admit(*next(iter(running.snapshot.faults.items())))
    before = contents(write(project, {path: content}))
    with refused("WORKSPACE_CONFLICT", path):
        running.freeze()
    assert contents(project) == before


def test_two_commands_on_one_contract_take_turns(project):
    argv = [sys.executable, "-m", "pytest_xcb", "faults", "mutate", "fees", "--max=1", "--jobs=1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with contract_turn(project, "fees", print):
        commands = [subprocess.Popen([*argv, f"--seed={seed}"], cwd=project, **pipes) for seed in (2, 3)]
        said = [command.stderr.readline() for command in commands]
    outputs = [command.communicate()[0] for command in commands]
    assert said == ["Waiting for another command on fees to end.\n"] * 2
    assert all("fees: frozen" in output for output in outputs)
    assert len(load_locked(project, "fees").faults) == 2


def test_a_rewritten_fault_keeps_its_mode_and_its_earlier_bytes_unless_git_has_them(project, run_xcb):
    commit(project, "Start", {})
    mine = "My note.\n" + patch("// 10", "// 5")
    write(
        project, {"faults/fees/rate.patch": mine, "contracts/fees/fees.py": SOURCE.replace("amount", "total")}
    )
    (project / "faults/fees/rate.patch").chmod(0o600)
    [frozen] = json.loads(run_xcb(project, "refresh", "--json", "--jobs=1")[1])["frozen"]
    assert frozen["carried"] == ["boundary", "rate"]
    assert (project / "faults/fees/rate.patch").stat().st_mode & 0o777 == 0o600
    kept = {path: data for path, data in contents(Path(frozen["kept"])).items() if data}
    assert kept == {"files/faults/fees/rate.patch": mine.encode()}


def test_a_folder_of_faults_may_be_a_link_within_the_project(project, select):
    write(project, {"faults/fees/open/rate.patch": patch("// 10", "// 5")})
    (project / "faults").rename(project / "elsewhere")
    (project / "faults").symlink_to("elsewhere")
    assert freeze(select(project)).promoted == ["rate"]
    assert (project / "elsewhere/fees/rate.patch").exists() and (project / "faults").is_symlink()
