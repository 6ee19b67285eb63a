"""What can be called, a sequence of such calls, and what it was seen to do. Values are source text."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import msgspec

from pytest_xcb.baseline.kinds import ValueKind

SUBJECT = "subject"
"""The variable that holds the instance under test."""
ARGUMENTS = "{*}"


@dataclass(frozen=True)
class Parameter:
    """One parameter of an operation: the values that it takes, and how it is passed."""

    name: str
    kind: ValueKind
    optional: bool = False
    passing: Literal["position", "keyword"] = "position"
    default: str | None = None


@dataclass(frozen=True, eq=False)
class Operation:
    """Something that a test can do: call a function or method, make an instance, or apply an operator."""

    name: str
    template: str
    """An expression or statement, with `{*}` for an argument list or `{0}`, `{1}` for operands."""
    parameters: tuple[Parameter, ...] = ()
    binds: str = ""
    statement: bool = False


@dataclass(frozen=True, eq=False)
class Target:
    """A function, or a class whose `members` are called on what one of its `entries` made."""

    name: str
    entries: tuple[Operation, ...]
    members: tuple[Operation, ...] = ()
    observers: tuple[Operation, ...] = ()
    """Reads of the instance's state, which end each sequence."""


@dataclass(frozen=True)
class Step:
    """One operation with its arguments."""

    operation: Operation
    arguments: tuple[str | None, ...] = ()
    """One for each parameter; `None` leaves it out."""

    @cached_property
    def passed(self) -> dict[Parameter, str]:
        passed, gap = {}, False
        for parameter, text in zip(self.operation.parameters, self.arguments, strict=True):
            positional = parameter.passing == "position"
            gap |= positional and text is None
            if text is not None and not (positional and gap):
                passed[parameter] = text
        return passed

    def code(self, texts: list[str] | None = None) -> str:
        """The step as Python, with `texts` in place of the arguments that it passes."""
        texts = list(self.passed.values()) if texts is None else texts
        if ARGUMENTS not in self.operation.template:
            operands = (f"({text})" if text.startswith("lambda") else text for text in texts)
            return self.operation.template.format(*operands)
        listed = (
            f"{parameter.name}={text}" if parameter.passing == "keyword" else text
            for parameter, text in zip(self.passed, texts, strict=True)
        )
        return self.operation.template.replace(ARGUMENTS, ", ".join(listed))

    def replacing(self, position: int, text: str | None) -> "Step":
        return Step(self.operation, (*self.arguments[:position], text, *self.arguments[position + 1 :]))


Origin = Literal["example", "boundary", "wrong_type", "search"]


@dataclass(frozen=True)
class Case:
    """A sequence of steps on one target, which becomes one test or one row of a table."""

    target: Target
    steps: tuple[Step, ...]
    origin: Origin = field(default="search", compare=False)

    @cached_property
    def code(self) -> str:
        return "\n".join(step.code() for step in self.steps)


class StepResult(msgspec.Struct, frozen=True):
    """What one step did: gave `value`, raised `error`, or neither where it made the subject."""

    arcs: frozenset[int]
    margins: tuple[int, ...]
    repeats: tuple[int, ...]
    """The arcs taken more than once, each with roughly how often."""
    effort: int
    """A digest of how often each arc was taken."""
    moves: tuple[str, ...]
    """How the subject's attributes changed."""
    value: str | None = None
    error: str | None = None
    deliberate: bool = False
    awaited: bool = False
    simplified: bool = False
    """Whether `value` is what `plain` makes of the result, rather than the result itself."""

    @property
    def accidental(self) -> bool:
        return self.error is not None and not self.deliberate


class Seen(msgspec.Struct, frozen=True):
    """What the probe observed when it ran a case: the result of each step, and the changed arguments."""

    outcomes: tuple[StepResult, ...]
    changed: tuple[tuple[int, int, str], ...]
    """The step, position and final value of each argument that was changed."""

    def behaviour(self) -> object:
        return [
            (each.value, each.error, each.awaited, each.simplified) for each in self.outcomes
        ], self.changed
