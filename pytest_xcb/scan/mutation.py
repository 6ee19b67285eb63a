"""`--xcb-mutate`: the project's own suite against mutants of the named sources."""

from collections.abc import Sequence
from pathlib import Path

from pytest_xcb.contracts.mutants import Mutant, generate
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.scan.hunt import Hunt
from pytest_xcb.scan.pipeline import Scan, as_fact
from pytest_xcb.scan.revision import Revision
from pytest_xcb.scan.subject import Subject
from pytest_xcb.scan.survey import survey
from pytest_xcb.verdict.scan import MutantJudged


def scan_sources(scan: Scan, subject: Subject, places: Sequence[Path], only: Sequence[str]) -> None:
    """With `scan.ref`, only the lines changed since then; with no `places`, those of every source."""
    paths = subject.sources_at(places) if places else list(subject.sources)
    changed = Revision(subject, scan.ref).changed_lines(paths) if scan.ref else None
    texts = subject.texts(paths if changed is None else changed)
    mutants = [
        m
        for path, text in texts.items()
        for m in generate(path, text, lines=changed[path] if changed else None)
    ]
    if only:
        mutants = [mutant for mutant in mutants if mutant.id in only]
        if unknown := set(only) - {mutant.id for mutant in mutants}:
            raise codes.MUTANT_UNKNOWN.error(*sorted(unknown))
    if not mutants:
        scan.note = "No changed line has a mutant." if scan.ref else "These sources have nothing to mutate."
        return

    texts = {path: texts[path] for path in dict.fromkeys(mutant.edit.path for mutant in mutants)}
    surveyed = survey(scan.runner(), subject.suite(list(texts)), texts)
    hunter = scan.hunter(surveyed)

    def hunt(mutant: Mutant) -> Hunt[MutantJudged]:
        return as_fact(mutant, (yield from hunter.hunt(mutant)), texts, subject)

    scan.judge(surveyed, mutants, hunt, hunter)
