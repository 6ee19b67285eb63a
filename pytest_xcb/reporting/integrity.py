"""Checks a run's folder against itself: the chain of receipts, each verdict, and each report file."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pytest_xcb import __version__
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import reports as codes
from pytest_xcb.receipts import FOLDER, RunRecord, decode, read_receipt, read_run, receipt_paths
from pytest_xcb.reporting.document import build_report
from pytest_xcb.reporting.files import JSON, read_report, render_views
from pytest_xcb.reporting.model import RunEntry
from pytest_xcb.reporting.wording import attempt_name, some
from pytest_xcb.verdict.attempt import judge
from pytest_xcb.verdict.facts import Verdict
from pytest_xcb.verdict.rules import judge_runs

_WORDED = {"cautions", "limits", "label", "first", "second", "message", "next_action"}
"""Keys whose sentences another version may put differently."""
_GAPS_NAMED = 100


class IntegrityCheck(msgspec.Struct, frozen=True):
    """What `xcb verify` compared, and the problems that it found."""

    run: RunRecord | None
    """None where the receipts cannot be trusted, and then nothing more was checked."""
    files: tuple[str, ...]
    """The report files that were compared with the receipts."""
    problems: tuple[Diagnostic, ...]


def inspect_run(directory: Path) -> IntegrityCheck:
    paths = receipt_paths(directory)
    anchor, problems = _anchor(directory)
    if broken := list(_chain_problems(paths, anchor)):
        return IntegrityCheck(None, (), (*problems, *broken))
    run = read_run(directory)
    problems += _verdict_problems(run)
    if not (directory / JSON).is_file():
        return IntegrityCheck(run, (), tuple(problems))
    compared = dict(_file_problems(directory, run))
    return IntegrityCheck(run, tuple(compared), (*problems, *filter(None, compared.values())))


def _anchor(directory: Path) -> tuple[RunEntry | None, list[Diagnostic]]:
    """The report's record of the receipts. Without it, nothing shows whether the last ones are all there."""
    if not (directory / JSON).is_file():
        return None, [codes.RUN_UNREPORTED.about(directory.resolve().name)]
    try:
        runs = read_report(directory / JSON).runs
    except XcbError as error:
        return None, [error.diagnostic]
    return runs[0] if runs else None, []


def _chain_problems(paths: list[Path], anchor: RunEntry | None) -> Iterator[Diagnostic]:
    names: dict[int, str] = {}
    digests, vouched, edited = {}, {}, []
    for path in paths:
        name, (number, _, kind) = f"{FOLDER}/{path.name}", path.stem.partition("-")
        if not number.isdecimal() or int(number) in names or not path.is_file():
            edited.append(name)
            continue
        data, index = read_receipt(path), int(number)
        names[index], digests[index] = name, hashlib.sha256(data).hexdigest()
        try:
            receipt = decode(data, name)
        except XcbError as error:
            yield error.diagnostic
            continue
        vouched[index - 1] = receipt.previous
        if kind != receipt.fact.__struct_config__.tag:
            edited.append(name)
    edited += [names[index] for index in names if vouched.get(index, digests[index]) != digests[index]]
    if edited:
        yield codes.RECEIPT_EDITED.about(*sorted(set(edited)))
    last = max(names, default=0)
    if gone := _gaps(names, max(last, anchor.receipts if anchor else 0)):
        yield codes.RECEIPT_GONE.about(*gone)
    if anchor and 0 < last >= anchor.receipts and (last, digests[last]) != (anchor.receipts, anchor.head):
        detail = "The last receipt is not the one that report.json records, so one of the two was changed."
        yield codes.RECEIPT_EDITED.about(names[last], JSON, detail=detail)


def _gaps(names: dict[int, str], last: int) -> list[str]:
    # Bounded, because `last` may come from an edited file.
    numbers = range(1, min(last, len(names) + _GAPS_NAMED) + 1)
    return [f"{FOLDER}/{number:06}-*.json" for number in numbers if number not in names]


def _verdict_problems(run: RunRecord) -> list[Diagnostic]:
    writing = run.writing
    differing = [
        f"{attempt_name(attempt.started)} ({attempt.id})"
        for attempt in run.attempts.values()
        if attempt.verdict and _substance(attempt.verdict) != _substance(judge(attempt))
    ]
    differing += [
        f"{mutant.path}:{mutant.line} ({mutant.id})"
        for mutant in (
            *(run.scan.mutants if run.scan else ()),
            *(writing.invented_mutants if writing else ()),
        )
        if (mutant.outcome, mutant.caught_by) != judge_runs(mutant.sightings)
    ]
    differing += [
        name for name, trial in (writing.judgements() if writing else ()) if not trial.follows_from_runs()
    ]
    return [codes.VERDICT_DIFFERS.about(*differing)] if differing else []


def _substance(verdict: Verdict) -> object:
    """A verdict without its sentences, which are stored as they were worded at the time."""
    soundness = verdict.soundness
    return (
        (verdict.qualified, verdict.passed, verdict.setup_error, verdict.role_invocations),
        (verdict.fault_opportunities, verdict.qualified_detections, verdict.partial_observations),
        verdict.diagnostic and verdict.diagnostic.code,
        (soundness.sound, soundness.ignored, soundness.unsound),
        [(fault.id, fault.outcome, fault.caught_by) for fault in (*verdict.faults, *verdict.open_faults)],
    )


def _file_problems(directory: Path, run: RunRecord) -> Iterator[tuple[str, Diagnostic | None]]:
    report = build_report(run)
    ours = run.planned.settings.get("version", __version__) == __version__
    try:
        stored = msgspec.json.decode((directory / JSON).read_bytes())
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return  # Already reported as unreadable.
    keys = list(_differences(stored, msgspec.json.decode(msgspec.json.encode(report)), "", exact=ours))
    yield JSON, codes.REPORT_EDITED.about(JSON, detail=f"It differs at {some(keys)}.") if keys else None
    # Another version draws these differently, so only our own can be compared.
    for name, data in render_views(report, run) if ours else ():
        if (directory / name).is_file():
            yield name, None if (directory / name).read_bytes() == data else codes.REPORT_EDITED.about(name)


def _differences(stored: object, derived: object, at: str, exact: bool) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(derived, dict):
        for key in {**derived, **stored}:
            place = f"{at}.{key}" if at else key
            if key in stored and key in derived:
                if exact or key not in _WORDED:
                    yield from _differences(stored[key], derived[key], place, exact)
            elif exact:
                yield place
    elif isinstance(stored, list) and isinstance(derived, list) and len(stored) == len(derived):
        for index, (left, right) in enumerate(zip(stored, derived, strict=True)):
            yield from _differences(left, right, f"{at}[{index}]", exact)
    elif stored != derived:
        yield at or "the top"
