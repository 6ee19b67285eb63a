import json
import subprocess
import sys
from typing import get_args, get_type_hints

import jsonschema
import msgspec
import pytest
from msgspec.structs import replace

from pytest_xcb.diagnostics import Code, judging
from pytest_xcb.diagnostics.core import Cause
from pytest_xcb.receipts import Closed, Expected, Withheld, read_run
from pytest_xcb.reporting import scan_wording, schema, wording
from pytest_xcb.reporting.document import build_report
from pytest_xcb.reporting.files import write_reports
from pytest_xcb.reporting.junit import properties
from pytest_xcb.reporting.terminal import summary_lines
from pytest_xcb.verdict.facts import Arm, Confinement, Launched, Opened
from pytest_xcb.verdict.results import FailureKind
from pytest_xcb.verdict.rules import Outcome
from pytest_xcb.verdict.scan import NewTest
from tests.support.records import (
    BASELINE,
    CATCHES_ALL,
    CODEX,
    FAILURE,
    MISSES_ONE,
    PRIVATE,
    Story,
    mutant,
    run_of,
    scan,
    write_run,
)

LAYOUT = Code("LAYOUT", "Bad layout.", "Try again.", "format").about()
DRIFT = Code("DRIFT", "Drifted.", "Try again.", "drift").about()
CAPPED = Code("CAPPED", "The cap was reached.", "Raise it.").about()


def figures(entry):
    return entry.fault_opportunities, entry.qualified_detections, entry.partial_observations


def every_view(directory):
    """The text of each format that people read."""
    terminal = "\n".join(text for text, _ in summary_lines(build_report(read_run(directory))))
    markdown = (directory / "report.md").read_text().replace("\\", "")
    return terminal, markdown, (directory / "report.html").read_text()


def test_a_rejected_and_a_qualified_attempt_make_five_invocations_and_three_of_six():
    report = build_report(run_of(Story(arm=CODEX, rejected=("author", LAYOUT)), Story(arm=CODEX, repeat=2)))
    (group,) = report.summary
    assert (group.attempts, group.qualified_attempts, group.role_invocations) == (2, 1, 5)
    assert figures(group) == (6, 3, 0)
    assert group.reported_tokens == {"input": 500, "output": 50}
    assert [fault.outcome for fault in report.attempts[0].faults] == ["not_run"] * 3


def test_report_json_has_the_published_keys_and_follows_the_shipped_schema(tmp_path):
    stories = [
        Story(f"c{n}", arm, catches)
        for n in range(6)
        for arm, catches in ((CODEX, CATCHES_ALL), (BASELINE, MISSES_ONE))
    ]
    others = [*scan([mutant(1, "caught")], "since"), (Expected("later", CODEX, 1), "u1")]
    document = json.loads((write_run(tmp_path / "run", *stories, others=others) / "report.json").read_text())
    shared = {
        "provider",
        "evidence",
        "role_invocations",
        "fault_opportunities",
        "qualified_detections",
        "partial_observations",
    }
    assert document["schema_version"] == 1
    assert {*shared, "model", "attempts", "qualified_attempts"} <= document["summary"][0].keys()
    assert {*shared, "contract", "qualified", "diagnostic", "faults"} <= document["attempts"][0].keys()
    assert {"code", "next_action"} <= document["attempts"][0]["diagnostic"].keys()
    assert {"id", "outcome", "caught_by"} <= document["attempts"][0]["faults"][0].keys()
    assert {"id", "path", "line", "outcome", "caught_by", "patch", "newly_caught"} <= document["mutants"][
        0
    ].keys()
    assert document["runs"][0]["receipts"] == len(list((tmp_path / "run/receipts").iterdir()))
    validator = jsonschema.Draft202012Validator(json.loads(schema.PATH.read_text()))
    validator.validate(document)
    document["attempts"][0]["evidence"] = "hearsay"
    assert not validator.is_valid(document)


def test_the_shipped_schema_is_current():
    assert schema.PATH.read_text() == schema.generate(), "run `python -m pytest_xcb.reporting.schema`"


@pytest.mark.parametrize(
    "other",
    [
        {"arm": replace(CODEX, evidence="native")},
        {"arm": replace(CODEX, provider="claude")},
        {"arm": replace(CODEX, model="m")},
        {"arm": replace(CODEX, effort="high")},
        {"arm": replace(CODEX, prompts="terse-1a2b")},
        {"arm": replace(CODEX, author_tools=True)},
        {"arm": CODEX, "min_detection": 0.5},
        {"arm": CODEX, "observed_only": True},
    ],
)
def test_what_differs_in_arm_evidence_or_bar_is_never_pooled(other):
    first, second = build_report(run_of(Story(arm=CODEX), Story("other", **other))).summary
    assert first.attempts == second.attempts == 1
    assert first.label != second.label


def test_two_of_three_are_partial_and_never_qualified():
    (group,) = build_report(run_of(Story(catches=MISSES_ONE))).summary
    assert figures(group) == (3, 0, 2)
    assert group.statistics.detection.ratio == 0


