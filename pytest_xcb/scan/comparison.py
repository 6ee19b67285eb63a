"""Runs a project's suite under plain pytest and as a scan would, and finds the tests that differ."""

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from pytest_xcb.diagnostics.projects import PLAIN_RUN_FAILED
from pytest_xcb.engine.advice import Advice
from pytest_xcb.engine.explanation import Explanation, explain
from pytest_xcb.engine.hidden_files import advice_on
from pytest_xcb.masking import Mask
from pytest_xcb.project.invocation import Invocation
from pytest_xcb.project.model import Project
from pytest_xcb.project.secret_values import mask_of
from pytest_xcb.runner.pool import Runner
from pytest_xcb.sandbox.launcher import STDOUT, launch
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.results import function_of

PLAIN_RUN_FILE = "XCB_PLAIN_RUN"
_NOT_RUN = "not run"


class PlainRun(msgspec.Struct, frozen=True):
    """How plain pytest was started, and how it and each of its tests ended."""

    status: int
    statuses: dict[str, str]
    tests: tuple[str, ...]
    invocation: Invocation


@dataclass(frozen=True)
class Difference:
    """A test that ends otherwise in the sandbox, or the place at which a whole run stopped there."""

    test: str
    plain: str
    here: str
    output: str
    advice: tuple[Advice, ...]


@dataclass(frozen=True)
class PlainComparison:
    """The result of `xcb doctor --project`."""

    tests: int
    failing_anyway: tuple[str, ...]
    differences: tuple[Difference, ...]


def compare(
    project: Project, arguments: Sequence[str], runner: Runner, say: Callable[[str], None]
) -> PlainComparison:
    say("Running your suite under plain pytest, outside the sandbox and with all your rights.")
    plain = _run_plainly(arguments, mask_of(project.secrets))
    say(f"Running it as a scan does, under the {runner.sandbox.backend} back end.")
    here = explain(runner, Subject(project, plain.tests, plain.invocation).suite(()), lookups=True)
    failing = tuple(test for test, status in plain.statuses.items() if status == "failed")
    return PlainComparison(len(plain.statuses), failing, tuple(_differences(plain, here)))


def _run_plainly(arguments: Sequence[str], mask: Mask) -> PlainRun:
    ours = ["-p", "pytest_xcb.plugin.plain_run", "-o", "xcb_collect=false", "--maxfail=0", "--tb=short"]
    with tempfile.TemporaryDirectory(prefix="xcb-") as folder:
        ours += ["-o", f"cache_dir={folder}/cache"]  # pytest keeps test ids there, unmasked.
        file = Path(folder, "run.json")
        with Path(folder, "output").open("w+b") as output:
            argv = [sys.executable, "-m", "pytest", *arguments, *ours]
            variables = os.environ | {PLAIN_RUN_FILE: str(file)}
            with launch(argv, env=variables, cwd=Path.cwd(), stdout=output, stderr=STDOUT) as child:
                status = child.wait()
            run = msgspec.json.decode(file.read_bytes(), type=PlainRun) if file.exists() else None
            if run is None or run.status > 1:
                output.seek(max(output.tell() - 4000, 0))
                error = PLAIN_RUN_FAILED.error(detail=f"It ended with status {status}.")
                raise error.showing(mask.in_output(output.read().decode(errors="replace")))
    given = run.invocation
    statuses: dict[str, str] = {}
    for test, outcome in run.statuses.items():  # Named as a run in the sandbox names them.
        function, bracket, case = test.partition("[")
        name = mask.in_code(function) + bracket + mask.in_output(case)
        while name in statuses:
            name += "'"
        statuses[name] = outcome
    return msgspec.structs.replace(
        run, statuses=statuses, invocation=replace(given, options=given.options[: -len(ours)])
    )


def _differences(plain: PlainRun, here: Explanation) -> list[Difference]:
    def difference(test: str, there: str, status: str) -> Difference:
        file = test.partition("::")[0]
        cause = test if test in here.by_test else file  # A whole file may have been skipped.
        output = here.failed.get(cause) or here.skipped.get(cause, "")
        advice = here.advice_for([cause])
        named = {entry.value for entry in advice}
        own = [lookup for lookup in here.hidden if lookup.step in (test, file, "")]
        advice += (advice_on(lookup) for lookup in own if lookup.written not in named)
        return Difference(test, there, status, output, tuple(advice))

    result = here.result
    if result.ending != "complete":
        return [difference(result.culprit or "the run", "ran", result.ending.replace("_", " "))]
    statuses = {test: str(case.status) for test, case in result.tests.items()}
    ids = dict.fromkeys([*plain.statuses, *statuses])
    # Cases whose ids are drawn at random differ in name only.
    renamed = {function_of(test) for test in ids if test not in plain.statuses or test not in statuses}
    same = {name for name in renamed if _of_function(name, plain.statuses) == _of_function(name, statuses)}
    found = [
        difference(test, plain.statuses.get(test, _NOT_RUN), statuses.get(test, _NOT_RUN))
        for test in ids
        if plain.statuses.get(test) != statuses.get(test) and function_of(test) not in same
    ]
    # A test may end as it did there, and have checked less.
    named = {entry.value or entry.cause for each in found for entry in each.advice}
    for lookup in here.hidden:
        if ((advice := advice_on(lookup)).value or advice.cause) not in named:
            step = lookup.step or "the session"
            found.append(Difference(step, f"can read {lookup.written}", "cannot", "", (advice,)))
    return found


def _of_function(name: str, statuses: dict[str, str]) -> list[str]:
    return sorted(status for test, status in statuses.items() if function_of(test) == name)
