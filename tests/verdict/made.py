"""Constructed facts. A run is written as one letter for each test.

They are: passed, failed, skipped, xfailed, timed out early, and over the full limit.
"""

from pytest_xcb.verdict import facts
from pytest_xcb.verdict.results import CaseResult, Failure, Run, RunResult
from pytest_xcb.verdict.rules import RULES, judge_fault, judge_soundness

CASES = {
    "p": CaseResult("passed"),
    "f": CaseResult("failed", Failure("assertion")),
    "t": CaseResult("failed", Failure("cpu", early=True)),
    "l": CaseResult("failed", Failure("cpu")),
    "s": CaseResult("skipped"),
    "x": CaseResult("xfailed"),
}
CONTROLS = ("c1", "c2", "c3", "c4")
CLEAN = {
    "first": ("correct", 1, ""),
    "second": ("correct", 2, ""),
    "last": ("correct", 1, ""),
    "reordered": ("reordered", 2, ""),
    "c1": ("control", 2, "c1"),
    "c2": ("control", 1, "c2"),
    "c2_again": ("control", 2, "c2"),
    "c3": ("control", 1, "c3"),
    "c3_again": ("control", 2, "c3"),
    "c4": ("control", 1, "c4"),
}


def result(written):
    """The tests are a, b, c... `-` has no result, `_` was not collected, and a last word is the ending."""
    letters, _, ending = written.partition(" ")
    named = {name: letter for name, letter in zip("abcdef", letters, strict=False) if letter != "_"}
    tests = {name: CASES[letter] for name, letter in named.items() if letter != "-"}
    return RunResult(ending or "complete", tests, tuple(named), culprit="culprit" if ending else "")


def clean_runs(usual="pp", **unusual):
    assert unusual.keys() <= CLEAN.keys()
    return [
        Run(purpose, seed, result(unusual.get(name, usual)), variant)
        for name, (purpose, seed, variant) in CLEAN.items()
    ]


def fault_runs(fault, first, second=None, *rechecks):
    pair = [Run("fault", 1, result(first), fault), Run("fault", 2, result(second or first), fault)]
    return [*pair, *(Run("recheck", 1, result(written), fault) for written in rechecks)]


def all_runs(fault, first, *others, undisguised=None, clean=None):
    """With the run on its own bytes, which a fault gets if it is caught so far."""
    own = [Run("undisguised", 1, result(undisguised or first), fault)]
    runs = fault_runs(fault, first, *others)
    return runs + own * bool(judge_fault(fault, runs[:2], judge_soundness(clean or clean_runs())).caught_by)


def story(
    faults,
    clean=None,
    *,
    roles=None,
    open_faults=(),
    min_detection=1.0,
    observed_only=False,
    stopped=None,
):
    """`faults` gives each one's runs, then its rechecks. `roles` gives each answer, or its rejection."""
    arm = facts.Arm("supplied", "supplied") if roles is None else facts.Arm("codex", "custom-endpoint")
    known = tuple(facts.FaultInput(id, "", observed_only or id in open_faults) for id in faults)
    rechecks = tuple(id for id, written in faults.items() for _ in written.split("/")[2:])
    told = [
        facts.Started("contract", arm, 1, ""),
        facts.Inputs("", {}, "", known, min_detection, observed_only, facts.Confinement("landlock")),
        facts.Demonstrated((), {}, CONTROLS, rechecks=rechecks, rules=RULES),
        facts.Opened(),
    ]
    for role, answer in zip(facts.ROLES, roles or (), strict=False):
        fields = {"answer": answer} if isinstance(answer, dict) else {"rejection": answer.about()}
        told += [facts.Launched(role, "", "", {}), facts.Answered(role, 0, **fields)]
    if roles is None or (len(roles) > 1 and isinstance(roles[1], dict)):
        runs = [
            run for id, written in faults.items() for run in all_runs(id, *written.split("/"), clean=clean)
        ]
        told += [facts.Proposed({"test_it.py": ""}), *map(facts.Ran, [*(clean or clean_runs()), *runs])]
    return [*told, facts.Ended(0, stopped and stopped.about())]


def attempt_of(told):
    attempt = facts.Attempt("id", told[0])
    for fact in told[1:]:
        attempt.learn(fact)
    return attempt
