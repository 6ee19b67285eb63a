"""Refuses shards that only look like the parts of one result."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from pytest_xcb.diagnostics.reports import SHARDS_DIFFER
from pytest_xcb.reporting.groups import split_by
from pytest_xcb.reporting.model import RunEntry, ScanEntry

_OF_EVERY_RUN = ("sandbox", "runner", "limits", "timeout_ms")
_OF_A_SCAN = ("mutate", "diff", "since", "mutant", "all_mutants", "confirm", "fail_under")


@dataclass(frozen=True)
class _Shards:
    """Some that were made alike."""

    kind: str | None
    run: str
    numbers: frozenset[int]
    count: int
    making: dict[str, object]


def exercise_shard(run: RunEntry) -> tuple[int, int] | None:
    """Its number, and how many there are."""
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", str(run.settings.get("shard")))
    return (int(found[1]), int(found[2])) if found and "scan" not in run.settings else None


def making_of(run: RunEntry, scan: ScanEntry | None = None) -> dict[str, object]:
    """What the shards of one result share, by the name that a user would give it."""
    asked = run.settings.get("scan")
    options = [run.settings.get(name) for name in _OF_EVERY_RUN]
    options += [asked.get(name) for name in _OF_A_SCAN] if isinstance(asked, dict) else []
    return {
        "the number of shards": scan.shard_count if scan else (exercise_shard(run) or (1, 1))[1],
        "the commit": run.commit,
        "pytest-xcb's options": repr(options),
        "the sources, the tests, the base or pytest's options": scan and scan.selection,
    }


def require_like_shards(runs: Mapping[str, RunEntry], joined: Sequence[ScanEntry]) -> None:
    """Raises if two incomplete results each have a shard that could be taken for the other's missing one."""
    incomplete = [s for s in (*_of_exercises(runs), *_of_scans(runs, joined)) if len(s.numbers) < s.count]
    for one, other in combinations(incomplete, 2):
        differing = [name for name, value in one.making.items() if other.making[name] != value]
        if one.kind == other.kind and one.numbers != other.numbers and differing:
            subjects = (f"{min(s.numbers)}/{s.count}: run {s.run}" for s in (one, other))
            raise SHARDS_DIFFER.error(*subjects, detail=f"They differ in {differing[0]}.")


def _of_exercises(runs: Mapping[str, RunEntry]) -> Iterator[_Shards]:
    shards = [(run, shard) for run in runs.values() if (shard := exercise_shard(run))]
    for alike in split_by(shards, lambda pair: tuple(making_of(pair[0]).values())).values():
        run, (_, count) = min(alike, key=lambda pair: pair[1])
        yield _Shards("exercise", run.id, frozenset(shard[0] for _, shard in alike), count, making_of(run))


def _of_scans(runs: Mapping[str, RunEntry], joined: Sequence[ScanEntry]) -> Iterator[_Shards]:
    for scan in joined:
        # One that stopped before it chose its mutants is unfinished, which is the better thing to say.
        if scan.shards and (scan.generated or not (scan.sampled or scan.diagnostic)):
            making = making_of(runs[scan.run], scan)
            yield _Shards(scan.mode, scan.run, frozenset(scan.shards), scan.shard_count, making)
