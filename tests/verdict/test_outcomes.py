import pytest
from msgspec.structs import replace

from pytest_xcb.verdict.rules import judge_fault, judge_faults, judge_soundness
from tests.verdict.made import CLEAN, all_runs, clean_runs, fault_runs


@pytest.mark.parametrize(
    ("usual", "unusual", "sound", "ignored", "code", "subjects"),
    [
        ("pp", {}, "ab", "", None, None),
        ("ps", {}, "a", "b", None, None),
        ("px", {"c2": "ps"}, "a", "b", None, None),
        ("sx", {}, "", "ab", "CANDIDATE_NO_TESTS", ("a", "b")),
        ("", {}, "", "", "CANDIDATE_NO_TESTS", ()),
        ("pf", {}, "a", "", "TEST_FAILS_ON_CORRECT", ("b",)),
        ("pp", {"second": "pf"}, "a", "", "TEST_UNSTABLE", ("b",)),
        ("pp", {"last": "fp"}, "b", "", "TEST_UNSTABLE", ("a",)),
        ("pp", {"last": "ps"}, "a", "", "TEST_UNSTABLE", ("b",)),
        ("pp", {"c3_again": "pf"}, "a", "", "TEST_FAILS_ON_CONTROL", ("b",)),
        ("pp", {"c1": "ps"}, "a", "", "TEST_FAILS_ON_CONTROL", ("b",)),
        ("ps", {"c4": "pp"}, "a", "", "TEST_FAILS_ON_CONTROL", ("b",)),
        ("pp", {"reordered": "pf"}, "a", "", "TEST_ORDER_DEPENDENT", ("b",)),
        ("pp", {"c2": "p_"}, "a", "", "TESTS_VARY", ("b",)),
        ("pp", {"c2": "ppp"}, "ab", "", "TESTS_VARY", ("c",)),
        ("pp", {"c2": "p-"}, "a", "", "TESTS_VARY", ("b",)),
        ("pp", {"c2": " collection_failed"}, "", "", "TESTS_VARY", ("culprit",)),
        (" collection_failed", {}, "", "", "CANDIDATE_NOT_COLLECTED", ("culprit",)),
        ("pp", {"last": "p- crashed"}, "a", "", "TEST_ENDED_RUN", ("culprit",)),
        ("pp", {"c1": "pp tampered"}, "", "", "TEST_TAMPERED", ("culprit",)),
        ("pp wrong_import", {}, "", "", "SOURCE_NOT_IMPORTED", ("culprit",)),
    ],
)
def test_the_clean_runs_sort_the_tests(usual, unusual, sound, ignored, code, subjects):
    found = judge_soundness([*clean_runs(usual, **unusual), *fault_runs("fault", "ff")])
    assert ("".join(found.sound), "".join(found.ignored)) == (sound, ignored)
    assert (found.problem and found.problem.code, found.problem and found.problem.subjects) == (
        code,
        subjects,
    )
    assert set(found.unsound) >= set(found.collected) - set(sound) - set(ignored)


@pytest.mark.parametrize("run", CLEAN)
def test_one_failure_in_any_clean_run_makes_a_test_unsound(run):
    assert list(judge_soundness(clean_runs(**{run: "pf"})).unsound) == ["b"]


@pytest.mark.parametrize(
    ("clean", "first", "second", "outcome", "named"),
    [
        ("pp", "fp", "fp", "caught", "a"),
        ("pp", "ff", "ff", "caught", "ab"),
        ("pp", "fs", "fs", "caught", "a"),
        ("pf", "fp", "ff", "caught", "a"),
        ("pp", "pp", "pp", "missed", ""),
        ("pf", "pf", "pf", "missed", ""),
        ("ps", "pf", "pf", "missed", ""),
        ("pp", "fp", "pp", "unstable", "a"),
        ("pp", "fp", "pf", "unstable", "ab"),
        ("pp", "ff", "fp", "unstable", "b"),
        ("pp", "sp", "xp", "unstable", "a"),
        ("pp", "sp", "sp", "inconclusive", "a"),
        ("pp", "px", "px", "inconclusive", "b"),
        ("pp", "ff", "f- crashed", "inconclusive", "culprit"),
        ("pp", "ff crashed", "ff crashed", "inconclusive", "culprit"),
        ("pp", "ff tampered", "ff", "inconclusive", "culprit"),
        ("pp", "ff wrong_import", "ff wrong_import", "inconclusive", "culprit"),
        ("pp", " collection_failed", " collection_failed", "inconclusive", "culprit"),
        ("pp", "f_", "f_", "caught", "a"),
        ("pp", "p_", "p_", "inconclusive", "b"),
        ("pp", "ffp", "ffp", "caught", "ab"),
        ("pp", "ppf", "ppf", "inconclusive", "c"),
        ("pp", "f-", "f-", "inconclusive", "b"),
        ("ff", "ff", "ff", "inconclusive", ""),
    ],
)
def test_a_fault_is_judged_by_the_sound_tests_alone(clean, first, second, outcome, named):
    found = judge_fault("fault", fault_runs("fault", first, second), judge_soundness(clean_runs(clean)))
    expected = (outcome, named, "") if outcome == "caught" else (outcome, "", named)
    assert (found.outcome, "".join(found.caught_by), "".join(found.suspects)) == expected


def test_only_one_run_of_the_same_bytes_under_each_hash_seed_makes_a_pair():
    one, other = fault_runs("fault", "ff")
    soundness = judge_soundness(clean_runs())
    for runs in ([], [one], [one, one], [one, other, other], [one, replace(other, digest="other")]):
        assert judge_fault("fault", runs, soundness).outcome == "not_run"


@pytest.mark.parametrize(
    ("runs", "outcome", "named"),
    [
        ("ff/ff/ff/ff", "caught", "ab"),
        ("ff/ff/pf/ff", "caught", "b"),
        ("ff/ff/pf/fp", "unstable", "ab"),
        ("fp/fp/fp/sf", "unstable", "a"),
        ("ff/ff/ff/ff crashed", "inconclusive", "culprit"),
        ("pp/pp/ff/ff", "missed", ""),
        ("fp/pp/fp/fp", "unstable", "a"),
        ("ff/ff/ff", "not_run", ""),
    ],
)
def test_two_rechecks_can_take_a_catch_away_and_never_give_one(runs, outcome, named):
    made = [*clean_runs(), *all_runs("fault", *runs.split("/"))]
    (found,) = judge_faults(["fault"], made, judge_soundness(made), rechecks=["fault", "fault"])
    assert (found.outcome, "".join(found.caught_by or found.suspects)) == (outcome, named)
