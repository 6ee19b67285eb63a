"""Divides the faults into those that an author is shown and those on which it is scored."""

import hashlib
from collections.abc import Sequence

from pytest_xcb.verdict.scan import MutantJudged
from pytest_xcb.verdict.writing import FaultGroup

SEED = 0
"""Fixed, so that every run on the same source and suite seals the same faults."""


def split(
    survivors: Sequence[MutantJudged], invented: Sequence[MutantJudged] = (), seed: int = SEED
) -> dict[str, FaultGroup]:
    """Faults that share a line stay together, since a test for one is a test for the others.

    An invented fault is always sealed, and so is all that shares a line with it.
    """
    always_sealed = {fault.id for fault in invented}

    def turn(cluster: list[MutantJudged]) -> tuple[object, ...]:
        drawn = hashlib.sha256(f"{seed}\0{min(fault.id for fault in cluster)}".encode()).digest()
        return always_sealed.isdisjoint(fault.id for fault in cluster), -len(cluster), drawn

    groups: dict[str, FaultGroup] = {}
    sizes: dict[FaultGroup, int] = {"sealed": 0, "shown": 0}
    for cluster in sorted(_sharing_lines([*survivors, *invented]), key=turn):
        ids = [fault.id for fault in cluster]
        side = min(sizes, key=sizes.__getitem__) if always_sealed.isdisjoint(ids) else "sealed"
        groups |= dict.fromkeys(ids, side)
        sizes[side] += len(set(ids) - always_sealed)
    return groups


def _sharing_lines(faults: Sequence[MutantJudged]) -> list[list[MutantJudged]]:
    clusters: list[list[MutantJudged]] = []
    end = ("", 0)
    for fault in sorted(faults, key=lambda fault: (fault.path, fault.line)):
        if (fault.path, fault.line) > end:
            clusters.append([])
        clusters[-1].append(fault)
        end = max(end, (fault.path, fault.end_line))
    return clusters
