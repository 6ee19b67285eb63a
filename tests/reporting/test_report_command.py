import json
import shutil
import tracemalloc
from dataclasses import replace as changed
from xml.etree import ElementTree

import jsonschema
import pytest
from msgspec.structs import replace

from pytest_xcb.diagnostics import Code, judging
from pytest_xcb.receipts import Expected
from pytest_xcb.reporting import schema
from pytest_xcb.reporting.aggregate import aggregate
from pytest_xcb.reporting.document import build_report
from tests.support.records import (
    BASELINE,
    CATCHES_ALL,
    CODEX,
    MISSES_ONE,
    Story,
    mutant,
    run_of,
    scan,
    write_run,
)

LAYOUT = Code("LAYOUT", "Bad layout.", "Try again.", "format").about()


@pytest.fixture
def run(tmp_path):
    """Writes a run without its receipts, as a CI shard or a committed report is."""

    def write(*stories, **more):
        directory = write_run(tmp_path / f"run{len(list(tmp_path.iterdir()))}", *stories, **more)
        shutil.rmtree(directory / "receipts")
        return directory

    return write


def test_two_runs_join_with_the_failed_attempts_invocations_and_seconds(xcb, run):
    runs = run(Story(arm=CODEX, rejected=("author", LAYOUT))), run(Story(arm=CODEX))
    result = xcb("report", *runs, "--json")
    (group,) = result.json["summary"]
    keys = ("attempts", "role_invocations", "qualified_detections", "fault_opportunities", "seconds")
    assert (result.status, [group[key] for key in keys]) == (0, [2, 5, 3, 6, 3.0])
    jsonschema.validate(result.json, json.loads(schema.PATH.read_text()))
    text = xcb("report", *runs).out
    assert "Qualified detections: 3/6 (50%)" in text and "too few to tell" in text and "format (1)" in text


def test_one_run_aggregates_to_its_own_report(xcb, run):
    directory = run(Story(), Story(arm=CODEX), others=scan([mutant(1), mutant(2, "caught")]))
    own = json.loads((directory / "report.json").read_text())
    assert xcb("report", directory, directory / "report.json", "--json").json == own


def test_a_resumed_run_adds_only_the_attempts_that_it_started(xcb, run):
    done, later = Story(), Story("later")
    first = run(done, others=[(Expected("later", later.arm, 1), later.id)])
    assert len(xcb("report", first, "--json").json["unstarted"]) == 1
    joined = xcb("report", run(done, later), first, "--json").json
    assert ([attempt["id"] for attempt in joined["attempts"]], joined["unstarted"]) == (
        [done.id, later.id],
        [],
    )


def test_resuming_twice_hides_neither_start(xcb, run):
    story = Story(catches=MISSES_ONE)
    again = changed(story, catches=CATCHES_ALL, at="2026-02-02T00:00:00Z")
    joined = xcb("report", run(story), run(again), "--json").json
    assert (joined["summary"][0]["attempts"], joined["summary"][0]["qualified_attempts"]) == (2, 1)
    assert "more than one resumed run" in joined["cautions"][0]


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        ({"commit": "b" * 40}, "the commit"),
        ({"shard": "2/3"}, "the number of shards"),
        ({"sandbox": "none"}, "pytest-xcb's options"),
    ],
)
def test_shards_that_were_made_differently_are_refused(xcb, run, other, difference):
    first = run(Story("c1"), settings={"shard": "1/2", "commit": "a" * 40})
    second = run(Story("c2"), settings={"shard": "2/2", "commit": "a" * 40} | other)
    refusal = xcb("report", first, second).err
    assert "SHARDS_DIFFER" in refusal and f"They differ in {difference}." in refusal


def test_a_missing_shard_is_pointed_out(xcb, run):
    first, second, third = (run(Story(f"c{n}"), settings={"shard": f"{n}/3"}) for n in (1, 2, 3))
    assert "Shards are missing: of 3, this report has only 1, 3." in xcb("report", third, first).out
    assert xcb("report", first, second, third, "--json").json["cautions"] == []


def test_two_results_for_one_attempt_are_refused(xcb, run):
    story = Story(catches=MISSES_ONE)
    result = xcb("report", run(story), run(changed(story, catches=CATCHES_ALL)))
    assert result.status == 1 and "ATTEMPT_CONFLICT" in result.err


def test_a_killed_run_is_read_from_its_receipts(xcb, tmp_path):
    directory = write_run(tmp_path / "run", Story(arm=CODEX))
    (directory / "report.json").unlink()
    receipts = sorted((directory / "receipts").iterdir())
    for path in receipts[next(i for i, path in enumerate(receipts) if "proposed" in path.name) :]:
        path.unlink()
    (attempt,) = xcb("report", directory, "--json").json["attempts"]
    assert (attempt["diagnostic"]["code"], attempt["role_invocations"], attempt["seconds"]) == (
        "INTERRUPTED",
        3,
        0.75,
    )


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (lambda text: text[:200], "REPORT_UNREADABLE"),
        (lambda text: "[]", "REPORT_UNREADABLE"),
        (
            lambda text: text.replace('"partial_observations": 2', '"partial_observations": 9'),
            "REPORT_UNREADABLE",
        ),
        (
            lambda text: text.replace('"qualified_detections": 0', '"qualified_detections": 2'),
            "REPORT_UNREADABLE",
        ),
        (lambda text: text.replace('"schema_version": 1', '"schema_version": 2'), "FORMAT_TOO_NEW"),
    ],
)
def test_a_bad_report_gets_a_code_and_its_name(xcb, run, tmp_path, edit, code):
    path = run(Story(catches=MISSES_ONE)) / "report.json"
    path.write_text(edit(path.read_text()))
    result = xcb("report", path.parent, "--json")
    assert (result.status, result.json["diagnostic"]["code"]) == (1, code)
    assert "run0/report.json" in result.err and str(tmp_path) not in result.err


