import random
from math import comb

import pytest

from pytest_xcb.diagnostics import Code
from pytest_xcb.reporting.comparison import compare
from pytest_xcb.reporting.document import build_report
from pytest_xcb.reporting.model import Pair
from pytest_xcb.reporting.statistics import (
    clustered_interval,
    paired_interval,
    pass_power,
    sign_test,
    t_quantile,
)
from pytest_xcb.reporting.wording import percent
from tests.support.records import BASELINE, CATCHES_ALL, CODEX, MISSES_ONE, Story, run_of

# Each world draws one contract's chance of qualifying, and has a known mean.
WORLDS = {
    "a few contracts always fail": (lambda rng: 0 if rng.random() < 0.1 else 0.95, 0.855),
    "all or nothing": (lambda rng: rng.random() < 0.5, 0.5),
    "spread out": (lambda rng: rng.betavariate(0.5, 0.5), 0.5),
    "mostly hopeless": (lambda rng: rng.betavariate(0.3, 2.7), 0.1),
}


def ratio_of(rng, chance, repeats):
    return sum(rng.random() < chance for _ in range(repeats)) / repeats


@pytest.mark.parametrize(
    ("freedom", "tabled"), [(4, 2.776), (5, 2.571), (11, 2.201), (30, 2.042), (120, 1.980)]
)
def test_t_quantiles_match_the_tables(freedom, tabled):
    assert t_quantile(freedom) == pytest.approx(tabled, abs=0.0015)


@pytest.mark.parametrize(
    ("ratio", "contracts", "known"),
    [(0.5, 10, (0.2366, 0.7634)), (0, 20, (0, 0.1611)), (81 / 263, 263, (0.2553, 0.3662))],
)
def test_contracts_of_one_size_give_wilsons_interval_whatever_that_size(ratio, contracts, known):
    assert (
        clustered_interval(ratio, [3] * contracts) == clustered_interval(ratio, [3000] * contracts) == known
    )


def test_one_large_contract_among_small_ones_widens_the_interval():
    assert clustered_interval(0.5, [1000, *[1] * 9])[0] < 0.06


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(("contracts", "repeats"), [(5, 10), (12, 1), (12, 10), (50, 1)])
def test_the_interval_covers_the_truth_when_faults_cluster(world, contracts, repeats):
    rng, (draw, truth), covered = random.Random(1), WORLDS[world], 0
    for _ in range(400):
        sizes = [rng.randint(3, 9) * repeats for _ in range(contracts)]
        ratio = sum(size * ratio_of(rng, draw(rng), repeats) for size in sizes) / sum(sizes)
        low, high = clustered_interval(ratio, sizes)
        covered += low <= truth <= high
    assert covered / 400 >= 0.925  # 95%, less two standard errors of this simulation


def test_pass_power_is_the_share_of_subsets_that_all_qualify():
    for qualified, attempts, k in ((3, 5, 2), (5, 5, 5), (2, 5, 3), (40, 100, 10)):
        assert pass_power(qualified, attempts, k) == pytest.approx(comb(qualified, k) / comb(attempts, k))


def test_the_sign_test_is_exact():
    assert [sign_test(*counts) for counts in ((0, 0), (5, 0), (0, 6), (8, 2), (4, 4))] == [
        1,
        1 / 16,
        1 / 32,
        112 / 1024,
        1,
    ]
    assert 0 < sign_test(1100, 900) < 1e-4


def test_contracts_that_all_agree_do_not_give_an_interval_of_no_width():
    low, high = paired_interval([0.0] * 8)
    assert low == -high < -0.2


@pytest.mark.parametrize("contracts", [6, 12, 40])
def test_equal_groups_are_rarely_given_a_winner_and_unequal_ones_are_covered(contracts):
    rng, winners, covered = random.Random(2), 0, 0
    for _ in range(300):
        chances = [rng.betavariate(0.7, 0.7) for _ in range(contracts)]
        equal = [Pair("c", ratio_of(rng, chance, 3), ratio_of(rng, chance, 3)) for chance in chances]
        winners += compare("a", "b", equal).conclusion == "first_better"
        low, high = paired_interval(
            [ratio_of(rng, chance, 3) - ratio_of(rng, chance / 2, 3) for chance in chances]
        )
        covered += low <= 0.25 <= high
    assert winners / 300 <= 0.025
    assert covered / 300 >= 0.925


def comparisons(contracts, baseline=MISSES_ONE, **more):
    stories = [Story(f"c{n}", CODEX) for n in range(contracts)]
    stories += [Story(f"c{n}", BASELINE, baseline, **more) for n in range(contracts)]
    return build_report(run_of(*stories)).comparisons


def test_a_comparison_names_a_winner_only_with_enough_contracts():
    assert [comparisons(n)[0].conclusion for n in (1, 5, 6)] == [
        "too_few_to_tell",
        "too_few_to_tell",
        "first_better",
    ]
    (found,) = comparisons(6)
    assert (found.first, found.second) == ("codex [custom-endpoint]", "baseline")
    assert (found.difference, found.wins, found.losses) == (1, 6, 0)


def test_groups_are_alike_only_once_the_interval_is_narrow():
    assert [comparisons(n, CATCHES_ALL)[0].conclusion for n in (6, 30)] == ["too_few_to_tell", "alike"]


def test_groups_are_compared_on_the_same_locks_only():
    assert comparisons(6, digest="another") == ()


def test_each_figure_has_its_own_attempts_and_each_failure_its_cause():
    def rejected(cause):
        return Story(arm=CODEX, rejected=("architect", Code("X", "", "", cause).about()))

    stories = [
        Story(arm=CODEX),
        Story(arm=CODEX),
        Story(arm=CODEX, catches=MISSES_ONE),
        Story(arm=CODEX, approved=False),
    ]
    stories += [
        Story(arm=CODEX, wrong=("t.py::w",)),
        rejected("host"),
        rejected("format"),
        rejected("deadline"),
    ]
    found = build_report(run_of(*stories)).summary[0].statistics
    shares = (found.detection, found.without_host_errors, found.caught_by_sound_tests)
    assert [(share.count, share.total, share.interval) for share in shares] == [
        (6, 24, None),
        (6, 21, None),
        (14, 24, None),
    ]
    assert found.failures == dict.fromkeys(
        ("deadline", "format", "host", "miss", "reviewer", "wrong_test"), 1
    )
    assert [(p.k, p.value) for p in found.pass_k[:3]] == [(1, 0.25), (2, round(1 / 28, 4)), (3, 0)]


def test_a_percentage_is_never_rounded_to_all_or_nothing():
    assert [percent(ratio) for ratio in (0, 0.0001, 0.5, 0.9999, 1)] == ["0%", "0.1%", "50%", "99.9%", "100%"]
