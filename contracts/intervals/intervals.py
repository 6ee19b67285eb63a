"""Sets of integers, written as half-open intervals."""

from collections.abc import Iterator

Interval = tuple[int, int]


def merge(intervals: list[Interval]) -> list[Interval]:
    """The normal form of `intervals`."""
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if start > end:
            raise ValueError("an interval ends before it starts")
        if start == end:
            continue
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def subtract(intervals: list[Interval], holes: list[Interval]) -> list[Interval]:
    """The normal form of what is in `intervals` and not in `holes`."""
    cuts = merge(holes)
    return [piece for start, end in merge(intervals) for piece in _pieces(start, end, cuts)]


def first_fit(busy: list[Interval], length: int, earliest: int = 0) -> Interval:
    """The first free interval of `length` that starts at `earliest` or later."""
    if length < 1:
        raise ValueError("length must be positive")
    candidate = earliest
    for start, end in merge(busy):
        if start - candidate >= length:
            break
        candidate = max(candidate, end)
    return candidate, candidate + length


def _pieces(start: int, end: int, cuts: list[Interval]) -> Iterator[Interval]:
    for low, high in cuts:
        if high <= start or low >= end:
            continue
        if low > start:
            yield start, low
        start = high
    if start < end:
        yield start, end
