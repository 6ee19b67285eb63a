import random

import pytest

from pytest_xcb.diagnostics import exercise, judging, roles
from pytest_xcb.verdict import facts
from pytest_xcb.verdict.attempt import judge
from tests.verdict.made import CLEAN, attempt_of, clean_runs, story

ALL = {"one": "fp", "two": "pf", "three": "ff"}
TWO = ALL | {"three": "pp"}
YES, NO = {"approved": True}, {"approved": False}
DRIFT, FAILED = exercise.CONTRACT_DRIFTED, roles.ROLE_FAILED
TEN = {f"fault-{number}": "fp" if number < 7 else "pp" for number in range(10)}

# The diagnostic; then role invocations, opportunities, qualified detections and partial observations.
STORIES = {
    "supplied and all caught": (story(ALL), None, (0, 3, 3, 0)),
    "approved and all caught": (story(ALL, roles=[{}, {}, YES]), None, (3, 3, 3, 0)),
    "an ignored test": (story(ALL | {"two": "fs"}, clean_runs("ps")), None, (0, 3, 3, 0)),
    "two of three, approved": (story(TWO, roles=[{}, {}, YES]), "FAULT_MISSED", (3, 3, 0, 2)),
    "two of three, refused": (story(TWO, roles=[{}, {}, NO]), "FAULT_MISSED", (3, 3, 0, 2)),
    "refused": (story(ALL, roles=[{}, {}, NO]), "REVIEWER_REFUSED", (3, 3, 0, 3)),
    "approved by a word": (story(ALL, roles=[{}, {}, {"approved": "yes"}]), "REVIEWER_REFUSED", (3, 3, 0, 3)),
    "no reviewer": (story(ALL, roles=[{}, {}]), "INTERRUPTED", (2, 3, 0, 0)),
    "reviewer rejected": (story(ALL, roles=[{}, {}, FAILED]), "ROLE_FAILED", (3, 3, 0, 3)),
    "author rejected": (story(ALL, roles=[{}, FAILED]), "ROLE_FAILED", (2, 3, 0, 0)),
    "architect rejected": (story(ALL, roles=[FAILED]), "ROLE_FAILED", (1, 3, 0, 0)),
    "probe failed": (story(ALL, roles=[], stopped=FAILED), "ROLE_FAILED", (0, 3, 0, 0)),
    "a wrong test": (story(ALL, clean_runs("pf")), "TEST_FAILS_ON_CORRECT", (0, 3, 0, 2)),
    "unstable": (story(ALL | {"one": "fp/pp"}), "FAULT_UNSTABLE", (0, 3, 0, 2)),
    "rechecked": (story(ALL | {"one": "fp/fp/fp"}), None, (0, 3, 3, 0)),
    "lucky twice": (story(ALL | {"one": "fp/fp/pp"}), "FAULT_UNSTABLE", (0, 3, 0, 2)),
    "inconclusive": (story(ALL | {"one": "sp"}), "FAULT_INCONCLUSIVE", (0, 3, 0, 2)),
    "tampered on a fault": (story(ALL | {"one": "fp tampered"}), "TEST_TAMPERED", (0, 3, 0, 2)),
    "drift at the end": (story(ALL, stopped=DRIFT), DRIFT.name, (0, 3, 0, 0)),
    "drift in a role": (story(ALL, roles=[{}, {}, DRIFT]), DRIFT.name, (3, 3, 0, 0)),
    "drift after a rejection": (story(ALL, roles=[{}, {}, FAILED], stopped=DRIFT), DRIFT.name, (3, 3, 0, 0)),
    "interrupted at the end": (story(ALL, stopped=judging.INTERRUPTED), "INTERRUPTED", (0, 3, 0, 3)),
    "exactly enough": (story(TEN, min_detection=0.7), None, (0, 10, 7, 0)),
    "not quite enough": (story(TEN, min_detection=0.71), "FAULT_MISSED", (0, 10, 0, 7)),
    "only a miss is excused": (
        story(ALL | {"one": "sp"}, min_detection=0.1),
        "FAULT_INCONCLUSIVE",
        (0, 3, 0, 2),
    ),
    "an open fault missed": (story(TWO, open_faults=["three"]), None, (0, 2, 2, 0)),
    "an open fault caught": (story(ALL, open_faults=["three"]), None, (0, 2, 2, 0)),
    "nothing observed": (story({"one": "pp"}, observed_only=True), "NOTHING_CAUGHT", (0, 0, 0, 0)),
}


