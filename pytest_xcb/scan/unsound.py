"""What tests that fail, are flaky or miss a hidden file on the unchanged source mean for a scan's results."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from pytest_xcb.engine.hidden_files import in_words
from pytest_xcb.engine.kill_search import KillSearch
from pytest_xcb.mutants import Mutant
from pytest_xcb.runner.lookups import HiddenLookup
from pytest_xcb.verdict.rules import MutantRun
from pytest_xcb.verdict.scan import MutantJudged


def rests_on(result: MutantJudged, tests: Collection[str]) -> bool:
    return any(test in tests for run in result.sightings for test in run.failed)


def withheld(
    result: MutantJudged,
    mutant: Mutant,
    search: KillSearch,
    unsound: Mapping[str, str],
    hidden: Sequence[HiddenLookup],
) -> MutantJudged:
    """A test that was left out here runs under plain pytest, where it may catch what it could reach.

    One that looked for a hidden file may go on there to any code.
    """
    if result.outcome != "missed":
        return result
    unasked = (test for test in unsound if test not in search.passed_with.get(mutant.id, ()))
    if test := next((test for test in unasked if search.ranking.could_reach(test, mutant)), None):
        reason = f"{test} could reach it, and was left out ({unsound[test]})"
    elif hidden:
        test, reason = hidden[0].step, in_words(hidden[0])
    else:
        return result
    runs = result.sightings or (MutantRun("complete", 0),)
    return replace(
        result,
        outcome="inconclusive",
        sightings=tuple(replace(run, evaded=(test,), whole=False) for run in runs),
        reason=reason,
    )
