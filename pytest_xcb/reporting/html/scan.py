"""A scan on the page."""

from collections.abc import Iterator, Sequence

from pytest_xcb.reporting import wording
from pytest_xcb.reporting.html import parts
from pytest_xcb.reporting.html.matrix import matrix
from pytest_xcb.reporting.html.tags import Content, Html, tag
from pytest_xcb.reporting.model import MutantEntry, ScanEntry
from pytest_xcb.reporting.wording import Tone, count

_MUTANTS_OPENED = 5


def scan_card(scan: ScanEntry) -> Html:
    title, tone = _headline(scan)
    about = [f"{count(scan.sound_tests, 'test')} took part"] if scan.judged else []
    about += [wording.duration(scan.seconds)] if scan.seconds is not None else []
    about += [f"sandbox {scan.sandbox.backend}"] if scan.sandbox else []
    return tag(
        f"section.card.{tone}",
        tag("p.label", wording.scan_title(scan)),
        tag("h2", title),
        tag("p", scan.note) if scan.note else None,
        tag("dl.figures", _changes(scan)) if scan.judged and scan.mode == "since" else None,
        tag("dl.figures", _figures(scan)) if scan.judged else None,
        tag("p.notice.warn", wording.sample_notice(scan)) if scan.sampled else None,
        map(parts.diagnostic, filter(None, (*scan.findings, scan.diagnostic))),
        tag("p.quiet", " · ".join(about)),
    )


def _headline(scan: ScanEntry) -> tuple[str, Tone]:
    if scan.diagnostic:
        return "The scan stopped early", "bad"
    if scan.findings:
        return count(len(scan.findings), "finding"), "bad"
    if not scan.judged:
        return "Nothing to measure", "plain"
    if missed := scan.outcomes.missed:
        return f"{count(missed, 'mutant')} {'' if scan.confirmed == missed else 'likely '}survived", "warn"
    all_caught = 0 < scan.outcomes.caught == scan.judged - scan.outside_ratio
    return ("Every mutant was caught", "good") if all_caught else ("Undecided", "warn")


def _figures(scan: ScanEntry) -> Iterator[Html]:
    found, counted = scan.outcomes, scan.judged - scan.outside_ratio
    rest = counted - found.caught - found.missed
    note = (
        parts.bar([(found.caught, "good"), (found.missed, "bad"), (rest, "warn")]),
        f"{wording.percent(found.caught / (counted or 1))}; {wording.OBSERVATIONS}",
    )
    yield parts.figure("Mutants caught", f"{found.caught:,} / {counted:,}", note)
    yield parts.figure("Survived", scan.confirmed)
    if likely := found.missed - scan.confirmed:
        yield parts.figure("Likely survived", likely, "not yet run alone against the whole suite")
    yield parts.figure("Unstable", found.unstable)
    yield parts.figure("Inconclusive", found.inconclusive - scan.outside_ratio)
    if scan.outside_ratio:
        yield parts.figure("Apart", scan.outside_ratio, wording.OUTSIDE_RATIO)


def _changes(scan: ScanEntry) -> Iterator[Html]:
    yield parts.figure("Newly caught", scan.newly_caught, wording.NEW_IN_SCAN)
    yield parts.figure("No longer caught", scan.no_longer_caught, f"caught at {scan.ref}, and not now")


def scan_details(scan: ScanEntry, mutants: Sequence[MutantEntry]) -> Iterator[Content]:
    if scan.new_tests:
        body = (
            (tag("code", t.id), parts.pill(*wording.NEW_TEST_FINDINGS[t.finding]), t.caught, t.newly_caught)
            for t in wording.new_tests_by_concern(scan)
        )
        yield (
            tag("h3", "New and edited tests"),
            parts.table(("Test", "Finding", "Caught", "Newly caught"), body),
        )
    if scan.unsound_tests:
        unsound = ((tag("code", test), code) for test, code in scan.unsound_tests.items())
        yield tag("h3", "Tests left out as unsound"), parts.table(("Test", "Why"), unsound)
    if mutants:
        attention = wording.needing_attention(mutants)
        rest = [
            mutant for mutant in mutants if mutant.outcome in ("caught", "not_run") or not mutant.in_ratio
        ]
        items = [_mutant(mutant, index < _MUTANTS_OPENED) for index, mutant in enumerate(attention)]
        items += [
            _mutant(mutant, False) for mutant in sorted(rest, key=lambda mutant: not mutant.newly_caught)
        ]
        caveat = tag(
            "p.quiet", "A scan stops at the first catch, so other tests may catch these mutants too."
        )
        yield (
            tag("h3", "Mutants"),
            parts.fold("Which test caught which mutant", caveat, matrix(mutants, "mutant")),
        )
        yield parts.rows(items, "mutant")


def _mutant(mutant: MutantEntry, is_open: bool) -> Html:
    body = [parts.diff(mutant.patch)]
    if mutant.caught_by:
        how = (
            f"Caught through {wording.FAILURE_KINDS[mutant.failure_kind]}"
            if mutant.failure_kind
            else "Caught"
        )
        body.append(tag("div.case", tag("p", f"{how} by"), parts.names(mutant.caught_by)))
    if mutant.reproduce:
        body.append(tag("pre.command", mutant.reproduce))
    note = " · ".join(filter(None, [mutant.operator, mutant.reason]))
    return parts.row(
        wording.mutant_status(mutant), f"{mutant.path}:{mutant.line}", note, body, is_open=is_open
    )
