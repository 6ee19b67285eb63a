"""What the terminal, Markdown and HTML say of written tests. All return plain, unescaped text."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import combinations

from pytest_xcb.reporting import scan_wording
from pytest_xcb.reporting.groups import arm_label
from pytest_xcb.reporting.model import Gain, MutantEntry, Report, ScanEntry, SuspectedBug, WritingEntry
from pytest_xcb.reporting.statistics import sign_test
from pytest_xcb.reporting.trend import newest_scans
from pytest_xcb.reporting.wording import Tone, count, duration, some, tokens

SUSPECTED = "fail on today's code, and were not kept; the code or the test is wrong"
_SIGNIFICANT = 0.05


def title(entry: WritingEntry) -> str:
    return f"New tests for {some(entry.sources, 3)} by {arm_label(entry.arm)}"


def gain(found: Gain) -> str:
    return f"{found.before:,} of {found.total:,} before, {found.after:,} after"


def headline(entry: WritingEntry) -> tuple[str, Tone]:
    if not entry.scored:
        return "The sealed faults were not tried", "bad"
    if not (entry.faults or entry.diagnostic):
        return "No mutant survived, so there was nothing to write", "plain"
    found = entry.sealed if entry.sealed.total else entry.invented
    tone: Tone = "good" if found.after > found.before else "warn" if entry.tests else "bad"
    return f"sealed faults caught: {gain(entry.sealed)}", tone


def figures(entry: WritingEntry) -> Iterator[str]:
    """The figures that follow the headline."""
    if entry.scored and (entry.invented.total or entry.refused_faults):
        yield f"invented faults caught: {gain(entry.invented)} (sealed too, and counted apart)"
    if entry.faults and (entry.scored or entry.files):
        yield f"shown faults caught: {gain(entry.shown)} (the author saw these)"
    yield from (f"invented fault {fault.id} was not kept: {fault.reason}" for fault in entry.refused_faults)
    if late := sum(fault.reason == "timed out" for fault in entry.faults):
        yield f"{count(late, 'fault')} made a test time out, which is not counted as a catch"
    if entry.files:
        yield f"{count(entry.tests, 'test')} kept, for {some(entry.files)}"
    if entry.dropped_tests:
        reasons = Counter(entry.dropped_tests.values())
        yield f"dropped as unsound: {', '.join(f'{number} {code}' for code, number in reasons.items())}"


def effort(entry: WritingEntry) -> str:
    parts = [count(entry.rounds, "round"), count(entry.role_invocations, "role invocation")]
    parts += [duration(entry.seconds)] if entry.seconds is not None else []
    reported = sum((Counter(role.reported_tokens) for role in entry.roles), Counter[str]())
    return ", ".join(parts) + (f"; tokens, as reported by the CLI: {tokens(reported)}" if reported else "")


def evidence_of(bug: SuspectedBug) -> list[str]:
    sides = [f"left: {bug.actual}", f"right: {bug.expected}"] if bug.actual is not None else []
    return list(filter(None, [bug.assertion, *(sides or [bug.message.partition("\n")[0]])]))


def plain_scans(report: Report) -> list[ScanEntry]:
    """The newest commit's that no writing followed. New tests settle most of the others' findings."""
    written = {entry.run for entry in report.writing}
    return newest_scans(report.runs, [scan for scan in report.scans if scan.run not in written])


def background(report: Report) -> Iterator[str]:
    """What the scans before the writing found."""
    written, sentences = {entry.run for entry in report.writing}, []
    for scan in (scan for scan in report.scans if scan.run in written):
        sentences += [_division([mutant for mutant in report.mutants if mutant.run == scan.run]), scan.note]
        if scan.unsound_tests:
            sentences.append(f"Left out as unsound: {some(scan_wording.unsound_with_codes(scan), 2)}.")
        if scan.sampled:
            sentences.append(scan_wording.sample_notice(scan))
        if likely := scan.sound_tests and scan.outcomes.missed - scan.confirmed:
            sentences.append(f"{count(likely, 'survivor')} never met the whole suite, which may catch some.")
    return iter(dict.fromkeys(filter(None, sentences)))


def _division(mutants: Sequence[MutantEntry]) -> str:
    scanned = [mutant for mutant in mutants if not mutant.invented]
    groups = Counter(mutant.group for mutant in scanned)
    caught = sum(mutant.outcome == "caught" for mutant in scanned)
    text = f"The project's own tests catch {caught:,} of {count(len(scanned), 'mutant')}."
    text += f" Of the rest, {groups['sealed']:,} were sealed and {groups['shown']:,} shown"
    others = groups[None] - caught
    return text + (f"; {others:,} were undecided or accepted, and took no part." if others else ".")


def comparisons(report: Report) -> Iterator[str]:
    """Each two arms that met the same sealed faults, in one run or in two."""
    for pair in combinations((entry for entry in report.writing if entry.scored), 2):
        if pair[0].sealed_digest != pair[1].sealed_digest:
            continue
        sealed = [m for m in report.mutants if m.run == pair[0].run and m.group == "sealed"]
        for noun, invented in (("sealed fault", False), ("invented fault", True)):
            if faults := {m.id for m in sealed if m.invented == invented and not m.caught_by}:
                yield _comparison(pair, faults, noun)


def _comparison(pair: Sequence[WritingEntry], faults: Set[str], noun: str) -> str:
    caught = {entry.id: {f.id for f in entry.faults if f.id in faults and f.caught_by} for entry in pair}
    first, second = sorted(pair, key=lambda entry: -len(caught[entry.id]))
    wins, losses = len(caught[first.id] - caught[second.id]), len(caught[second.id] - caught[first.id])
    names = [arm_label(e.arm) + f" (run {e.run})" * (first.arm == second.arm) for e in (first, second)]
    chance = sign_test(wins, losses)
    doubt = "" if chance < _SIGNIFICANT else ", too few to tell"
    return (
        f"{names[0]} against {names[1]}, on the same {count(len(faults), noun)}: "
        f"{len(caught[first.id])} to {len(caught[second.id])}. Only the first caught {wins}, "
        f"and only the second {losses} (sign test p = {chance:.2g}{doubt})."
    )
