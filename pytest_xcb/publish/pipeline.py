"""`xcb publish`: from a run's receipts to test files in the project."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from pytest_xcb.authoring.writing import contract_turn
from pytest_xcb.contracts.load import load
from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import publishing as codes
from pytest_xcb.ledger import new_run
from pytest_xcb.masking import MASK
from pytest_xcb.project.catalog import contract_names, find_project
from pytest_xcb.project.classify import is_collected
from pytest_xcb.publish.drop_tests import drop_tests, misses
from pytest_xcb.publish.placement import destinations, holds, make_room, originals_of
from pytest_xcb.qualify.pipeline import qualify_supplied
from pytest_xcb.qualify.supplied import masked_data
from pytest_xcb.receipts import RunRecord
from pytest_xcb.reporting.document import verdict_of
from pytest_xcb.reporting.integrity import inspect_run
from pytest_xcb.runner.pool import Runner
from pytest_xcb.source.text import encode_source
from pytest_xcb.transaction import Backup, FileChange, commit, conflicts, revision
from pytest_xcb.verdict.facts import Attempt


@dataclass(frozen=True)
class PublishRequest:
    """The arguments of `xcb publish`."""

    run: Path
    to: Path
    state: Path
    attempt: str | None = None
    contract: str | None = None
    sound_only: bool = False
    minimal: bool = False
    rename: str | None = None


class Published(msgspec.Struct, frozen=True):
    """What `xcb publish` did. `--json` prints this."""

    files: tuple[str, ...]
    """Relative to the project, as is `new_run`."""
    tests: int
    contract: str
    attempt: str
    """The one chosen. Its verdict stands, whatever that of a new run is."""
    new_run: str | None
    qualified: bool
    """Of the files as published."""
    observed_only: bool
    dropped: tuple[str, ...]
    not_caught: dict[str, str]
    """Each such fault's outcome. Open faults are listed only where there are no others."""
    lock_current: bool
    not_collected: tuple[str, ...]
    """The files that plain `pytest` passes over."""
    moved: tuple[str, ...]
    """The candidate's own files that were removed, as pytest could not import them beside the new ones."""
    needs_python_m: bool
    """They import the source only where the project's folder is on the path."""


def publish(request: PublishRequest, runner: Runner, progress: Callable[[str], None]) -> Published:
    original = _choose(_checked_run(request.run), request)
    name, project = original.started.contract, find_project(Path.cwd())
    if name not in contract_names(project):
        project = find_project(request.run)
    with contract_turn(project, name, progress):
        return _publish(project, original, request, runner, progress)


def _publish(
    project: Path, original: Attempt, request: PublishRequest, runner: Runner, progress: Callable[[str], None]
) -> Published:
    contract = _unchanged_contract(project, original)
    candidate = {name: encode_source(text) for name, text in (original.candidate or {}).items()}
    _refuse_secrets(contract, candidate | original.candidate_data)
    paths = destinations(project, request.to, candidate, request.rename)
    prunes = request.sound_only or request.minimal
    _new_files(project, {paths[name]: None if prunes else data for name, data in candidate.items()})

    attempt, run, dropped = original, None, list[str]()
    if prunes:
        attempt, dropped, run = _judged_again(contract, original, request, runner, progress)
    verdict = verdict_of(attempt)
    files = {paths[name]: encode_source(text) for name, text in (attempt.candidate or {}).items()}
    data = destinations(project, request.to, attempt.candidate_data, None)
    modules, files = tuple(files), files | {data[name]: kept for name, kept in attempt.candidate_data.items()}
    tests = [
        paths.get(file, file) + "::" + rest
        for file, _, rest in (t.partition("::") for t in verdict.soundness.sound)
    ]

    progress("Running the tests in their new place")
    originals = originals_of(contract, {paths[name]: data for name, data in candidate.items()})
    placement = make_room(contract, files, tests, originals, runner)
    _unchanged_contract(project, attempt)
    removals = [FileChange(path, revision(originals[path]), None) for path in placement.moved]
    commit(project, [*_new_files(project, files), *removals], Backup.of_project(request.state, project))

    counted = {fault.id for fault in verdict.faults or verdict.open_faults}
    return Published(
        files=tuple(files),
        tests=len(tests),
        contract=contract.name,
        attempt=original.id,
        new_run=run,
        qualified=verdict.qualified,
        observed_only=bool(attempt.inputs and attempt.inputs.observed_only),
        dropped=tuple(dropped),
        not_caught={fault: outcome for fault, outcome in misses(verdict).items() if fault in counted},
        lock_current=_lock_is_current(contract),
        not_collected=tuple(path for path in modules if not is_collected(project, path)),
        moved=tuple(placement.moved),
        needs_python_m=placement.needs_python_m,
    )


