"""A scan on the page."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_xcb.reporting import scan_wording, wording
from pytest_xcb.reporting.findings import findings_of
from pytest_xcb.reporting.html import parts
from pytest_xcb.reporting.html.matrix import matrix
from pytest_xcb.reporting.html.sources import Sources
from pytest_xcb.reporting.html.tags import Content, Html, tag
from pytest_xcb.reporting.model import MutantEntry, ScanEntry
from pytest_xcb.reporting.wording import Tone, count

_TONES_IN_ORDER = ("bad", "warn", "good", "plain")


def scan_card(scan: ScanEntry, mutants: Sequence[MutantEntry]) -> Html:
    title, tone = _headline(scan, mutants)
    about = [f"{count(scan.sound_tests, 'test')} took part"] if scan.judged else []
    about += [wording.duration(scan.seconds)] if scan.seconds is not None else []
    about += [f"{scan.cached:,} reused"] if scan.cached else []
    about += [f"sandbox {scan.sandbox.backend}"] if scan.sandbox else []
    return tag(
        f"section.card.{tone}",
        tag("p.label", scan_wording.scan_title(scan)),
        tag("h2", title),
        tag("p", scan.note) if scan.note else None,
        Sources(mutants, {}).overview() if mutants else None,
        _figures(scan, mutants) if mutants else None,
        tag("p.notice.warn", scan_wording.sample_notice(scan)) if scan.sampled else None,
        tag("ul.notice.warn", (tag("li", scan_wording.waiver(w)) for w in scan.waivers))
        if scan.waivers
        else None,
        map(parts.diagnostic, filter(None, (*scan.findings, scan.diagnostic))),
        tag("p.quiet", parts.prose(scan_wording.arid_notice(scan))) if scan.arid else None,
        tag("p.quiet", " · ".join(about)),
    )


def _headline(scan: ScanEntry, mutants: Sequence[MutantEntry]) -> tuple[str, Tone]:
    if scan.diagnostic:
        return "The scan stopped early", "bad"
    if scan.findings:
        return "The change does not pass", "bad"
    if not scan.judged:
        return "Nothing to measure", "plain"
    if scan.mode == "since":
        return "The change passes", "good"
    if findings := findings_of(mutants):
        return count(len(findings), "finding"), "warn"
    all_caught = 0 < scan.outcomes.caught == scan.judged - scan.outside_ratio
    return ("Every mutant was caught", "good") if all_caught else ("Undecided", "warn")


def _figures(scan: ScanEntry, mutants: Sequence[MutantEntry]) -> Html:
    changes = f" Newly caught: {scan.newly_caught:,}. No longer caught: {scan.no_longer_caught:,}."
    figures = tag("b", f"Mutants: {scan_wording.scan_figures(mutants)}."), changes * (scan.mode == "since")
    likely = (
        parts.prose(f" {scan_wording.LIKELY}") if scan_wording.tally(mutants)["likely survived"] else None
    )
    return tag(
        "p.figures-line", figures, tag("span.quiet", f" These are {scan_wording.OBSERVATIONS}.", likely)
    )


def scan_details(
    scan: ScanEntry, mutants: Sequence[MutantEntry], texts: Mapping[str, str]
) -> Iterator[Content]:
    if packages := scan_wording.package_rows(scan):
        yield tag("h3", "Packages"), parts.table(("Package", "Caught"), packages)
    if listings := list(Sources(mutants, texts).listings()):
        yield tag("h3", "Findings in the source"), listings
    if scan.new_tests:
        body = (
            (
                tag("code", t.id),
                parts.pill(*scan_wording.NEW_TEST_FINDINGS[t.finding]),
                t.caught,
                t.by_assertion,
                t.newly_caught,
            )
            for t in scan_wording.new_tests_by_concern(scan)
        )
        head = ("Test", "Finding", "Caught", "By an assertion", "Newly caught")
        yield tag("h3", "New and edited tests"), parts.table(head, body)
    if scan.unsound_tests:
        unsound = ((tag("code", test), code) for test, code in scan.unsound_tests.items())
        yield tag("h3", "Tests left out as unsound"), parts.table(("Test", "Why"), unsound)
    if mutants:
        ordered = sorted(
            mutants,
            key=lambda m: (
                _TONES_IN_ORDER.index(scan_wording.mutant_status(m)[1]),
                not m.no_longer_caught,
                not m.newly_caught,
            ),
        )
        caveat = tag(
            "p.quiet", "A scan stops at the first catch, so other tests may catch these mutants too."
        )
        yield (
            tag("h3", "Every mutant"),
            parts.fold("Which test caught which mutant", caveat, matrix(mutants, "mutant")),
        )
        yield parts.rows(list(map(_mutant, ordered)), "mutant")


def _mutant(mutant: MutantEntry) -> Html:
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
    note = " · ".join(filter(None, [mutant.operator, mutant.reason, mutant.accepted]))
    return parts.row(scan_wording.mutant_status(mutant), f"{mutant.path}:{mutant.line}", note, body)
