"""A sample's interval, and ratios over commits."""

import random
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from pytest_xcb.reporting.aggregate import aggregate
from pytest_xcb.reporting.document import build_report
from pytest_xcb.reporting.files import render_views
from pytest_xcb.reporting.ratio_gate import gate_problem, joined_problem
from pytest_xcb.reporting.terminal import summary_lines
from pytest_xcb.verdict.scan import NewTest
from tests.support.records import mutant, run_of, scan


def sampled(caught, drawn, generated, cancelled=0, cached=0):
    mutants = [mutant(n, "caught" if n < caught else "missed") for n in range(drawn)]
    mutants += [mutant(drawn + n, "caught", cached=True) for n in range(cached)]
    return build_report(run_of(others=scan(mutants, generated=generated, sampled=True, cancelled=cancelled)))


def test_a_sample_passes_only_by_the_lower_end_of_its_interval():
    report = sampled(10, 10, 1000)
    assert report.scans[0].interval == (0.7224, 1.0)  # Wilson's, for 10 of 10.
    assert gate_problem(report, 0.72) is None
    assert gate_problem(report, 0.73).code == "GATE_MISSED"


def test_neither_cached_kills_nor_cancelled_trials_flatter_a_sample():
    assert sampled(0, 0, 1000, cached=100).scans[0].interval == (0.1, 1.0)
    assert sampled(10, 10, 1000, cancelled=10).scans[0].interval[0] < 0.3


def test_the_interval_holds_the_true_ratio_in_most_samples():
    chance, everything = random.Random(0), [n < 240 for n in range(300)]
    intervals = [sampled(sum(chance.sample(everything, 30)), 30, 300).scans[0].interval for _ in range(100)]
    assert sum(low <= 0.8 <= high for low, high in intervals) >= 93


@pytest.mark.parametrize(("mode", "code"), [("mutate", "GATE_SUITE_FAILS"), ("since", "GATE_UNDECIDED")])
def test_a_test_that_one_shard_finds_flaky_keeps_no_kill_in_another(mode, code):
    def shard(number, mutants, unsound):
        started, *rest = scan(mutants, mode)
        return build_report(run_of(others=[replace(started, shard=(number, 2), unsound=unsound), *rest]))

    lucky = [mutant(0, "caught", test="test_m.py::flaky"), mutant(1, "caught")]
    report = aggregate([shard(1, lucky, {}), shard(2, [mutant(2)], {"test_m.py::flaky": "TEST_UNSTABLE"})])
    assert [(m.outcome, len(m.caught_by)) for m in report.mutants] == [
        ("unstable", 0),
        ("caught", 1),
        ("missed", 0),
    ]
    (joined,) = report.scans
    assert (joined.outcomes.caught, joined.outcomes.unstable, joined.packages[0].caught) == (1, 1, 1)
    assert joined_problem(report, 0).code == code


def test_what_a_shard_made_of_a_flaky_tests_kills_is_not_joined():
    def shard(number, found, unsound, new_test):
        started, *rest = scan([found], generated=10, sampled=True, cancelled=0, new_tests=(new_test,))
        return build_report(run_of(others=[replace(started, shard=(number, 2), unsound=unsound), *rest]))

    test = "test_m.py::flaky"
    lucky = shard(1, mutant(0, "caught", test=test), {}, NewTest(test, "adds_detections", 1, 1, 1))
    (joined,) = aggregate(
        [lucky, shard(2, mutant(1), {test: "TEST_UNSTABLE"}, NewTest(test, "unstable"))]
    ).scans
    assert lucky.scans[0].interval
    assert (joined.interval, joined.new_tests) == (None, (NewTest(test, "unstable"),))


def test_runs_of_several_commits_make_a_trend_and_the_newest_is_gated():
    def at(day, caught):
        settings = {"commit": str(day) * 40, "committed_at": f"2026-01-0{day}", "scan": {"mutate": ["<src>"]}}
        mutants = [mutant(n, "caught" if n < caught else "missed") for n in range(4)]
        return build_report(run_of(others=scan(mutants), settings=settings))

    report = aggregate([at(3, 3), at(1, 1), at(2, 4)])
    assert [(point.commit[0], point.count) for point in report.trend] == [("1", 1), ("2", 4), ("3", 3)]
    assert ("  3333333333  2026-01-03  3/4 (75%)  -25.0", "") in summary_lines(report)
    assert not any("sealed" in text for text, _ in summary_lines(report))
    plot = ElementTree.fromstring(dict(render_views(report, None))["trend.svg"])
    assert len(plot.findall(".//{*}circle")) == 3
    assert (joined_problem(report, 0.75), joined_problem(report, 0.8).code) == (None, "GATE_MISSED")
