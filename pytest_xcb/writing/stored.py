"""Opens a stored run of `--xcb-write` in today's project, for the commands that go on from it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics.reports import RERUN_DIFFERS
from pytest_xcb.diagnostics.writing import WRITE_SOURCE_CHANGED
from pytest_xcb.project.catalog import find_project
from pytest_xcb.project.invocation import invocation_for
from pytest_xcb.project.model import Project
from pytest_xcb.receipts import RunRecord
from pytest_xcb.reporting.groups import arm_label
from pytest_xcb.reporting.integrity import inspect_run
from pytest_xcb.runner.pool import Runner
from pytest_xcb.scan.subject import Subject
from pytest_xcb.source.text import decode_source
from pytest_xcb.verdict.writing import WritingStarted
from pytest_xcb.writing.target import WritingTarget


def checked_run(directory: Path) -> RunRecord:
    found = inspect_run(directory)
    if found.problems:
        raise XcbError(found.problems[0])
    assert found.run is not None
    return found.run


def project_of(directory: Path, sources: Mapping[str, str]) -> Path:
    """The one that we are in, or else the one around the run."""
    places = find_project(Path.cwd()), find_project(directory)
    return next((root for root in places if all((root / path).is_file() for path in sources)), places[0])


def target_of(root: Path, started: WritingStarted, tests_dir: str) -> WritingTarget:
    project = Project.read(root)
    if changed := [
        path
        for path, text in started.sources.items()
        if path not in project.files or decode_source(project.files[path], path) != text
    ]:
        raise WRITE_SOURCE_CHANGED.error(*changed)
    invocation = invocation_for(project.files, [f"{tests_dir}/test_.py".removeprefix("./")], root)
    subject = Subject(project, (), replace(invocation, options=started.options))
    return WritingTarget(subject, started.sources, tests_dir, started.disguise, started.cold)


def rerun(directory: Path, run: RunRecord, runner: Runner) -> Iterator[Diagnostic | None]:
    """`xcb verify --rerun`. For each arm with tests, what stands against its stored results, if anything."""
    writing = run.writing
    if writing is None or run.scan is None:
        return
    started = writing.started
    faults = [fault for fault in (*run.scan.mutants, *writing.invented_mutants) if fault.id in writing.groups]
    for author in (author for author in writing.arms.values() if author.kept.files):
        try:
            target = target_of(project_of(directory, started.sources), started, started.tests_dir)
        except XcbError as error:
            yield error.diagnostic
            return
        stored = author.verdicts()
        again = target.judge(runner, author.kept.files, [fault for fault in faults if fault.id in stored])
        differences = [
            f"{now.id}: was {stored[now.id].outcome}, now {now.outcome}"
            for now in again.faults
            if bool(now.caught_by) != bool(stored[now.id].caught_by)
        ]
        differences += (f"{test}: no longer sound" for test in again.soundness.unsound)
        detail = f"In the tests of {arm_label(author.arm)} ({author.id})."
        yield RERUN_DIFFERS.about(*differences, detail=detail) if differences else None
