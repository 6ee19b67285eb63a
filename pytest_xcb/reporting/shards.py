"""Makes one scan of a scan's shards."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from itertools import chain

from msgspec.structs import replace

from pytest_xcb.diagnostics.exercise import GATE_MISSED
from pytest_xcb.diagnostics.gate import GATE_UNDECIDED
from pytest_xcb.reporting.groups import split_by
from pytest_xcb.reporting.model import MutantEntry, Outcomes, RunEntry, ScanEntry
from pytest_xcb.reporting.scores import FAILING_CODES, caught_and_counted, outward, package_scores
from pytest_xcb.reporting.shard_checks import making_of
from pytest_xcb.verdict.scan import NewTest

_SUMMED = "generated judged no_longer_caught confirmed outside_ratio accepted arid cached"
_UNSOUND = ("failing", "unstable", "fails_controls")
_BEST_FIRST = (
    *_UNSOUND,
    *("adds_detections", "catches_faults", "redundant", "only_crashes", "asserts_nothing", "catches_nothing"),
)
"""An unsound test is so in every shard. Otherwise a test is as good as its best shard shows."""


def join_shards(
    runs: Mapping[str, RunEntry], scans: Sequence[ScanEntry], mutants: Mapping[str, Sequence[MutantEntry]]
) -> tuple[list[ScanEntry], list[MutantEntry]]:
    """`scans` are oldest first, and `mutants` by their run. A shard that was run again counts once."""

    def whole_of(scan: ScanEntry) -> object:
        return (scan.mode, *making_of(runs[scan.run], scan).values()) if scan.shard_count > 1 else scan.run

    joined, entries = [], []
    for group in split_by(scans, whole_of).values():
        parts: list[ScanEntry] = []
        for scan in reversed(sorted(group, key=lambda scan: len(scan.shards))):  # noqa: C413 - the newest first
            if not any(set(scan.shards) & set(part.shards) for part in parts):
                parts.append(scan)
        parts.sort(key=lambda scan: scan.shards)
        own = [replace(mutant, run=parts[0].run) for part in parts for mutant in mutants.get(part.run, ())]
        whole = parts[0]
        if len(parts) > 1:
            flaky = {test for p in parts for test, code in p.unsound_tests.items() if code in FAILING_CODES}
            void = [m for m in own if m.in_ratio and m.caught_by and flaky.issuperset(m.caught_by)]
            own = [_without_luck(mutant, flaky) for mutant in own]
            whole = _joined(parts, own, void, runs[parts[0].run].settings.get("fail_under"))
        joined.append(whole)
        entries += own
    return joined, entries


def _without_luck(mutant: MutantEntry, flaky: Collection[str]) -> MutantEntry:
    """A test that one shard has found flaky earns nothing in another."""
    killers = tuple(test for test in mutant.caught_by if test not in flaky)
    if killers or not mutant.caught_by:
        return replace(mutant, caught_by=killers)
    reason = f"{mutant.caught_by[0]} failed without a mutant in another shard"
    void = replace(mutant, outcome="unstable", caught_by=(), failure_kind=None, reason=reason)
    return replace(void, newly_caught=mutant.newly_caught and False)


def _joined(
    parts: Sequence[ScanEntry], mutants: Sequence[MutantEntry], void: Sequence[MutantEntry], ratio: object
) -> ScanEntry:
    """`void` are the kills that a shard counted, and that `mutants` no longer have."""
    # A shard's own ratio says nothing of the whole.
    findings = [found for part in parts for found in part.findings if found.code != GATE_MISSED.name]
    caught, counted = caught_and_counted(mutants)
    if parts[0].mode == "since" and isinstance(ratio, float) and caught < Fraction(str(ratio)) * counted:
        findings.append(GATE_MISSED.about(f"mutants: {caught}/{counted}", detail=f"The gate is {ratio}."))
    if parts[0].mode == "since" and (open_ids := [m.id for m in void if m.concern != "new_test"]):
        findings.append(
            GATE_UNDECIDED.about(*open_ids, detail="Only a flaky test caught them. Mend that test.")
        )
    by_test = split_by(chain.from_iterable(part.new_tests for part in parts), lambda test: test.id)
    measured = [part for part in parts if part.generated] or parts
    return replace(
        parts[0],
        **{name: sum(getattr(part, name) for part in parts) for name in _SUMMED.split()},
        sampled=any(part.sampled for part in parts),
        outcomes=Outcomes(**Counter[str](mutant.outcome for mutant in mutants)),
        newly_caught=sum(bool(mutant.newly_caught) for mutant in mutants),
        sound_tests=max(part.sound_tests for part in parts),
        unsound_tests={test: code for part in parts for test, code in part.unsound_tests.items()},
        new_tests=tuple(map(_new_test, by_test.values())),
        findings=tuple(dict.fromkeys(findings)),
        note=" ".join(dict.fromkeys(part.note for part in measured if part.note)),
        diagnostic=next((part.diagnostic for part in parts if part.diagnostic), None),
        seconds=max(part.seconds or 0.0 for part in parts),
        waivers=tuple(dict.fromkeys(waiver for part in parts for waiver in part.waivers)),
        shards=tuple(sorted(number for part in parts for number in part.shards)),
        interval=None if void else _interval(parts),
        packages=package_scores(mutants),
    )


def _new_test(views: Sequence[NewTest]) -> NewTest:
    finding = min((view.finding for view in views), key=_BEST_FIRST.index)
    earning = () if finding in _UNSOUND else views
    return NewTest(
        views[0].id,
        finding,
        sum(view.caught for view in earning),
        sum(view.newly_caught for view in earning),
        sum(view.by_assertion for view in earning),
    )


def _interval(parts: Sequence[ScanEntry]) -> tuple[float, float] | None:
    """Each shard's own, weighted by its size, since a faster machine draws a larger sample."""
    if {bool(part.interval) for part in parts if part.sampled} != {True}:
        return None
    sizes = [part.generated - part.outside_ratio for part in parts]
    low, high = (
        sum(
            p.interval[end] * size if p.interval else p.outcomes.caught
            for p, size in zip(parts, sizes, strict=True)
        )
        for end in (0, 1)
    )
    return outward(low / sum(sizes), high / sum(sizes))
