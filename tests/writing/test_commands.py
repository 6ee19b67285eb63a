"""`pytest --xcb-write` and the commands that go on from it, as a user types them."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from pytest_xcb.cli.main import main
from pytest_xcb.ledger import new_run
from pytest_xcb.receipts import read_receipts
from pytest_xcb.reporting.integrity import inspect_run
from pytest_xcb.verdict.writing import ArmEnded, Scored
from tests.support import contracts
from tests.support.projects import Project
from tests.support.writing import (
    FEW_MUTANTS,
    PROJECT,
    RATES,
    SOURCE,
    Script,
    Written,
    checks_of,
    files,
    write,
)


def test_a_module_with_no_tests_and_no_commit_gets_tests_that_pass_in_place(tmp_path):
    project = Project(tmp_path, {"rates.py": SOURCE}, frozen=())
    run = project.pytest("--xcb-write", "rates.py", *FEW_MUTANTS)
    entry = Written(run.folder).entry
    total = entry["sealed"]["total"]
    assert (run.status, entry["provider"], entry["role_invocations"]) == (0, "baseline", 1)
    assert f"sealed faults caught: 0 of {total} before, {total} after" in run.output
    assert [path.name for path in project.path.rglob("*.py")] == ["rates.py"]

    (command,) = [shlex.split(line) for line in run.output.splitlines() if "xcb publish" in line]
    assert "Published 4 tests" in project.xcb(*command[1:])
    # Not `python -m pytest`, which would put the project's folder on the path.
    plain = [Path(sys.executable).with_name("pytest"), "-q"]
    done = subprocess.run(plain, cwd=project.path, env=project.environment(), capture_output=True, text=True)
    assert (done.returncode, "4 passed" in done.stdout) == (0, True), done.stdout


@pytest.mark.slow
def test_a_dry_run_prints_the_first_prompt_and_calls_nobody(tmp_path, runner, project):
    script = Script(None)
    write(runner, project, script)
    run = Project(tmp_path, PROJECT, frozen=()).pytest(
        "--xcb-write=rates.py", "--xcb-dry-run", "--xcb-provider=codex", "--xcb-rounds=4", *FEW_MUTANTS
    )
    assert (run.status, run.folder) == (0, None)
    assert script.requests[0].prompt in run.output
    assert "at most 4 role invocations" in run.output


@pytest.mark.parametrize(
    ("options", "code", "named"),
    [
        ("--xcb-write=rates.py --xcb-provider=claude", "CONSENT_MISSING", "--xcb-execute"),
        ("--xcb-write=rates.py --xcb-invent=2", "OPTIONS_INVALID", "The baseline invents no faults"),
        ("--xcb-write=rates.py --xcb-execute --xcb-author-tools", "OPTIONS_INVALID", "--xcb-author-tools"),
        ("--xcb-write=rates.py --xcb-execute --xcb-max-invocations=2", "OPTIONS_INVALID", "can take 3"),
        ("--xcb-mutate=rates.py --xcb-rounds=2", "OPTIONS_INVALID", "--xcb-rounds"),
    ],
)
def test_options_that_do_not_fit_are_usage_errors(tmp_path, options, code, named):
    run = Project(tmp_path, PROJECT, frozen=()).pytest(*options.split())
    run.require_refusal(pytest.ExitCode.USAGE_ERROR, code, named)
    assert run.folder is None


def rewritten(project, folder, change):
    """A run with a whole chain of receipts, each fact of which has been through `change`."""
    with new_run(project) as journal:
        for _, _, receipt in list(read_receipts(folder))[1:-1]:
            if fact := change(receipt.fact):
                journal.record(fact, receipt.attempt)
    return journal.directory


@pytest.mark.slow
def test_a_stored_run_is_published_verified_and_reported(runner, project, monkeypatch, capsys):
    contracts.write(project, {"pytest.ini": "[pytest]\npythonpath = .\npython_files = *_test.py\n"})
    with_fixture = checks_of("air") + "\n\ndef test_parcel(parcel):\n    assert parcel\n"
    run = write(runner, project, Script(files(with_fixture)), Script(files(checks_of(*RATES))), rounds=1)
    monkeypatch.chdir(project)

    def xcb(*words, status=0):
        assert main(list(map(str, words))) == status
        return "".join(capsys.readouterr())

    publish = ["publish", run.folder, "--attempt", run.entry["id"], "--to"]
    assert "WRITE_ARM_AMBIGUOUS" in xcb("publish", run.folder, "--to", "tests", status=1)
    assert "PUBLISH_FAILS_IN_PLACE" in xcb(*publish, "elsewhere", status=1)
    assert not (project / "elsewhere").exists()
    assert json.loads(xcb("--json", *publish, "tests").partition("Running")[0])["files"] == [
        "tests/new_test.py"
    ]
    assert (project / "tests/new_test.py").read_text() == with_fixture
    contracts.write(project, {"tests/new_test.py": "# Edited since.\n"})
    assert "PUBLISH_WOULD_OVERWRITE" in xcb(*publish, "tests", status=1)

    assert "2 candidates run again" in xcb("verify", run.folder, "--rerun")
    assert json.loads(xcb("report", run.folder, run.folder, "--json"))["writing"] == run.report["writing"]

    def boasting(fact):
        if not isinstance(fact, Scored):
            return fact
        trial = fact.kept.judgement
        faults = tuple(replace(fault, outcome="caught", caught_by=fact.kept.tests) for fault in trial.faults)
        return Scored(replace(fact.kept, judgement=replace(trial, faults=faults)))

    (problem,) = inspect_run(rewritten(project, run.folder, boasting)).problems
    assert problem.code == "VERDICT_DIFFERS"
    cut = rewritten(project, run.folder, lambda fact: None if isinstance(fact, Scored | ArmEnded) else fact)
    printed = xcb("report", cut)
    assert ("WRITE_INTERRUPTED" in printed, "sealed faults caught" in printed) == (True, False)

    contracts.write(project, {"rates.py": SOURCE + "\nMORE = 1\n"})
    assert "WRITE_SOURCE_CHANGED" in xcb(*publish, "tests", "--as", "other", status=1)
