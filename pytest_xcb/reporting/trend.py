"""Each ratio over the commits at which it was measured."""

from collections.abc import Iterator, Sequence

from pytest_xcb.reporting.groups import group_attempts, split_by
from pytest_xcb.reporting.model import AttemptEntry, RunEntry, ScanEntry, TrendPoint
from pytest_xcb.reporting.wording import fraction


def commits_of(runs: Sequence[RunEntry]) -> dict[str, str]:
    """Each with its date, oldest first."""
    ordered = sorted(runs, key=lambda run: (run.committed_at or "", run.started_at, run.id))
    return {run.commit: run.committed_at or run.started_at for run in ordered if run.commit}


def newest_scans(runs: Sequence[RunEntry], scans: Sequence[ScanEntry]) -> list[ScanEntry]:
    """Without those of earlier commits."""
    commit_of = {run.id: run.commit for run in runs}
    earlier = list(commits_of([run for run in runs if any(scan.run == run.id for scan in scans)]))[:-1]
    return [scan for scan in scans if commit_of.get(scan.run) not in earlier]


def trend_of(
    runs: Sequence[RunEntry], attempts: Sequence[AttemptEntry], scans: Sequence[ScanEntry]
) -> tuple[TrendPoint, ...]:
    """Only of what was measured whole at two commits or more. The last scan of a commit stands for it."""
    dates = commits_of(runs)
    figures = {(series, commit): rest for series, commit, *rest in _figures(runs, attempts, scans)}
    points = [
        TrendPoint(series, commit, date, *figures[series, commit])
        for series in sorted({series for series, _ in figures})
        for commit, date in dates.items()
        if (series, commit) in figures and figures[series, commit][1]
    ]
    lines = split_by(points, lambda point: point.series).values()
    return tuple(point for line in lines if len(line) > 1 for point in line)


def _figures(
    runs: Sequence[RunEntry], attempts: Sequence[AttemptEntry], scans: Sequence[ScanEntry]
) -> Iterator[tuple[str, str | None, int, int]]:
    by_id = {run.id: run for run in runs}
    for scan in scans:
        is_whole = len(scan.shards) == scan.shard_count and not (scan.ref or scan.diagnostic)
        asked = by_id[scan.run].settings.get("scan") if scan.run in by_id else None
        if is_whole and isinstance(asked, dict) and not asked.get("mutant"):
            series = f"Mutants of {', '.join(map(str, asked.get('mutate') or ['.']))}"
            series += " (samples)" * scan.sampled
            yield series, by_id[scan.run].commit, scan.outcomes.caught, scan.judged - scan.outside_ratio
    for label, members in group_attempts(attempts):
        for commit, made in split_by(members, lambda attempt: attempt.commit).items():
            earned = sum(attempt.qualified_detections for attempt in made)
            yield label, commit, earned, sum(attempt.fault_opportunities for attempt in made)


def trend_rows(points: Sequence[TrendPoint]) -> Iterator[tuple[str, str, str, str]]:
    """For one series: the commit, its day, the ratio and its change in points."""
    for before, point in zip([None, *points], points, strict=False):
        change = f"{100 * (point.ratio - before.ratio):+.1f}" if before else ""
        yield point.commit[:10], point.committed_at[:10], fraction(point.count, point.total), change