def test_the_order_in_which_attempts_finished_leaves_no_trace():
    stories = [Story("b"), Story("a", repeat=2), Story("a", CODEX), Story("a", catches=MISSES_ONE)]
    forward, backward = build_report(run_of(*stories)), build_report(run_of(*reversed(stories)))
    assert replace(forward, runs=()) == replace(backward, runs=())


def test_a_setup_error_is_reported_and_has_no_opportunities():
    report = build_report(run_of(Story(setup_error=judging.REFERENCE_FAILED.about("ref.py"))))
    assert (report.summary[0].setup_errors, figures(report.summary[0])) == (1, (0, 0, 0))
    assert report.summary[0].statistics.detection.ratio is None
    assert report.attempts[0].diagnostic.code == "REFERENCE_FAILED"


def test_unstarted_attempts_are_listed_apart_with_their_reason(tmp_path):
    others = [
        (Expected("later", CODEX, 1), "u1"),
        (Withheld(CAPPED), "u1"),
        (Expected("last", CODEX, 1), "u2"),
    ]
    report = build_report(read_run(write_run(tmp_path / "run", Story(), others=others)))
    assert [(entry.contract, entry.reason) for entry in report.unstarted] == [
        ("last", None),
        ("later", CAPPED),
    ]
    assert len(report.attempts) == len(report.summary) == 1
    assert all("Not started" in view and "CAPPED" in view for view in every_view(tmp_path / "run"))


def test_an_attempt_that_was_killed_counts_with_its_launched_role():
    story = Story(arm=CODEX)
    early = list(story.facts())[:3]
    run = run_of(others=[(fact, story.id) for fact in (*early, Opened(), Launched("architect", "", "", {}))])
    run.closed = None
    report = build_report(run)
    (attempt,) = report.attempts
    assert (attempt.diagnostic.code, attempt.role_invocations, figures(attempt)) == (
        "INTERRUPTED",
        1,
        (3, 0, 0),
    )
    assert attempt.roles[0].seconds is None
    assert report.runs[0].ending == "killed"
    assert "Killed before the end" in report.cautions[0]
    run.closed = Closed(1.0, interrupted=True)
    assert build_report(run).runs[0].ending == "interrupted"


def test_the_stored_verdict_is_shown_even_if_todays_rules_differ():
    run = run_of(story := Story())
    attempt = run.attempts[story.id]
    attempt.verdict = replace(attempt.verdict, qualified=False, qualified_detections=0)
    assert not build_report(run).attempts[0].qualified


def test_caught_open_faults_are_newly_caught_and_in_no_denominator():
    catches = {**CATCHES_ALL, "x": ["test_m.py::test_a"], "y": []}
    report = build_report(run_of(Story(catches=catches, open_faults=("x", "y"))))
    assert report.attempts[0].newly_caught == ("x",)
    assert (figures(report.summary[0]), report.summary[0].newly_caught) == ((3, 3, 0), 1)
    drifted = build_report(run_of(Story(catches=catches, open_faults=("x", "y"), stopped=DRIFT))).summary[0]
    assert (figures(drifted), drifted.newly_caught) == ((3, 0, 0), 0)
    assert drifted.statistics.caught_by_sound_tests.count == 0


@pytest.mark.parametrize(
    ("story", "shown"),
    [
        (Story(sandbox=Confinement("none")), "Sandbox: none"),
        (
            Story(sandbox=Confinement("landlock", ("Times of outside files can change.",))),
            "Times of outside files",
        ),
        (Story(shown={"dropped_controls": ("c9",)}), "reference tests failed: double (c9)"),
        (Story(shown={"disguise": {"m.py": "light"}}), "Weaker disguise"),
        (Story(arm=CODEX, answered={"isolation": "audited"}), "audited, not enforced"),
        (Story(arm=CODEX, answered={"isolation": "enforced"}), "provider isolation enforced"),
        (Story(arm=CODEX, answered={"build": "9.9", "build_tested": False}), "tested with codex 9.9"),
        (Story(arm=CODEX), "as reported by the CLI: 300 input, 30 output"),
        (Story(arm=CODEX), "may not be a model at all"),
        (Story(retest=True), "Retest: double"),
        (Story(observed_only=True), "nothing can qualify"),
        (Story(min_detection=0.5), "min_detection 0.5"),
    ],
)
def test_every_format_shows_what_weakens_the_evidence(tmp_path, story, shown):
    assert all(shown in view for view in every_view(write_run(tmp_path / "weak", story)))
    assert not any(shown in view for view in every_view(write_run(tmp_path / "plain", Story())))


def test_sandbox_none_is_shown_for_a_scan_and_for_a_run_that_never_got_that_far(tmp_path):
    scanned = write_run(tmp_path / "scan", others=scan([mutant(1)], sandbox=Confinement("none")))
    stopped = write_run(tmp_path / "stopped", Story(setup_error=CAPPED), settings={"sandbox": "none"})
    assert all("Sandbox: none" in view for view in (*every_view(scanned), *every_view(stopped)))


