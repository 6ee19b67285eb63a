"""What a run would send and could spend. Nothing is started."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.qualify.plan import PlannedAttempt, Setup
from pytest_xcb.verdict.facts import ROLES, Role

_PLACEHOLDERS: Mapping[Role, Mapping[str, Any]] = {
    "architect": {"plan": "<the architect's answer>"},
    "author": {"files": [{"path": "<file name>", "content": "<the author's answer>"}]},
}


def describe(
    project: Path, setup: Setup, entries: Sequence[PlannedAttempt], cap: int | None
) -> Iterator[str]:
    shown = set()
    for entry in entries:
        if not entry.most_invocations or (entry.contract, entry.arm) in shown:
            continue
        shown.add((entry.contract, entry.arm))
        briefing = setup.briefing(load_locked(project, entry.contract), entry.arm)
        for turn, role in enumerate(ROLES):
            request = briefing.request(role, {earlier: _PLACEHOLDERS[earlier] for earlier in ROLES[:turn]})
            title = f"{entry.contract}, {entry.name}, {role}"
            yield f"===== {title}: instructions =====\n{request.instructions}\n"
            yield f"===== {title}: prompt =====\n{request.prompt}"
    most = sum(entry.most_invocations for entry in entries)
    attempts = f"{len(entries)} attempt{'' if len(entries) == 1 else 's'}"
    most = most if cap is None else min(most, cap)
    yield f"Dry run: {attempts}, at most {most} role invocations. Nothing was started."
