import json

import pytest
from msgspec.structs import replace

from pytest_xcb.receipts import Journal, Planned
from pytest_xcb.reporting.files import write_reports
from pytest_xcb.verdict.attempt import judge
from pytest_xcb.verdict.facts import Judged
from tests.support.records import AT, BASELINE, CODEX, MISSES_ONE, Story, mutant, scan, write_run


@pytest.fixture
def run(tmp_path):
    stories = Story(arm=CODEX, catches=MISSES_ONE), Story(arm=BASELINE)
    return write_run(tmp_path / "run", *stories, others=scan([mutant(1), mutant(2, "caught")]))


def problems(xcb, directory):
    result = xcb("verify", directory, "--json")
    assert (result.status, result.json["verified"]) == ((1, False) if result.json["problems"] else (0, True))
    return {problem["code"]: problem["subjects"] for problem in result.json["problems"]}


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def test_an_untouched_run_verifies_and_says_what_was_checked(xcb, run):
    result = xcb("verify", run)
    assert result.status == 0
    assert (
        "4 verdicts derived again" in result.out and "report.html" in result.out and "Verified." in result.out
    )
    assert json.loads((run / "report.json").read_text())["runs"][0]["head"] in result.out


def test_each_edited_receipt_is_named(xcb, tmp_path):
    run = write_run(tmp_path / "run", Story())
    for path in sorted((run / "receipts").iterdir()):
        original = path.read_bytes()
        path.write_bytes(original + b" ")
        (named,) = problems(xcb, run).values()
        assert named[0] == f"receipts/{path.name}" and named[1:] in ([], ["report.json"])
        path.write_bytes(original)


def test_each_missing_receipt_is_named(xcb, tmp_path):
    run = write_run(tmp_path / "run", Story())
    for path in sorted((run / "receipts").iterdir()):
        original = path.read_bytes()
        path.unlink()
        assert problems(xcb, run) == {"RECEIPT_GONE": [f"receipts/{path.name[:6]}-*.json"]}
        path.write_bytes(original)


def test_a_damaged_an_added_and_a_renamed_receipt_are_named(xcb, run):
    receipts = run / "receipts"
    (receipts / "000003-started.json").write_bytes(b"\xff{")
    (receipts / "extra.json").write_text("{}")
    (receipts / "000004-inputs.json").rename(receipts / "000004-ran.json")
    assert problems(xcb, run) == {
        "RECEIPT_UNREADABLE": ["receipts/000003-started.json"],
        "RECEIPT_EDITED": ["receipts/000003-started.json", "receipts/000004-ran.json", "receipts/extra.json"],
    }


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ('"qualified_attempts": 0', '"qualified_attempts": 1', "summary[1].qualified_attempts"),
        ('"outcome": "missed"', '"outcome": "caught"', "attempts[1].faults[2].outcome"),
        ('"evidence": "custom-endpoint"', '"evidence": "native"', "summary[1].evidence"),
        ('"qualified": false', '"qualified": true', "attempts[1].qualified"),
        ("may not be a model", "is a model", "cautions[0]"),
        ('"schema_version": 1,', '"schema_version": 1, "award": "gold",', "award"),
    ],
)
def test_an_edited_report_is_named_with_the_key(xcb, run, old, new, key):
    edit(run / "report.json", old, new)
    result = xcb("verify", run)
    assert result.status == 1 and "REPORT_EDITED" in result.out and f"It differs at {key}." in result.out


def test_a_report_that_claims_more_receipts_than_can_exist_is_answered_at_once(xcb, run):
    edit(run / "report.json", '"receipts": ', '"receipts": 99999999999')
    assert len(problems(xcb, run)["RECEIPT_GONE"]) == 100


@pytest.mark.parametrize("name", ["report.md", "report.html", "comparison.svg", "stryker-1.json"])
def test_every_other_edited_file_is_named(xcb, run, name):
    edit(run / name, "0", "1")
    assert problems(xcb, run) == {"REPORT_EDITED": [name]}


def test_a_run_without_its_report_or_receipts_does_not_verify(xcb, run, tmp_path):
    (run / "report.json").unlink()
    assert problems(xcb, run) == {"RUN_UNREPORTED": ["run"]}
    assert "RECEIPTS_MISSING" in xcb("verify", tmp_path).err


def test_a_false_verdict_is_found_even_in_a_whole_chain_with_matching_reports(xcb, tmp_path):
    journal, story = Journal(tmp_path / "run", Planned("forged", AT, {})), Story(catches=MISSES_ONE)
    for fact in story.facts():
        journal.record(fact, story.id)
    true = judge(journal.run.attempts[story.id])
    journal.record(
        Judged(replace(true, qualified=True, qualified_detections=2, partial_observations=0)), story.id
    )
    for fact in scan([replace(mutant(1), outcome="caught")]):
        journal.record(fact)
    write_reports(journal.directory, journal.run)
    assert problems(xcb, journal.directory) == {"VERDICT_DIFFERS": [f"double ({story.id})", "m.py:4 (m1)"]}


def test_another_versions_wording_is_accepted_but_not_other_figures(xcb, tmp_path):
    run = write_run(tmp_path / "run", Story(arm=CODEX), settings={"version": "0.0.1"})
    edit(run / "report.json", "may not be a model", "is perhaps no model")
    edit(run / "report.html", "<main>", "<main >")
    assert xcb("verify", run, "--json").json["files"] == ["report.json"]
    assert problems(xcb, run) == {}
    edit(run / "report.json", '"role_invocations": 3', '"role_invocations": 1')
    assert problems(xcb, run) == {"REPORT_EDITED": ["report.json"]}
