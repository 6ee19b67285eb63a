"""`xcb verify`: check a run offline."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_xcb.cli._common import Commands, add_command, print_json
from pytest_xcb.diagnostics import Diagnostic, printable

if TYPE_CHECKING:
    from pytest_xcb.receipts import RunRecord


def register(commands: Commands) -> None:
    parser = add_command(commands, "verify", "Check a run's receipts, verdicts and reports offline.", _verify)
    parser.add_argument("run", type=Path, metavar="RUN_DIR")
    parser.add_argument("--rerun", action="store_true", help="also run the stored tests on the frozen faults")
    parser.add_argument(
        "--sandbox", choices=("auto", "none"), default="auto", help="none runs the stored tests unconfined"
    )


def _verify(arguments: argparse.Namespace) -> int:
    from pytest_xcb.reporting.integrity import inspect_run
    from pytest_xcb.reporting.lines import diagnostic_lines
    from pytest_xcb.reporting.terminal import print_lines
    from pytest_xcb.reporting.wording import count

    found = inspect_run(arguments.run)
    run, problems, reruns = found.run, list(found.problems), []
    # Tests from a folder that was tampered with are not run.
    if arguments.rerun and run and not problems:
        reruns = _rerun(run, arguments)
        problems += dict.fromkeys(filter(None, reruns))
    checked = {
        "receipts": run.receipts if run else 0,
        "attempts": len(run.attempts) if run else 0,
        "mutants": len(run.scan.mutants) if run and run.scan else 0,
        "trials": len(list(run.writing.judgements())) if run and run.writing else 0,
        "reruns": len(reruns),
    }
    if arguments.json:
        head = run.head if run else None
        print_json(
            {"verified": not problems, **checked, "head": head, "files": found.files, "problems": problems}
        )
    elif problems or run is None:
        print_lines(
            [*(line for problem in problems for line in diagnostic_lines(problem)), ("Not verified.", "red")]
        )
    else:
        verdicts = count(checked["attempts"] + checked["mutants"] + checked["trials"], "verdict")
        lines = [
            f"{count(run.receipts, 'receipt')} in an unbroken chain, ending in {run.head}",
            f"{verdicts} derived again from the stored runs",
            f"Equal to the receipts: {', '.join(found.files)}",
        ]
        if arguments.rerun:
            unconfined = " (sandbox: none)" if arguments.sandbox == "none" else ""
            same = f"{count(len(reruns), 'candidate')} run again{unconfined}, with the same results"
            lines.append(same if reruns else "No candidate to run again")
        print_lines([*((line, "") for line in lines), ("Verified.", "green")])
    return 1 if problems else 0


def _rerun(run: "RunRecord", arguments: argparse.Namespace) -> list[Diagnostic | None]:
    from pytest_xcb.project.catalog import contract_names, find_project
    from pytest_xcb.qualify.verify import rerun, rerunnable
    from pytest_xcb.runner.pool import Runner
    from pytest_xcb.writing import stored

    attempts = rerunnable(run)
    project = find_project(Path.cwd())
    if not {attempt.started.contract for attempt in attempts} <= set(contract_names(project)):
        project = find_project(arguments.run.resolve())
    results = []
    with Runner(sandbox=arguments.sandbox) as runner:
        for number, attempt in enumerate(attempts, 1):
            print(
                f"Running {printable(attempt.started.contract)} again ({number}/{len(attempts)})",
                file=sys.stderr,
            )
            results.append(rerun(project, attempt, runner))
        results += stored.rerun(arguments.run, run, runner)
    return results
