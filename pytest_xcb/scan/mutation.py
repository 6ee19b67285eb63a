"""`--xcb-mutate`: the project's own suite against mutants of the named sources."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.diagnostics.scans import SCAN_CHANGED
from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.scheduler import Trial
from pytest_xcb.mutants import Mutant, generate
from pytest_xcb.reporting.wording import some
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.scan.revision import Revision
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.scan import MutantJudged

_NOT_IMPORTABLE = (
    "Under your command without its xcb options, the tests cannot import the project. "
    "They ran with its folders on `sys.path`. Set pytest's `pythonpath`, or install the project."
)


def scan_sources(
    scan: ScanState, subject: Subject, places: Sequence[Path], only: Sequence[str], *, is_gate: bool = False
) -> None:
    """With `scan.ref`, only the lines changed since then; with no `places`, those of every source."""
    scan.begin(subject)
    paths = subject.sources_at(places) if places else list(subject.sources)
    changed = None
    if scan.ref:
        revision = Revision(subject, scan.ref)
        scan.notes += revision.cautions
        changed = revision.changed_lines(paths)
    texts = _readable(scan, subject, paths if changed is None else list(changed))
    mutants = [
        mutant
        for path, text in texts.items()
        for mutant in generate(path, text, lines=changed[path] if changed else None)
        if not only or mutant.id in only
    ]
    if unknown := set(only) - {mutant.id for mutant in mutants}:
        raise codes.MUTANT_UNKNOWN.error(*sorted(unknown))
    mutants = scan.share_of(mutants) if only else scan.without_arid(scan.share_of(mutants))
    if not mutants:
        nothing = "No changed line has a mutant." if scan.ref else "There is nothing to mutate."
        scan.notes.append("This shard has no mutant." if scan.shard[1] > 1 else nothing)
        return

    texts = {path: texts[path] for path in dict.fromkeys(mutant.edit.path for mutant in mutants)}
    clean = _baseline(scan, subject, texts, is_gate=is_gate)
    search = scan.search(clean)

    def trial(mutant: Mutant, confirm: bool) -> Trial[MutantJudged]:
        return scan.as_fact(mutant, (yield from search.search(mutant, confirm=confirm)), subject)

    scan.judge(clean, mutants, trial, search)


def _baseline(scan: ScanState, subject: Subject, texts: Mapping[str, str], *, is_gate: bool) -> CleanRuns:
    """Many run their tests as `python -m pytest` and type `pytest` here. Only a gate refuses that."""
    try:
        return scan.reuse.baseline(scan.runner(), subject.suite(list(texts)), texts)
    except XcbError as error:
        may_be_the_path = "ModuleNotFoundError" in error.shown or error.diagnostic.code == SCAN_CHANGED.name
        if is_gate or subject.invocation.started_as is None or not may_be_the_path:
            raise
        try:
            clean = scan.reuse.baseline(scan.runner(), subject.all_importable().suite(list(texts)), texts)
        except XcbError:
            raise error from None
    scan.notes.append(_NOT_IMPORTABLE)
    return clean


def _readable(scan: ScanState, subject: Subject, paths: Sequence[str]) -> dict[str, str]:
    """A template or a script for another Python is passed over, unless there is nothing else."""
    texts, errors = {}, {}
    for path in paths:
        try:
            texts[path] = subject.text(path)
        except XcbError as error:
            errors[path] = error
    if errors and not texts:
        raise next(iter(errors.values()))
    if errors:
        scan.notes.append(f"Passed over, because this Python cannot read them: {some(errors)}.")
    return texts
