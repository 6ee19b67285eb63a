"""Constructed facts for report tests. No test ran and no model answered, but the verdict rules are real."""

import itertools
from dataclasses import dataclass, field

from pytest_xcb.diagnostics import judging
from pytest_xcb.receipts import Closed, Expected, Journal, Planned, RunRecord, Withheld
from pytest_xcb.reporting.files import write_reports
from pytest_xcb.verdict import facts
from pytest_xcb.verdict.attempt import judge
from pytest_xcb.verdict.facts import Arm, Confinement
from pytest_xcb.verdict.results import CaseResult, Failure, Run, RunResult
from pytest_xcb.verdict.rules import MutantRun, judge_runs
from pytest_xcb.verdict.scan import MutantJudged, NewTest, ScanEnded, ScanStarted

SUPPLIED = Arm("supplied", "supplied")
BASELINE = Arm("baseline", "baseline")
CODEX = Arm("codex", "custom-endpoint")
CLAUDE = Arm("claude", "custom-endpoint")
SANDBOX = Confinement("landlock")
AT = "2026-01-02T03:04:05Z"
SOURCE = "def double(n):\n    if n < 0:\n        raise ValueError(n)\n    return n * 2\n"
PRIVATE = "PRIVATE-TEXT"
"""In every prompt, plan, review and audit."""
CATCHES_ALL = {"a": ["test_m.py::test_a"], "b": ["test_m.py::test_b"], "c": ["test_m.py::test_b"]}
MISSES_ONE = {**CATCHES_ALL, "c": []}
FAILURE = Failure("assertion", "assert 6 == 4", "test_m.py", 4, "assert double(2) == 4", "6", "4")

HOSTILE = (
    "<script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>",
    '" onclick="window.hacked = 1" \'></pre></code></svg><!-- &amp; ]]>',
    "a | b \\| c \\\\| ` `` ``` d\\",
    "[link](x) ![image](x) **bold** _slant_ ~~gone~~ <b>",
    "`start and end`",
    "one\n```\n# two\r\n\n- three\n::error::four",
    "::error file=x,line=1::five %0A ##[error]six",
    "\x1b[31m\x1b]0;title\x07 \x00 \x9b \u202e \u2028 \x0c \uffff",
)

_ids = itertools.count(1)


def patch_of(replacement, path="m.py"):
    return f"--- a/{path}\n+++ b/{path}\n@@ -3,2 +3,2 @@\n         raise ValueError(n)\n-    return n * 2\n+    return {replacement}\n"  # noqa: E501


@dataclass
class Story:
    """One attempt. `catches` names the tests that fail on each fault."""

    contract: str = "double"
    arm: Arm = SUPPLIED
    catches: dict = field(default_factory=lambda: CATCHES_ALL)
    open_faults: tuple = ()
    idle: tuple = ()
    wrong: tuple = ()
    rejected: tuple | None = None
    """A role and the diagnostic with which it was rejected."""
    stopped: object = None
    setup_error: object = None
    approved: bool = True
    min_detection: float = 1.0
    observed_only: bool = False
    digest: str = "d1"
    repeat: int = 1
    retest: bool = False
    at: str = AT
    sandbox: Confinement = SANDBOX
    source: str = SOURCE
    files: dict = field(default_factory=lambda: {"test_m.py": "def test_a():\n    assert double(2) == 4\n"})
    failure: Failure = FAILURE
    replacement: str = "n * 3"
    shown: dict = field(default_factory=dict)
    """Overrides for the `Demonstrated` fact."""
    answered: dict = field(default_factory=dict)
    """Overrides for each `Answered` fact."""
    id: str = field(default_factory=lambda: f"attempt-{next(_ids):05}")

    def facts(self):
        yield facts.Started(self.contract, self.arm, self.repeat, self.at, self.retest)
        if self.setup_error:
            yield facts.Ended(0.1, self.setup_error)
            return
        faults = tuple(
            facts.FaultInput(id, patch_of(self.replacement), self.observed_only or id in self.open_faults)
            for id in self.catches
        )
        yield facts.Inputs(
            self.digest,
            {"m.py": self.source},
            "Doubles.",
            faults,
            self.min_detection,
            self.observed_only,
            self.sandbox,
        )
        yield facts.Demonstrated(
            **{"runs": (), "disguise": {"m.py": "full"}, "controls": ("c1",), **self.shown}
        )
        yield facts.Opened()
        yield from self._roles()
        if not self.rejected or self.rejected[0] == "reviewer":
            yield facts.Proposed(self.files)
            yield from map(facts.Ran, self._runs())
            yield facts.Covered({"m.py": facts.FileCoverage((1, 2, 4), (3,), ((2, 4),), ((2, 3),))})
        yield facts.Ended(1.5, self.stopped)

    def _roles(self):
        for role in () if self.arm.evidence == "supplied" else facts.ROLES:
            rejection = self.rejected[1] if self.rejected and self.rejected[0] == role else None
            yield facts.Launched(role, PRIVATE, PRIVATE, {})
            answer = {"approved": self.approved, "reasons": [PRIVATE], "plan": PRIVATE}
            tokens = {"input": 100, "output": 10} if self.arm.evidence != "baseline" else {}
            yield facts.Answered(
                role, 0.25, answer, rejection, tokens, audit={"raw": PRIVATE}, **self.answered
            )
            if rejection:
                return

    def _runs(self):
        tests = tuple(dict.fromkeys(itertools.chain(*self.catches.values(), self.idle, self.wrong)))
        passed, failed = CaseResult("passed"), CaseResult("failed", self.failure)

        def result(failing=()):
            failing = {*failing, *self.wrong}
            return RunResult("complete", {t: failed if t in failing else passed for t in tests}, tests)

        yield from (Run(purpose, 1, result()) for purpose in ("correct", "correct", "reordered"))
        yield Run("control", 1, result(), "c1")
        for fault, failing in self.catches.items():
            yield from (Run("fault", seed, result(failing), fault) for seed in (1, 2))
        yield Run("correct", 1, result())