def test_a_folder_that_is_no_run_is_refused(xcb, tmp_path):
    assert "REPORT_MISSING" in xcb("report", tmp_path / "nowhere").err


def test_output_writes_the_joined_reports_and_the_plot_to_a_new_folder_only(xcb, run, tmp_path):
    shards = [run(Story(f"c{n}", CODEX), Story(f"c{n}", BASELINE, MISSES_ONE)) for n in range(6)]
    out = tmp_path / "joined"
    shown = xcb("report", *shards, "--output", out).out
    assert "codex [custom-endpoint] is ahead" in shown and str(out / "report.html") in shown
    assert sorted(path.name for path in out.iterdir()) == [
        "comparison.svg",
        "report.html",
        "report.json",
        "report.md",
    ]
    marks = ElementTree.parse(out / "comparison.svg").findall(".//{*}circle")[2:]
    assert len(marks) == 12 and all(
        int(a.get("cx")) > int(b.get("cx")) for a, b in zip(marks[::2], marks[1::2], strict=True)
    )
    assert xcb("report", out, *shards, "--json").json == json.loads((out / "report.json").read_text())
    assert "REPORT_OUTPUT_EXISTS" in xcb("report", *shards, "--output", out).err
    assert "REPORT_UNWRITABLE" in xcb("report", *shards, "--output", out / "report.json/below").err


SWAPPED = {**CATCHES_ALL, "a": []}


@pytest.mark.parametrize(
    ("before", "now", "named"),
    [
        ([Story()], [Story()], None),
        ([Story(catches=MISSES_ONE)], [Story()], None),
        ([Story()], [Story(), Story("new", catches=MISSES_ONE)], None),
        ([Story()], [Story(catches=MISSES_ONE)], "double: from 100% to 0%"),
        ([Story()], [Story(catches=MISSES_ONE, digest="d2")], "(the contract changed)"),
        ([Story(catches=MISSES_ONE)], [Story(catches=SWAPPED)], "double: no longer catches a"),
        ([Story(observed_only=True)], [Story(observed_only=True, catches=MISSES_ONE)], "no longer catches c"),
        ([Story()], [Story(setup_error=judging.REFERENCE_FAILED.about())], "double: from 100% to 0%"),
        ([Story(), Story("dropped")], [Story()], "dropped"),
        (
            [Story("a"), Story("b", catches=MISSES_ONE)],
            [Story("a", catches=MISSES_ONE), Story("b")],
            "a: from 100%",
        ),
        (
            [Story("a", CODEX), Story("b", CODEX, MISSES_ONE)],
            [Story("a", CODEX, MISSES_ONE), Story("b", CODEX)],
            None,
        ),
        ([Story(arm=CODEX)], [Story(arm=replace(CODEX, model="new"), approved=False)], "perhaps by chance"),
        (
            [Story(f"c{n}", CODEX) for n in range(6)],
            [Story(f"c{n}", CODEX, MISSES_ONE) for n in range(6)],
            "more than chance",
        ),
    ],
)
def test_against_fails_on_a_regression_and_names_it(xcb, run, before, now, named):
    result = xcb("report", run(*now), "--against", run(*before))
    assert result.status == (1 if named else 0)
    assert (named or "No regression") in result.out


def test_against_names_a_mutant_that_is_no_longer_caught(xcb, run):
    before, now = (
        run(others=scan([mutant(1, "caught"), mutant(2)])),
        run(others=scan([mutant(1), mutant(2, "caught")])),
    )
    result = xcb("report", now, "--against", before, "--json")
    assert (result.status, result.json["regressions"][0]["subjects"]) == (1, ["m.py:4 m1"])
    assert "REGRESSION" in result.err


@pytest.mark.parametrize("earlier", [Story("other"), Story(arm=BASELINE)])
def test_against_does_not_pass_when_it_compared_nothing(xcb, run, earlier):
    result = xcb("report", run(Story()), "--against", run(earlier))
    assert result.status == 1 and "NOTHING_TO_COMPARE" in result.err


def test_memory_grows_linearly_with_attempts():
    report = build_report(run_of(Story(arm=CODEX), Story(arm=BASELINE, catches=MISSES_ONE)))

    def peak(runs):
        reports = (
            replace(
                report,
                attempts=tuple(replace(a, id=f"{a.id}-{n}", contract=f"c{n}") for a in report.attempts),
            )
            for n in range(runs)
        )
        tracemalloc.start()
        try:
            assert len(aggregate(reports).attempts) == 2 * runs
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1000) < 13 * peak(100)
