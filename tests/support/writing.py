"""`--xcb-write` on small projects, in this process, with a scripted author."""

import json
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.ledger import new_run
from pytest_xcb.mutants import generate
from pytest_xcb.project.invocation import invocation_for
from pytest_xcb.project.model import Project
from pytest_xcb.qualify.plan import Setup
from pytest_xcb.reporting.integrity import inspect_run
from pytest_xcb.scan.mutation import scan_sources
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.verdict.facts import Arm
from pytest_xcb.writing.pipeline import MaybeUntested, WritingContext, WritingRun
from pytest_xcb.writing.plan import WritingPlan
from pytest_xcb.writing.preparation import prepare_target

RATES = {"air": 41, "rail": 52, "road": 63, "sea": 74}
SOURCE = "\n\n".join(f"def {name}():\n    return {rate}\n" for name, rate in RATES.items())
"""Each function has its mutants on a line of its own."""
ONE_A_LINE = list({mutant.line: mutant.id for mutant in generate("rates.py", SOURCE)}.values())
FEW_MUTANTS = [f"--xcb-mutant={id}" for id in ONE_A_LINE]
PROJECT = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "rates.py": SOURCE,
    "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef parcel():\n    return 'a parcel'\n",
    "tests/test_rates.py": "import rates\n\n\ndef test_air_has_a_rate():\n    assert rates.air\n",
}


def checks_of(*names):
    tests = (f"def test_{name}():\n    assert rates.{name}() == {RATES[name]}\n" for name in names)
    return "\n\n".join(["import rates\n", *tests])


def files(*texts, **named):
    """An author's answer."""
    named = dict(zip(["test_new", "test_more"], texts, strict=False)) | named
    return {"files": [{"path": f"{name}.py", "content": text} for name, text in named.items()]}


def fault(id, old, new, witness, path="rates.py"):
    return {"id": id, "path": path, "old": old, "new": new, "witness": witness, "why": f"Why {id} is wrong."}


def functions_in(text):
    """Those of `SOURCE` that the diffs in `text` change."""
    return [name for name, rate in RATES.items() if f"\n-    return {rate}\n" in text]


class Script:
    """A provider that gives these answers in turn, and then the last again. One may be a function."""

    def __init__(self, *answers):
        self._answers, self.requests = answers, []

    def __call__(self, request):
        answer = self._answers[min(len(self.requests), len(self._answers) - 1)]
        self.requests.append(request)
        return answer(request) if callable(answer) else answer


@dataclass
class Written:
    folder: Path

    def __post_init__(self):
        found = inspect_run(self.folder)
        assert found.problems == ()
        self.arms = list(found.run.writing.arms.values())
        self.report = json.loads((self.folder / "report.json").read_text())
        self.entry = self.report["writing"][0]
        self.files = self.arms[0].kept.files

    def group(self, name):
        return [mutant for mutant in self.report["mutants"] if mutant["group"] == name]

    def sealed_material(self):
        """The ids of the sealed faults, and the lines that they add and no shown fault does."""
        shown = "".join(mutant["patch"] for mutant in self.group("shown"))
        lines = [line for mutant in self.group("sealed") for line in mutant["patch"].splitlines(True)[2:]]
        changed = [line for line in lines if line.startswith(("+", "-")) and line not in shown]
        return [*(mutant["id"] for mutant in self.group("sealed")), *changed]


def write(runner, project, *scripts, path="rates.py", only=ONE_A_LINE, setup=None, **plan):
    plugins = {f"script{number}": script for number, script in enumerate(scripts)}
    arms = tuple(Arm(name, "plugin") for name in plugins)
    read = Project.read(project)
    subject, places = MaybeUntested(read, (), invocation_for(read.files, ())), [project / path]
    with new_run(project) as journal:
        prepared = prepare_target(subject, places, runner)
        run_id = journal.run.planned.run_id
        context = WritingContext(
            run_id, WritingPlan(arms, **plan), setup or Setup(), *prepared, runner, journal, plugins
        )
        run, scan = WritingRun(context), ScanState("mutate", lambda: runner, journal, confirm_all=True)
        scan.run(lambda scan: scan_sources(scan, subject, places, only))
        run.write(list(scan.results.values()))
    return Written(journal.directory)