def mutant(number, outcome="missed", path="m.py", replacement="n * 3", test="test_m.py::test_a", **more):
    sightings = {
        "caught": (MutantRun("complete", 1, 1, (test,)), MutantRun("complete", 2, 1, (test,))),
        "missed": (MutantRun("complete", 1, 1, whole=True),),
        "unstable": (MutantRun("complete", 1, 1, (test,)), MutantRun("complete", 2, 1)),
        "inconclusive": (MutantRun("crashed", 1),),
    }[outcome]
    _, caught_by = judge_runs(sightings)
    fields = {
        "line": 4,
        "end_line": 4,
        "column": 11,
        "end_column": 16,
        "operator": "arithmetic",
        "failure": FAILURE if caught_by else None,
        "reproduce": f"reproduce m{number}",
        "outcome": outcome,
        **more,
    }
    patch = patch_of(replacement, path)
    return MutantJudged(
        id=f"m{number}",
        path=path,
        replacement=replacement,
        patch=patch,
        sightings=sightings,
        caught_by=caught_by,
        **fields,
    )


def scan(mutants, mode="mutate", generated=None, sandbox=SANDBOX, source=SOURCE, **ended):
    sources = {found.path: source for found in mutants}
    ref = "main" if mode == "since" else None
    started = ScanStarted(mode, sources, sandbox, generated or len(mutants), len(mutants), 3, ref)
    return [started, *mutants, ScanEnded(2.0, **ended)]


def _tell(record, run, stories, others):
    for story in stories:
        record(Expected(story.contract, story.arm, story.repeat), story.id)
        for fact in story.facts():
            record(fact, story.id)
        record(facts.Judged(judge(run.attempts[story.id])), story.id)
    for other in others:
        record(*other) if isinstance(other, tuple) else record(other, "")
    record(Closed(3.0), "")


def run_of(*stories, others=(), settings=None):
    """In memory. `others` are further facts, each alone or paired with an attempt's id."""
    run = RunRecord(Planned(f"run-{next(_ids):05}", AT, settings or {}))
    _tell(run.learn, run, stories, others)
    return run


def run_saying(text):
    """A run with `text` wherever a user, a test or a model can put one."""
    test, finding = f"test_m.py::case[{text}]", judging.FAULT_MISSED.about(text, detail=text)
    said = {
        "contract": text,
        "catches": {f"caught {text}": [test, "test_m.py::b"], f"missed {text}": []},
        "idle": (f"test_m.py::idle[{text}]",),
        "failure": Failure("assertion", text, text, 1, text, text, text),
        "files": {text: text},
        "source": f"{text}\n{SOURCE}",
        "replacement": text,
        "sandbox": Confinement(text, (text,)),
        "shown": {"dropped_controls": (text,), "disguise": {text: "light"}},
        "answered": {"build": text, "build_tested": False},
        "retest": True,
    }
    wrong = Story(
        arm=Arm(f"by {text}", "plugin", text, text, text), wrong=(f"test_m.py::wrong[{text}]",), **said
    )
    mutants = [
        mutant(number, outcome, text, text, test, reason=text, reproduce=f"run {text}", operator=text)
        for number, outcome in enumerate(("missed", "caught"))
    ]
    scanned = scan(mutants, "since", new_tests=(NewTest(test, "redundant"),), findings=(finding,), note=text)
    unstarted = [(Expected(text, wrong.arm, 2), "u1"), (Withheld(finding), "u1")]
    return run_of(wrong, Story(**said), others=[*scanned, *unstarted], settings={text: text})


def write_run(directory, *stories, others=(), settings=None):
    """On disk, with real receipts and reports."""
    journal = Journal(directory, Planned(f"run-{next(_ids):05}", AT, settings or {}))
    _tell(journal.record, journal.run, stories, others)
    write_reports(directory, journal.run)
    return directory
