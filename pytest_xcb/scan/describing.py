"""What a report says of one mutant."""

from pytest_xcb.engine.ranking import LikelyKillers
from pytest_xcb.engine.search_result import SearchResult
from pytest_xcb.mutants import Mutant
from pytest_xcb.scan.acceptances import Acceptances
from pytest_xcb.scan.patching import patch_of
from pytest_xcb.scan.reproducing import command_for
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.scan import MutantJudged

_TESTS_NAMED = 10


def describe(
    mutant: Mutant,
    finding: SearchResult,
    subject: Subject,
    text: str,
    ranking: LikelyKillers,
    acceptances: Acceptances | None,
    *,
    unconfined: bool,
) -> MutantJudged:
    """`text` is that of the mutant's file."""
    path, unrun = mutant.edit.path, ranking.unrun_function(mutant)
    return MutantJudged(
        id=mutant.id,
        path=path,
        line=mutant.line,
        column=mutant.column,
        end_line=mutant.end_line,
        end_column=mutant.end_column,
        operator=mutant.operator,
        replacement=mutant.edit.replacement,
        patch=patch_of(mutant, text, subject.files[path], subject.patched_as(path)),
        outcome=finding.outcome,
        sightings=finding.runs,
        caught_by=finding.caught_by,
        failure=next(iter(finding.failures.values()), None),
        reason=finding.reason,
        reproduce=command_for(mutant, subject, unconfined=unconfined),
        at_import=ranking.at_import(mutant),
        reached=ranking.is_reached(mutant),
        run_by=() if finding.caught_by else tuple(ranking.running(mutant)[:_TESTS_NAMED]),
        function=mutant.function,
        unrun_function=unrun,
        minor=mutant.minor,
        accepted=acceptances.reason_for(mutant, unrun) if acceptances and not finding.caught_by else "",
        cached=finding.cached,
    )