def _checked_run(directory: Path) -> RunRecord:
    found = inspect_run(directory)
    if found.problems:
        raise XcbError(found.problems[0])
    assert found.run is not None
    return found.run


def _choose(run: RunRecord, request: PublishRequest) -> Attempt:
    """Of several attempts on one contract, the first of those that passed and caught the most."""
    named = [
        attempt
        for attempt in run.attempts.values()
        if attempt.candidate
        and request.attempt in (None, attempt.id)
        and request.contract in (None, attempt.started.contract)
    ]
    if not named:
        raise codes.PUBLISH_NO_CANDIDATE.error(*filter(None, (request.attempt, request.contract)))
    eligible = [attempt for attempt in named if request.sound_only or verdict_of(attempt).passed]
    if not eligible:
        reasons = ((attempt, verdict_of(attempt).diagnostic) for attempt in named)
        raise codes.PUBLISH_NOT_QUALIFIED.error(
            *(f"{attempt.started.contract} ({attempt.id}): {why.code}" for attempt, why in reasons if why)
        )
    if len(contracts := dict.fromkeys(attempt.started.contract for attempt in eligible)) > 1:
        raise codes.PUBLISH_AMBIGUOUS.error(*contracts)
    return max(eligible, key=lambda attempt: (verdict_of(attempt).passed, -len(misses(verdict_of(attempt)))))


def _unchanged_contract(project: Path, attempt: Attempt) -> LoadedContract:
    contract = load(project, attempt.started.contract)
    then, now = attempt.inputs.sources if attempt.inputs else {}, contract.sources
    if changed := [path for path in {**then, **now} if then.get(path) != now.get(path)]:
        raise codes.PUBLISH_SOURCE_CHANGED.error(*changed)
    return contract


def _refuse_secrets(contract: LoadedContract, files: Mapping[str, bytes]) -> None:
    """The receipts have a mask where a secret was. A value may also have become one since the run."""
    now = masked_data(contract, files)
    if holders := [name for name, data in now.items() if MASK.encode() in data]:
        raise codes.PUBLISH_HOLDS_SECRET.error(*holders)


def _new_files(project: Path, files: Mapping[str, bytes | None]) -> list[FileChange]:
    """Those that are not there yet. `None` is content that is not known yet, so its place must be free."""
    changes = [FileChange(path, None, data) for path, data in files.items()]
    present = conflicts(project, changes)
    if taken := [path for path in present if not holds(project / path, files[path])]:
        raise codes.PUBLISH_WOULD_OVERWRITE.error(*taken)
    return [change for change in changes if change.path not in present]


def _judged_again(
    contract: LoadedContract,
    original: Attempt,
    request: PublishRequest,
    runner: Runner,
    progress: Callable[[str], None],
) -> tuple[Attempt, list[str], str]:
    project = contract.project
    settings = {"sound_only": request.sound_only, "minimal": request.minimal, "derived_from": original.id}
    with ExitStack() as stack:
        # Opened at the first judgement, so that a refusal before it leaves no empty run.
        journal = cache(lambda: stack.enter_context(new_run(project, settings=settings)))

        def judge(files: Mapping[str, str]) -> Attempt:
            progress("Judging the remaining tests as a new attempt")
            return qualify_supplied(project, contract.name, files, runner, journal(), original.candidate_data)

        try:
            attempt, dropped = drop_tests(original, judge, minimal=request.minimal)
        except XcbError:
            stack.close()  # The new run is whole; a refusal to publish does not interrupt it.
            raise
        return attempt, dropped, os.path.relpath(journal().directory, project)


def _lock_is_current(contract: LoadedContract) -> bool:
    """A new file in a folder of reference tests is a change to the contract."""
    try:
        load_locked(contract.project, contract.name)
    except XcbError:
        return False
    return True
