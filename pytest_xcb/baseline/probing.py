"""Runs cases in the sandboxed probe, and validates the results, which come from untrusted code."""

import ast
import builtins
import functools
import json
from collections.abc import Sequence
from importlib import resources

import msgspec
from msgspec.structs import replace

from pytest_xcb.baseline.cases import Case, Seen
from pytest_xcb.baseline.literals import literal
from pytest_xcb.baseline.surface import Surface
from pytest_xcb.masking import MASK
from pytest_xcb.roles.session import Probe

_BATCH = 25
"""Cases in one probe test. One that kills its process costs the rest of its batch."""
_DRIVER = """
import pytest

JOB = json.loads({job!r})


@functools.cache
def recorder():
    return CaseRecorder(JOB["modules"], JOB["names"], JOB["gauged"])


@pytest.mark.parametrize("batch", range(len(JOB["batches"])))
def test_record(batch, record_property):
    record_property(f"batch{{batch}}", recorder().record(JOB["batches"][batch]))
"""


@functools.cache
def own_text(module: str) -> str:
    return resources.files(__package__).joinpath(f"{module}.py").read_text(encoding="utf-8")


@functools.cache
def _harness() -> str:
    trees = [ast.parse(own_text(module)) for module in ("kit", "tracer", "recorder")]
    return '"PYTEST_DONT_REWRITE"\n' + "\n".join(
        ast.unparse(node)
        for tree in trees
        for node in tree.body
        if not (isinstance(node, ast.ImportFrom) and str(node.module).startswith(__package__))
    )


def observe(
    probe: Probe, surface: Surface, cases: Sequence[Case], *, seed: int = 0, gauged: bool = False
) -> dict[Case, Seen]:
    """What each usable case did, run in the order given."""
    pending = [cases[start : start + _BATCH] for start in range(0, len(cases), _BATCH)]
    seen: dict[Case, Seen] = {}
    for _ in range(3):
        if not pending:
            break
        job = {"modules": surface.modules, "names": surface.names, "gauged": gauged}
        job["batches"] = [[_steps(case) for case in batch] for batch in pending]
        text = _harness() + _DRIVER.format(job=json.dumps(job))
        result = probe({"test_xcb_baseline_probe.py": text}, seed=seed, cpu_seconds=2.0)
        recorded = {name: value for test in result.tests.values() for name, value in test.properties.items()}
        for index, batch in enumerate(pending):
            seen |= _checked(batch, recorded.get(f"batch{index}", ""), surface)
        # If a case ended the process, the batches after it never ran.
        pending = pending[len(result.tests) + 1 :] if result.ending != "complete" else []
    return seen


def _steps(case: Case) -> list[object]:
    return [
        (
            step.code([f"_{n}" for n in range(len(step.passed))]),
            list(step.passed.values()),
            step.operation.binds,
        )
        for step in case.steps
    ]


def _checked(batch: Sequence[Case], recorded: str, surface: Surface) -> dict[Case, Seen]:
    try:
        reports = msgspec.json.decode(recorded, type=list[Seen | None])
    except (msgspec.MsgspecError, UnicodeError):
        return {}
    checked = {}
    for case, seen in zip(batch, reports, strict=False):
        try:
            if seen is not None:
                checked[case] = _respelled(case, seen, surface)
        except ValueError:
            continue
    return checked


def _respelled(case: Case, seen: Seen, surface: Surface) -> Seen:
    """`seen` with each text made anew from its parsed value. Raises `ValueError` if it cannot be."""
    if not 0 < len(seen.outcomes) <= len(case.steps):
        raise ValueError("not the steps that were asked for")
    for step, outcome in zip(case.steps, seen.outcomes, strict=False):
        if outcome.error is None and outcome.value is None and not step.operation.binds:
            raise ValueError("no outcome")
        if MASK in (outcome.value or ""):
            raise ValueError("a secret")
        if outcome.error is not None and not _is_error(outcome.error, surface):
            raise ValueError("not an exception that a test can name")
    for step_index, position, text in seen.changed:
        if MASK in text:
            raise ValueError("a secret")
        if not (0 <= step_index < len(seen.outcomes) and 0 <= position < len(case.steps[step_index].passed)):
            raise ValueError("no such argument")
    return Seen(
        tuple(
            each if each.value is None else replace(each, value=literal(each.value)) for each in seen.outcomes
        ),
        tuple((step_index, position, literal(text)) for step_index, position, text in seen.changed),
    )


def _is_error(name: str, surface: Surface) -> bool:
    built_in = vars(builtins).get(name)
    return name in surface.names or (isinstance(built_in, type) and issubclass(built_in, Exception))