@pytest.mark.parametrize(("told", "code", "figures"), STORIES.values(), ids=STORIES)
def test_an_attempt_gets_its_diagnostic_and_its_figures(told, code, figures):
    found = judge(attempt_of(told))
    assert (found.diagnostic and found.diagnostic.code) == code
    assert (found.qualified, found.passed, found.setup_error) == (code is None, code is None, False)
    counted = found.fault_opportunities, found.qualified_detections, found.partial_observations
    assert (found.role_invocations, *counted) == figures


def test_a_contract_with_no_reference_can_be_passed_but_never_qualifies():
    found = judge(attempt_of(story(TWO, observed_only=True)))
    assert (found.passed, found.qualified, found.fault_opportunities) == (True, False, 0)
    assert [fault.outcome for fault in found.open_faults] == ["caught", "caught", "missed"]


@pytest.mark.parametrize("known", [1, 2, 3], ids=["lock", "demonstration", "demonstrated"])
def test_a_failure_before_the_first_probe_or_run_is_a_setup_error(known):
    found = judge(attempt_of([*story(ALL)[:known], facts.Ended(0, judging.REFERENCE_FAILED.about())]))
    assert (found.setup_error, found.passed, found.fault_opportunities) == (True, False, 0)
    assert found.diagnostic.code == "REFERENCE_FAILED"


def test_an_attempt_killed_at_any_point_after_that_keeps_its_opportunities_and_earns_nothing():
    told = story(ALL, roles=[{}, {}, YES])
    for known in range(4, len(told)):
        found = judge(attempt_of(told[:known]))
        assert (found.diagnostic.code, found.fault_opportunities) == ("INTERRUPTED", 3)
        assert (found.qualified_detections, found.partial_observations) == (0, 0)


def some_story(chance):
    def run(usual):
        if chance.random() < 0.93:
            return usual
        return "".join(chance.choices("ppffsx-_", k=2)) + chance.choice(["", "", " crashed", " tampered"])

    observed_only = chance.random() < 0.1
    runs = dict.fromkeys(ALL, 2) | ({} if observed_only else {"two": 4})
    usual = {id: chance.choice(["fp", "pf", "ff", "ff", "pp"]) for id in ALL}
    return story(
        {id: "/".join(run(letters) for _ in range(runs[id])) for id, letters in usual.items()},
        clean_runs(**{name: run("pp") for name in CLEAN}),
        roles=chance.choice([None, None, *([{}, {}, review] for review in (YES, YES, NO, FAILED, DRIFT))]),
        open_faults=chance.choice([(), ("one",)]),
        min_detection=chance.choice([1.0, 0.5]),
        observed_only=observed_only,
        stopped=chance.choice([None] * 8 + [DRIFT, judging.INTERRUPTED]),
    )


def test_no_missing_fact_or_run_can_raise_a_verdict():
    chance, qualified = random.Random(3), 0
    for _ in range(250):
        told = some_story(chance)
        whole = judge(attempt_of(told))
        qualified += whole.qualified
        positions = range(1, len(told))
        for lost in [
            *([position] for position in positions),
            *(chance.sample(positions, 2) for _ in range(9)),
        ]:
            rest = [fact for position, fact in enumerate(told) if position not in lost]
            part = judge(attempt_of(rest))
            assert (part.passed <= whole.passed, part.qualified <= whole.qualified) == (True, True), rest
            assert part.qualified_detections <= whole.qualified_detections, rest
            assert part.partial_observations <= whole.partial_observations + whole.qualified_detections, rest
            if any(isinstance(told[position], facts.Ran | facts.Answered | facts.Ended) for position in lost):
                assert not part.passed, rest
    assert 10 < qualified < 240
