"""Scans of small projects: through pytest as a user would, or in this process on servers that are shared."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.gate.check import check_change
from pytest_xcb.ledger import new_run
from pytest_xcb.mutants import generate
from pytest_xcb.project.invocation import invocation_for
from pytest_xcb.project.model import Project
from pytest_xcb.reporting.integrity import inspect_run
from pytest_xcb.scan.mutation import scan_sources
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.scan.subject import Subject
from pytest_xcb.source.text import decode_source


@dataclass
class Scanned:
    folder: Path
    status: int = 0
    output: str = ""

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    @property
    def scan(self):
        return self.report["scans"][0]

    @property
    def mutants(self):
        return self.report["mutants"]

    @property
    def outcomes(self):
        return {mutant["id"]: mutant["outcome"] for mutant in self.mutants}

    @property
    def new_tests(self):
        return {test["id"].partition("::")[2]: test["finding"] for test in self.scan["new_tests"]}

    @property
    def findings(self):
        return [finding["code"] for finding in self.scan["findings"]]


def environment(**more):
    kept = {name: value for name, value in os.environ.items() if name in ("HOME", "LANG", "XCB_STATE")}
    return kept | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | more


def run_pytest(folder, *arguments, project=None, **variables):
    reports = (project or folder) / "reports"
    earlier = set(reports.glob("*/report.json"))
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "-p", "no:cacheprovider", *arguments],
        cwd=folder,
        env=environment(**variables),
        capture_output=True,
        text=True,
    )
    made = set(reports.glob("*/report.json")) - earlier
    return Scanned(made.pop().parent if made else reports, done.returncode, done.stdout + done.stderr)


def mutate(runner, project, *places, only=(), tests=(), **options):
    def steps(scan, subject):
        scan_sources(scan, subject, [project / place for place in places], only)

    return _scan("mutate", steps, runner, project, tests, options)


def since(runner, project, ref="HEAD", tests=(), fail_under=None, **options):
    """The clock stands still, so that a busy machine cannot cut the gate's advice short."""
    steps = partial(check_change, fail_under=fail_under)
    return _scan("since", steps, runner, project, tests, {"ref": ref, "clock": lambda: 0.0, **options})


def _scan(mode, steps, runner, project, tests, options):
    read = Project.read(project)
    subject = Subject(read, tuple(tests), invocation_for(read.files, tests))
    with new_run(project) as journal, suppress(XcbError):
        ScanState(mode, lambda: runner, journal, **options).run(lambda scan: steps(scan, subject))
    assert inspect_run(journal.directory).problems == ()
    return Scanned(journal.directory)


def mutant_id(project, path, changed_line):
    """The id of the one mutant of `path` that has this line."""
    text = decode_source((project / path).read_bytes(), path)
    (found,) = [
        mutant.id
        for mutant in generate(path, text)
        if mutant.apply(text).split("\n")[mutant.line - 1].strip() == changed_line
    ]
    return found
