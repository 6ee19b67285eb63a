"""Written tests on the page."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from pytest_xcb.reporting import writing_wording as words
from pytest_xcb.reporting.groups import arm_label, split_by
from pytest_xcb.reporting.html import parts
from pytest_xcb.reporting.html.listing import candidate_files
from pytest_xcb.reporting.html.tags import Content, Html, tag
from pytest_xcb.reporting.model import FaultEntry, Gain, MutantEntry, Report, SuspectedBug, WritingEntry
from pytest_xcb.reporting.wording import Tone, count

_BUGS_OPENED = 3
_TONES: dict[str, Tone] = {"caught": "good", "missed": "bad", "not_run": "plain"}


def writing_cards(report: Report) -> Iterator[Content]:
    yield map(_card, report.writing)
    yield (tag("p.notice.plain", sentence) for sentence in words.comparisons(report))
    yield (tag("p.quiet", sentence) for sentence in words.background(report))


def _card(entry: WritingEntry) -> Html:
    headline, tone = words.headline(entry)
    bugs = count(len(entry.suspected_bugs), "suspected bug")
    return tag(
        f"section.card.{tone}",
        tag("p.label", words.title(entry), tag("span.pill.plain", f"evidence: {entry.evidence}")),
        tag("h2", headline[0].upper() + headline[1:]),
        tag("dl.figures", _figures(entry)) if entry.faults else None,
        parts.diagnostic(entry.diagnostic) if entry.diagnostic else None,
        tag("p", f"{count(entry.tests, 'test')} kept, {bugs}.") if entry.rounds else None,
        tag("p.quiet", words.effort(entry)),
    )


def _figures(entry: WritingEntry) -> Iterator[Html]:
    if entry.scored:
        yield _gain("Sealed", entry.sealed, "the author never saw them")
    if entry.scored and entry.invented.total:
        yield _gain("Invented", entry.invented, "sealed too, and counted apart")
    yield _gain("Shown", entry.shown, "the author saw them")


def _gain(name: str, found: Gain, note: str) -> Html:
    bar = parts.bar([(found.after, "good"), (found.total - found.after, "plain")])
    return parts.figure(name, f"{found.after:,} / {found.total:,}", (bar, f"{found.before:,} before; {note}"))


def writing_details(report: Report, files: Mapping[str, Mapping[str, str]]) -> Iterator[Content]:
    """`files` has the tests of the arms whose receipts are at hand, by the arm's id."""
    for run, entries in split_by(report.writing, lambda entry: entry.run).items():
        for entry in entries:
            yield _tests(entry, files.get(entry.id, {}))
        mutants = [mutant for mutant in report.mutants if mutant.run == run and mutant.group]
        for title, members in (
            ("Sealed faults", [m for m in mutants if m.group == "sealed" and not m.invented]),
            ("Invented faults", [m for m in mutants if m.invented]),
            ("Shown faults", [m for m in mutants if m.group == "shown"]),
        ):
            yield (tag("h3", title), _faults(members, entries)) if members else None
        if refused := entries[0].refused_faults:
            rows = ((tag("code", fault.id), fault.path, parts.prose(fault.reason)) for fault in refused)
            yield tag("h3", "Invented faults that were not kept"), parts.table(("Id", "Source", "Why"), rows)


def _tests(entry: WritingEntry, files: Mapping[str, str]) -> Iterator[Content]:
    label = tag("span.note", arm_label(entry.arm))
    if entry.suspected_bugs:
        yield tag("h3", "Suspected bugs ", label), tag("p.quiet", f"These tests {words.SUSPECTED}.")
        yield parts.rows([_bug(bug, n < _BUGS_OPENED) for n, bug in enumerate(entry.suspected_bugs)], "bug")
    if entry.files or entry.dropped_tests:
        yield tag("h3", "New tests ", label)
        yield candidate_files(files) if files else parts.names(entry.files)
    if entry.files:
        yield tag(
            "pre.command", f"xcb publish RUN_DIR --to {shlex.quote(entry.tests_dir)} --attempt {entry.id}"
        )
    if entry.dropped_tests:
        rows = ((tag("code", test), code) for test, code in entry.dropped_tests.items())
        summary = f"{count(len(entry.dropped_tests), 'test')} dropped as unsound"
        yield parts.fold(summary, parts.table(("Test", "Why"), rows))


def _bug(bug: SuspectedBug, is_open: bool) -> Html:
    evidence = tag("pre.output", "\n".join(words.evidence_of(bug)))
    return parts.row(("fails", "warn"), bug.test, f"round {bug.round}", evidence, is_open=is_open)


def _faults(mutants: Sequence[MutantEntry], entries: Sequence[WritingEntry]) -> Html:
    """Those that no arm caught come first."""
    results = [{fault.id: fault for fault in entry.faults} for entry in entries]
    found = {
        m.id: [each.get(m.id, FaultEntry(m.id, "not_run", (), (), (), "")) for each in results]
        for m in mutants
    }
    ordered = sorted(mutants, key=lambda m: (bool(m.caught_by), sum(bool(f.caught_by) for f in found[m.id])))
    return parts.rows([_fault(mutant, found[mutant.id], entries) for mutant in ordered], "fault")


def _fault(mutant: MutantEntry, results: Sequence[FaultEntry], entries: Sequence[WritingEntry]) -> Html:
    outcomes = {result.outcome for result in results}
    outcome = next(iter(outcomes)) if len(outcomes) == 1 else "mixed"
    status = (
        ("caught before", _TONES["not_run"]) if mutant.caught_by else (outcome, _TONES.get(outcome, "warn"))
    )
    cases = (
        tag(
            "div.case",
            tag("p", f"{arm_label(entry.arm)}: {result.outcome}", f", {result.reason}" * bool(result.reason)),
            parts.names(result.caught_by or result.suspects),
        )
        for entry, result in zip(entries, results, strict=True)
    )
    note = mutant.id if mutant.invented else mutant.operator
    name = f"{mutant.path}:{mutant.line}"
    return parts.row((status[0].replace("_", " "), status[1]), name, note, parts.diff(mutant.patch), cases)