def test_only_the_page_shows_what_the_author_wrote_and_nothing_shows_other_provider_text(tmp_path):
    failure = replace(FAILURE, message="AUTHORED", statement="AUTHORED", expected="AUTHORED")
    story = Story(
        arm=CODEX, approved=False, files={"test_m.py": "AUTHORED"}, failure=failure, wrong=("t.py::w",)
    )
    directory = write_run(tmp_path / "run", story, Story(arm=CODEX, rejected=("author", LAYOUT), repeat=2))
    files = {path.name: path.read_text() for path in directory.iterdir() if path.is_file()}
    assert sorted(files) == ["report.html", "report.json", "report.md", "stryker.json"]
    assert [name for name, text in files.items() if "AUTHORED" in text] == ["report.html"]
    assert not any(PRIVATE in text or str(tmp_path) in text for text in files.values())


def test_a_scan_keeps_its_outcomes_apart_and_says_that_it_is_a_sample(tmp_path):
    mutants = [
        mutant(n, outcome) for n, outcome in enumerate(["caught", "missed", "unstable", "inconclusive"])
    ]
    directory = write_run(tmp_path / "run", others=scan(mutants, generated=9))
    report = build_report(read_run(directory))
    assert report.summary == ()
    assert msgspec.structs.astuple(report.scans[0].outcomes) == (1, 1, 1, 1, 0)
    for view in every_view(directory):
        assert "This is a sample: 4 of 9 mutants" in view
        assert "observations, not qualified detections" in view
        assert "reproduce m1" in view and "+    return n * " in view


def test_the_pull_request_check_shows_new_tests_lost_catches_and_findings(tmp_path):
    mutants = [mutant(1, "caught", newly_caught=True), mutant(2, newly_caught=False, no_longer_caught=True)]
    tests = (NewTest("t.py::adds", "adds_detections", 1, 1), NewTest("t.py::empty", "catches_nothing"))
    directory = write_run(
        tmp_path / "run", others=scan(mutants, "since", new_tests=tests, findings=(CAPPED,))
    )
    assert [m["newly_caught"] for m in json.loads((directory / "report.json").read_text())["mutants"]] == [
        True,
        False,
    ]
    for view in every_view(directory):
        for expected in (
            "since main",
            "t.py::empty",
            "catches nothing",
            "No longer caught",
            "Newly caught",
            "CAPPED",
        ):
            assert expected in view


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (get_type_hints(NewTest)["finding"], scan_wording.NEW_TEST_FINDINGS),
        (Cause, wording.CAUSES),
        (FailureKind, wording.FAILURE_KINDS),
        (Outcome, wording.OUTCOME_TONES),
    ],
)
def test_every_stored_value_has_its_words(values, words):
    assert set(get_args(values)) <= words.keys()


def test_nothing_to_measure_is_said(tmp_path):
    quiet = write_run(tmp_path / "quiet", others=scan([], "since", note="No test was added or edited."))
    assert all("No test was added or edited." in view for view in every_view(quiet))
    assert all("Nothing was measured" in view for view in every_view(write_run(tmp_path / "empty")))


def test_the_terminal_and_markdown_stay_short_for_a_large_run(tmp_path):
    stories = [Story(f"c{n}", catches=MISSES_ONE) for n in range(200)]
    report = write_reports(
        tmp_path, run_of(*stories, others=scan([mutant(n, line=n + 1) for n in range(2000)]))
    )
    lines = [text for text, _ in summary_lines(report)]
    assert len(lines) < 160
    assert any("1,980 more" in line for line in lines) and any("170 other attempts" in line for line in lines)
    assert len((tmp_path / "report.md").read_text()) < 20_000


def test_junit_properties_keep_qualified_and_partial_apart():
    run = run_of(
        story := Story(arm=Arm("codex", "native", "m"), catches=MISSES_ONE, sandbox=Confinement("none"))
    )
    assert dict(properties(run.attempts[story.id])) == {
        "xcb_attempt": story.id,
        "xcb_contract": "double",
        "xcb_provider": "codex",
        "xcb_evidence": "native",
        "xcb_model": "m",
        "xcb_sandbox": "none",
        "xcb_qualified": "false",
        "xcb_diagnostic": "FAULT_MISSED",
        "xcb_role_invocations": "3",
        "xcb_fault_opportunities": "3",
        "xcb_qualified_detections": "0",
        "xcb_partial_observations": "2",
    }


def test_report_json_is_written_even_if_a_later_file_cannot_be(tmp_path):
    (tmp_path / "report.md").mkdir()
    with pytest.raises(Exception, match="REPORT_UNWRITABLE"):
        write_reports(tmp_path, run_of(Story()))
    assert json.loads((tmp_path / "report.json").read_text())["attempts"][0]["qualified"]


def test_writing_reports_imports_no_heavy_library():
    code = "import sys, pytest_xcb.reporting.files; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"jinja2", "jsonschema", "pygments", "coverage", "msgspec"} & set(loaded) == {"msgspec"}
