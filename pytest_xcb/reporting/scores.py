"""A scan's ratio for each package, and how far a sample's can be from the whole."""

import math
import posixpath
from collections.abc import Sequence

from pytest_xcb.diagnostics.judging import TEST_FAILS_ON_CORRECT, TEST_UNSTABLE
from pytest_xcb.reporting.groups import split_by
from pytest_xcb.reporting.model import MutantEntry, PackageScore
from pytest_xcb.reporting.statistics import wilson_interval

FAILING_CODES = (TEST_FAILS_ON_CORRECT.name, TEST_UNSTABLE.name)
"""Those of a test that has failed on the unchanged source."""


def package_scores(mutants: Sequence[MutantEntry]) -> tuple[PackageScore, ...]:
    folders = split_by(mutants, lambda mutant: posixpath.dirname(mutant.path) or ".")
    return tuple(PackageScore(folder, *caught_and_counted(folders[folder])) for folder in sorted(folders))


def caught_and_counted(mutants: Sequence[MutantEntry]) -> tuple[int, int]:
    return sum(m.outcome == "caught" for m in mutants), sum(m.in_ratio for m in mutants)


def sample_interval(mutants: Sequence[MutantEntry], unjudged: int, cancelled: int) -> tuple[float, float]:
    """A 95% interval for the ratio of all the mutants, of which `unjudged` have no result.

    Cached results are mostly kills and no random draw, so they say nothing of the unjudged. Trials that the
    deadline `cancelled` are mostly survivors, so they count against the lower end.
    """
    caught, counted = caught_and_counted(mutants)
    drawn_caught, drawn = caught_and_counted([mutant for mutant in mutants if not mutant.cached])
    low = wilson_interval(drawn_caught, drawn + cancelled)[0]
    high = wilson_interval(drawn_caught + cancelled, drawn + cancelled)[1]
    # Wilson's bounds are for all that could be drawn, of which the results in hand are certain.
    pool, known = drawn + unjudged, caught - drawn_caught
    least = known + max(low * pool, drawn_caught)
    most = known + min(high * pool, drawn_caught + unjudged)
    return outward(least / (counted + unjudged), most / (counted + unjudged))


def outward(low: float, high: float) -> tuple[float, float]:
    """Rounded so that no gate passes by rounding."""
    return math.floor(low * 10_000) / 10_000, min(math.ceil(high * 10_000) / 10_000, 1.0)
