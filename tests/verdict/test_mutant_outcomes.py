"""The one judge, as a scan and as a contract feed it."""

import pytest

from pytest_xcb.verdict.rules import judge_faults, judge_runs, judge_soundness, observe
from tests.verdict.made import all_runs, clean_runs, result


def as_mutant(*written):
    return judge_runs(observe([(seed, result(run)) for seed, run in enumerate(written)]))


def as_fault(first, second, rules=2, undisguised=None):
    runs = all_runs("f", first, second, undisguised=undisguised)
    (verdict,) = judge_faults(["f"], runs, judge_soundness(clean_runs()), rules=rules)
    return verdict.outcome, verdict.caught_by


@pytest.mark.parametrize(
    ("first", "second", "outcome", "caught_by"),
    [
        ("pp", "pp", "missed", ()),
        ("fp", "fp", "caught", ("a",)),
        ("ff", "pf", "unstable", ()),
        ("fp", "pp", "unstable", ()),
        ("fp", "pf", "unstable", ()),
        ("fp", "fp crashed", "inconclusive", ()),
        ("tp", "tp", "inconclusive", ()),
        ("tf", "tf", "caught", ("b",)),
        ("f_p", "f_p", "caught", ("a",)),
    ],
)
def test_a_mutant_and_a_fault_with_the_same_runs_get_the_same_outcome(first, second, outcome, caught_by):
    assert as_mutant(first, second) == as_fault(first, second) == (outcome, caught_by)


def test_one_failure_is_no_kill():
    assert as_mutant("fp") == ("unstable", ())


def test_a_skip_leaves_a_mutant_missed_as_under_plain_pytest_but_excuses_no_candidate():
    assert (as_mutant("sp")[0], as_fault("sp", "sp")[0]) == ("missed", "inconclusive")


def test_the_full_limit_counts_for_a_fault_only():
    assert (as_mutant("lp", "lp")[0], as_fault("lp", "lp")[0]) == ("inconclusive", "caught")
    assert as_fault("lt", "tl") == ("caught", ("a",))


def test_a_catch_must_hold_on_the_faults_own_bytes():
    assert as_fault("ff", "ff", undisguised="pp") == ("unstable", ())
    assert as_fault("ff", "ff", undisguised="pf") == ("caught", ("b",))


def test_an_attempt_stored_under_the_first_rules_keeps_its_verdict():
    assert as_fault("f_p", "f_p", rules=1) == ("inconclusive", ())
