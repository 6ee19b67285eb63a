"""Keeps the sound tests of an answer, and drops the others one by one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import judging as codes
from pytest_xcb.diagnostics.writing import WRITE_DISTURBS_OTHERS
from pytest_xcb.source.pruning import prune
from pytest_xcb.verdict.results import Failure, Run, function_of
from pytest_xcb.verdict.scan import MutantJudged
from pytest_xcb.verdict.writing import DroppedTest, Judgement, Kept
from pytest_xcb.writing.files import repeats, without_purpose

Judge = Callable[[Mapping[str, str], Sequence[MutantJudged]], Judgement]

_TRIALS = 8
"""A test that ends its process hides all those after it, so each such test takes a trial."""
_ENDINGS = {
    "collection_failed": codes.CANDIDATE_NOT_COLLECTED,
    "tampered": codes.TEST_TAMPERED,
    "wrong_import": codes.SOURCE_NOT_IMPORTED,
}


def keep_sound(judge: Judge, earlier: Kept, new: Mapping[str, str], shown: Sequence[MutantJudged]) -> Kept:
    """`earlier` with the sound tests of `new`. What is returned is exactly what met the `shown` faults."""
    dropped: list[DroppedTest] = []
    vetted = False  # The faults' runs are most of the cost, so they wait until the tests are likely to hold.
    for _ in range(_TRIALS):
        if not new:
            break
        files = {**earlier.files, **new}
        judgement = judge(files, shown if vetted else ())
        soundness, broken = judgement.soundness, _run_enders(judgement.runs)
        unsound = broken or _unsound(judgement)
        if unsound and not any(_file_of(test.test) in new for test in unsound):
            dropped += (DroppedTest(name, WRITE_DISTURBS_OTHERS.name) for name in new)
            break
        dropped += (test for test in unsound if _file_of(test.test) in new)
        unwanted = {test.test for test in unsound}
        if not (broken or vetted):
            unwanted |= {*soundness.ignored, *_repeated(soundness.collected, new, earlier.files)}
        if not broken:
            unwanted |= set(without_purpose(new, set(soundness.sound) - unwanted))
        if not unwanted and (vetted or not shown):
            return Kept(files, soundness.sound, tuple(dropped), judgement)
        new, vetted = _pruned(new, soundness.collected, unwanted), vetted or not broken
    else:
        dropped += (DroppedTest(name, codes.TEST_UNSTABLE.name) for name in new)
    return Kept(earlier.files, earlier.tests, tuple(dropped))


def after_scoring(kept: Kept, judgement: Judgement) -> Kept:
    """Without any test that only now proved flaky. The runs with a sealed fault have no say in that."""
    unsound = _run_enders([run for run in judgement.runs if run.clean]) or _unsound(judgement)
    unwanted = {test.test for test in unsound}
    files = _pruned(kept.files, judgement.soundness.collected, unwanted)
    tests = tuple(test for test in kept.tests if test not in unwanted and _file_of(test) in files)
    return Kept(files, tests, tuple(unsound), judgement)


def _run_enders(runs: Sequence[Run]) -> list[DroppedTest]:
    """The tests that never got to run are not to blame."""
    found: dict[str, DroppedTest] = {}
    for run in runs:
        result = run.result
        if result.ending == "tampered" or (run.clean and result.ending != "complete"):
            failure = Failure("exception", result.error) if run.purpose == "correct" else None
            code = _ENDINGS.get(result.ending, codes.TEST_ENDED_RUN)
            found.setdefault(result.culprit, DroppedTest(result.culprit, code.name, failure))
    return list(found.values())


def _unsound(judgement: Judgement) -> list[DroppedTest]:
    failures = {
        test: case.failure
        for run in judgement.runs
        if run.purpose == "correct"
        for test, case in run.result.tests.items()
        if case.failure
    }
    return [DroppedTest(test, code, failures.get(test)) for test, code in judgement.soundness.unsound.items()]


def _repeated(collected: Sequence[str], new: Mapping[str, str], kept: Mapping[str, str]) -> list[str]:
    known = repeats(new, kept)
    return [test for test in collected if "::".join(function_of(test).split("::")[:2]) in known]


def _pruned(files: Mapping[str, str], collected: Sequence[str], unwanted: Collection[str]) -> dict[str, str]:
    """A test that the first run did not collect cannot be named to the editor, so its file goes whole."""
    unwanted = {*unwanted, *(_file_of(test) for test in unwanted if test not in collected)}
    with suppress(XcbError):
        return prune(files, collected, unwanted)
    return prune(files, collected, set(map(_file_of, unwanted)))  # The editor cannot parse one of them.


def _file_of(test: str) -> str:
    return test.partition("::")[0]
