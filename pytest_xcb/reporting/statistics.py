"""Estimates whose unit is the contract, because the faults of one contract stand or fall together."""

from collections.abc import Sequence
from math import comb, fsum, prod, sqrt

MIN_CONTRACTS = 5
"""With fewer, no interval is given."""

_Z = 1.959963984540054
_DIGITS = 4


def t_quantile(freedom: int) -> float:
    """Student's t at 97.5%, by its Cornish-Fisher series: within 0.001 from four degrees of freedom."""
    z = _Z
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def clustered_interval(ratio: float, sizes: Sequence[int]) -> tuple[float, float] | None:
    """A 95% Wilson interval in which each contract is one observation, weighted by its opportunities.

    That is the most that a contract's ratio can vary. Measuring the spread between contracts instead gives
    intervals that are far too narrow whenever the few contracts that always fail happen to be absent.
    """
    if len(sizes) < MIN_CONTRACTS:
        return None
    low, high = _wilson(ratio, _Z**2 * sum(size**2 for size in sizes) / sum(sizes) ** 2)
    return round(low, _DIGITS), round(high, _DIGITS)


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    """A 95% interval for independent draws, such as a random sample of mutants."""
    return _wilson(count / total, _Z**2 / total) if total else (0.0, 1.0)


def _wilson(ratio: float, spread: float) -> tuple[float, float]:
    centre = (ratio + spread / 2) / (1 + spread)
    half = sqrt(spread * (ratio * (1 - ratio) + spread / 4)) / (1 + spread)
    return max(0.0, centre - half), min(1.0, centre + half)


def pass_power(qualified: int, attempts: int, k: int) -> float:
    """The unbiased estimate of the chance that `k` attempts all qualify: C(qualified, k) / C(attempts, k)."""
    return prod(max(0, qualified - drawn) / (attempts - drawn) for drawn in range(k))


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value, ties left out."""
    decided = wins + losses
    tail: float = sum(comb(decided, count) for count in range(min(wins, losses) + 1)) / (1 << decided)
    return min(1.0, 2 * tail)


def paired_interval(differences: Sequence[float]) -> tuple[float, float] | None:
    """A 95% t interval for the mean of differences between -1 and 1.

    Half an observation is added for each way a pair can fall (+1, -1 and two ties), as Agresti and Min
    do for paired proportions, so that contracts which all agree do not give an interval of no width.
    """
    if len(differences) < MIN_CONTRACTS:
        return None
    size = len(differences) + 2
    mean = fsum(differences) / size
    variance = (fsum(difference**2 for difference in differences) + 1) / size - mean**2
    half = t_quantile(len(differences) - 1) * sqrt(variance / size)
    return round(max(-1.0, mean - half), _DIGITS), round(min(1.0, mean + half), _DIGITS)
