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
from pytest_xcb.verdict.rules import MutantRun
from pytest_xcb.verdict.scan import MutantJudged
from pytest_xcb.verdict.writing import ArmEnded, Scored
from pytest_xcb.writing.pipeline import survivors_of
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

BEFORE_THE_SEARCH = """
def pytest_configure(config):
    if getattr(config.option, "xcb_write", None):
        from pytest_xcb.scan.pipeline import ScanState

        def judge(scan, *arguments, judge=ScanState.judge):
            {}
            judge(scan, *arguments)

        ScanState.judge = judge
"""
"""A conftest.py that runs one statement between the scan's baseline and its first mutant."""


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


@pytest.mark.slow
def test_an_interrupted_scan_is_not_offered_for_resuming(tmp_path):
    conftest = {"conftest.py": BEFORE_THE_SEARCH.format("raise KeyboardInterrupt")}
    project = Project(tmp_path, PROJECT | conftest)
    run = project.pytest("--xcb-write=rates.py")
    assert run.report["scans"][0]["diagnostic"]["code"] == "WRITE_INTERRUPTED"
    assert ("WRITE_INTERRUPTED" in run.output, "--xcb-resume" in run.output) == (True, False)
    again = project.pytest("--xcb-resume", run.folder)
    again.require_refusal(pytest.ExitCode.USAGE_ERROR, "OPTIONS_INVALID", "Run `--xcb-write` again")


@pytest.mark.slow
def test_a_budget_that_is_spent_before_the_first_mutant_does_not_pass_for_no_survivors(tmp_path):
    an_hour_later = "scan._budget.clock = lambda: scan._budget._began + 3600"
    conftest = {"conftest.py": BEFORE_THE_SEARCH.format(an_hour_later)}
    run = Project(tmp_path, PROJECT | conftest, frozen=()).pytest("--xcb-write=rates.py", "--xcb-budget=600")
    assert (run.status, run.report["writing"]) == (1, []), run.output
    assert ("It ran out too early" in run.output, "No mutant survived" in run.output) == (True, False)


SESSION_WITH_NOTICE = """
def pytest_configure(config):
    if getattr(config.option, "xcb_write", None):
        from pytest_xcb.writing import pipeline

        def open_session(arm, plugins, timeout_ms, probe, native, notify):
            notify("Self-testing a build.")
            raise KeyboardInterrupt

        pipeline.open_session = open_session
"""


@pytest.mark.slow
def test_a_notice_from_opening_a_session_reaches_the_user(tmp_path):
    project = Project(tmp_path, {"rates.py": SOURCE, "conftest.py": SESSION_WITH_NOTICE}, frozen=())
    assert "xcb: Self-testing a build." in project.pytest("--xcb-write=rates.py").output


def test_a_survivor_that_has_not_met_the_whole_suite_takes_no_part():
    def survivor(id, *runs, **more):
        place = {"path": "rates.py", "line": 1, "column": 0, "end_line": 1, "end_column": 1}
        edit = {"operator": "constant", "replacement": "0", "patch": ""}
        return MutantJudged(id=id, outcome="missed", sightings=runs, **place, **edit, **more)

    scanned = [
        survivor("confirmed", MutantRun("complete", 0, whole=True)),
        survivor("likely", MutantRun("complete", 0)),
        survivor("untested", reason="no test takes part"),
    ]
    assert [mutant.id for mutant in survivors_of(scanned)] == ["confirmed", "untested"]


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
