"""`xcb faults from-git`: a project's past bugs, brought back by reversing their fixes."""

from collections.abc import Sequence

from pytest_xcb.authoring.reversal import Commit, History, PassedOver
from pytest_xcb.authoring.selection import SAME_AS, FaultSelection, Frozen, Note, why
from pytest_xcb.budget import Budget
from pytest_xcb.contracts.faults import fault_id
from pytest_xcb.diagnostics import contracts as codes

_SHARE_FOR_READING = 0.2
"""Of a budget. It takes longer to demonstrate a fault than to find one."""


def from_git(
    selection: FaultSelection, revisions: Sequence[str], depth: int, budget: Budget | None = None
) -> Frozen:
    """With no `revisions`, it looks at the last `depth` commits that changed a source, the newest first."""
    history, budget = History(selection.bare), budget or Budget(None)
    commits = history.named(revisions) if revisions else history.recent(depth)
    for path, data in selection.snapshot.faults.items():
        selection.admit(path, data)
    written = list(selection.files)
    reasons, offered = _offer(selection, history, commits, budget, chosen=bool(revisions))
    verdicts = selection.judge_within(budget) if selection.files else {}
    if not verdicts.keys() >= set(written) or (offered and not verdicts):
        raise codes.BUDGET_TOO_SHORT.error(selection.bare.name)
    selection.require_demonstrated({path: verdicts[path] for path in written})
    recovered = []
    for path, commit in offered.items():
        if path not in verdicts:
            del selection.files[path]
        elif verdicts[path].outcome == ("caught" if selection.bare.reference_tests else "missed"):
            selection.file_as(path, verdicts[path])
            recovered.append(commit)
        else:
            del selection.files[path]
            reasons[commit] = why(verdicts[path])
    passed_over = [Note(f"{c.sha[:10]} {c.subject}", reasons[c]) for c in commits if c in reasons]
    searched = _how_far(commits, {*reasons, *recovered})
    known = set(map(fault_id, selection.files))
    present = (c.fault in known or reasons.get(c, "").removeprefix(SAME_AS) in known for c in commits)
    if not selection.files or (revisions and not any(present)):
        lines = [*(f"{note.id}: {note.reason}" for note in passed_over), searched]
        detail = "\n".join(lines) if commits else "No commit changes them."
        raise codes.NO_FAULT_FOUND.error(*selection.snapshot.sources, detail=detail)
    frozen = selection.freeze()
    frozen.passed_over, frozen.searched = passed_over, searched
    frozen.recovered = [Note(commit.fault, commit.subject) for commit in recovered]
    return frozen


def _offer(
    selection: FaultSelection, history: History, commits: Sequence[Commit], budget: Budget, *, chosen: bool
) -> tuple[dict[Commit, str], dict[str, Commit]]:
    """Why each commit is passed over, and the others by the path of their fault."""
    reasons: dict[Commit, str] = {}
    offered: dict[str, Commit] = {}
    for commit in commits:
        if budget.seconds is not None and budget.elapsed > budget.seconds * (
            _SHARE_FOR_READING if offered else 1
        ):
            break
        path = selection.path_for(f"{commit.fault}.patch")
        try:
            patch = history.reversal(commit, chosen=chosen)
        except PassedOver as reason:
            reasons[commit] = str(reason)
            continue
        if refusal := selection.offer(path, f"Reverses {commit.sha}: {commit.subject}\n\n{patch}".encode()):
            reasons[commit] = "it is a fault already" if refusal.endswith(commit.fault) else refusal
        else:
            offered[path] = commit
    return reasons, offered


def _how_far(commits: Sequence[Commit], settled: set[Commit]) -> str:
    done = next((n for n, commit in enumerate(commits) if commit not in settled), None)
    if done is None:
        return f"Looked at {len(commits)} of {len(commits)} commits."
    return (
        f"The time ran out after the newest {done} of {len(commits)} commits, at {commits[done].sha[:10]}."
        " Raise `--budget` to go further."
    )
