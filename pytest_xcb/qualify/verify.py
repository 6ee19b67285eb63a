"""`xcb verify --rerun`: runs each stored candidate against the frozen faults again. No model is called."""

from collections.abc import Iterator
from pathlib import Path

from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import reports as codes
from pytest_xcb.masking import MASK
from pytest_xcb.qualify.pipeline import qualify_supplied
from pytest_xcb.receipts import RunRecord
from pytest_xcb.reporting.document import verdict_of
from pytest_xcb.reporting.wording import attempt_name, some
from pytest_xcb.runner.pool import Runner
from pytest_xcb.verdict.facts import Attempt, Inputs, Verdict
from pytest_xcb.verdict.rules import Soundness


def rerunnable(run: RunRecord) -> list[Attempt]:
    """The attempts whose candidate ran. One that was cut short earlier claims nothing of its tests."""
    return [attempt for attempt in run.attempts.values() if attempt.candidate and attempt.runs]


def rerun(project: Path, attempt: Attempt, runner: Runner) -> Diagnostic | None:
    """What stands against the attempt's stored results, if anything."""
    assert attempt.inputs and attempt.candidate
    name = attempt.started.contract
    try:
        contract = load_locked(project, name)
    except XcbError as error:
        found = error.diagnostic
        return codes.RERUN_CONTRACT_CHANGED.about(
            name, *found.subjects, detail=f"{found.code}: {found.message}"
        )
    if contract.digest != attempt.inputs.digest:
        changed = some(_changes(attempt.inputs, contract)) or "its reference tests, support files or settings"
        return codes.RERUN_CONTRACT_CHANGED.about(name, detail=f"Changed: {changed}.")
    stored = {name: text.encode(errors="replace") for name, text in attempt.candidate.items()}
    if masked := [name for name, data in (stored | attempt.candidate_data).items() if MASK.encode() in data]:
        return codes.RERUN_MASKED.about(*masked)
    again = verdict_of(
        qualify_supplied(project, name, attempt.candidate, runner, data=attempt.candidate_data)
    )
    if again.diagnostic and (again.setup_error or again.diagnostic.cause in ("host", "drift", "interrupted")):
        return again.diagnostic
    if differences := list(_differences(verdict_of(attempt), again)):
        return codes.RERUN_DIFFERS.about(
            *differences, detail=f"In {attempt_name(attempt.started)} ({attempt.id})."
        )
    return None


def _changes(then: Inputs, now: LoadedContract) -> Iterator[str]:
    yield from (
        path for path in {**then.sources, **now.sources} if then.sources.get(path) != now.sources.get(path)
    )
    if then.requirements != now.requirements:
        yield "requirements.md"
    before = {fault.id: (fault.patch, fault.open) for fault in then.faults}
    after = {fault.id: (fault.patch, fault.open) for fault in now.faults}
    yield from (f"fault {id}" for id in before | after if before.get(id) != after.get(id))


def _differences(stored: Verdict, again: Verdict) -> Iterator[str]:
    """Only what the tests did is compared: the rerun has no roles, so its verdict may be another."""
    outcomes = {fault.id: fault for fault in (*again.faults, *again.open_faults)}
    judged = [fault for fault in (*stored.faults, *stored.open_faults) if fault.outcome != "not_run"]
    for fault in judged:
        now = outcomes[fault.id]
        if now.outcome != fault.outcome:
            yield f"{fault.id}: was {fault.outcome}, now {now.outcome}"
    cut_short = stored.diagnostic is not None and stored.diagnostic.cause in ("host", "interrupted")
    if judged or not cut_short:
        before, after = _standing(stored.soundness), _standing(again.soundness)
        for test in before | after:
            if before.get(test) != after.get(test):
                yield f"{test}: was {before.get(test, 'absent')}, now {after.get(test, 'absent')}"


def _standing(soundness: Soundness) -> dict[str, str]:
    kinds = {"sound": soundness.sound, "ignored": soundness.ignored, "unsound": tuple(soundness.unsound)}
    return {test: kind for kind, tests in kinds.items() for test in tests}
