import pytest

from pytest_xcb.verdict.scan import MutantRun, judge_mutant


def seen(*failed, ending="complete", evaded=False):
    return MutantRun(ending, 1, failed=failed, evaded=("c",) if evaded else ())


@pytest.mark.parametrize(
    ("sightings", "outcome", "caught_by"),
    [
        ([], "missed", ()),
        ([seen()], "missed", ()),
        ([seen("a"), seen("a")], "caught", ("a",)),
        ([seen("a", "b"), seen("b")], "caught", ("b",)),
        ([seen("a")], "unstable", ()),
        ([seen("a"), seen()], "unstable", ()),
        ([seen("a"), seen("b")], "unstable", ()),
        ([seen(evaded=True)], "inconclusive", ()),
        ([seen("a"), seen("a", ending="crashed")], "inconclusive", ()),
    ],
)
def test_a_kill_counts_only_when_a_named_test_repeats_it(sightings, outcome, caught_by):
    assert judge_mutant(sightings) == (outcome, caught_by)
