"""Runs cases inside the probe and says what each step did.

This text is copied into the probe file after `kit` and `tracer`; the host never calls it.
"""

import collections
import contextlib
import dis
import functools
import importlib
import inspect
import json
import os
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

from pytest_xcb.baseline.kit import AsyncStub, Clock, Stub, plain, wait
from pytest_xcb.baseline.tracer import Tracer, Unusable

_LONGEST = 400
_CONTAINERS = (list, dict, set, collections.deque, collections.OrderedDict)
_RAISE = dis.opmap["RAISE_VARARGS"]


class CaseRecorder:
    """Imports the source, runs each case's steps under a `Tracer`, and returns their results as data."""

    def __init__(self, modules: list[str], names: dict[str, list[str]], gauged: bool) -> None:
        sys.dont_write_bytecode = True  # A lazy import must not look like a step that writes files.
        self._globals: dict[str, Any] = {"Stub": Stub, "AsyncStub": AsyncStub}
        for alias, (module, name) in names.items():
            with contextlib.suppress(Exception):
                self._globals[alias] = getattr(importlib.import_module(module), name)
        self._errors = {
            value: alias
            for alias, value in self._globals.items()
            if isinstance(value, type) and issubclass(value, Exception)
        }
        loaded = [sys.modules[module] for module in modules if module in sys.modules]
        self._places = [os.getcwd(), *(os.path.dirname(module.__file__ or "") for module in loaded)]
        self._tracer = Tracer(loaded, gauged)

    def record(self, cases: list[Any]) -> str:
        return json.dumps([self._try(steps) for steps in cases])

    def _try(self, steps: list[Any]) -> dict[str, Any] | None:
        try:
            with self._tracer.case():
                seen = self._run(steps)
        except (Exception, Unusable, SystemExit):
            return None
        return None if self._tracer.spoiled else seen

    def _run(self, steps: list[Any]) -> dict[str, Any]:
        scope = {**self._globals, "clock": Clock()}
        outcomes, watched = [], []
        state: dict[str, Any] = {}
        for step, (form, texts, binds) in enumerate(steps):
            for position, text in enumerate(texts):
                value = scope[f"_{position}"] = eval(_compiled(text), scope)
                if isinstance(value, list | dict | set | bytearray | Stub):
                    watched.append((step, position, value, repr(plain(value))))
            self._tracer.arcs, self._tracer.margins = {}, set()
            outcome = self._step(form, scope, binds)
            outcome["arcs"] = [hash(arc) for arc in self._tracer.arcs]
            outcome["margins"] = sorted(hash(margin) for margin in self._tracer.margins)
            outcome["repeats"] = [
                hash((arc, count if count < 5 else 5 + count.bit_length()))
                for arc, count in self._tracer.arcs.items()
                if count > 1
            ]
            outcome["effort"] = hash(frozenset(self._tracer.arcs.items()))
            before, state = state, _state(scope.get(steps[0][2]))
            outcome["moves"] = sorted(_moves(before, state))
            outcomes.append(outcome)
            if binds and "error" in outcome:
                break
        changed = [
            (step, position, self._literal(value))
            for step, position, value, given in watched
            if repr(plain(value)) != given
        ]
        return {"outcomes": outcomes, "changed": changed}

    def _step(self, form: str, scope: dict[str, Any], binds: str) -> dict[str, Any]:
        outcome: dict[str, Any] = {}
        try:
            value = eval(_compiled(form), scope)
            if binds:
                scope[binds] = value
                return outcome
            if inspect.isawaitable(value) or hasattr(value, "__aiter__"):
                outcome["awaited"] = True
                value = wait(value)
            outcome["simplified"] = True  # A generator may fail only now.
            shown = plain(value)
        except (MemoryError, RecursionError):
            raise Unusable from None
        except Exception as error:
            return {**outcome, "error": self._name(error), "deliberate": self._deliberate(error)}
        return {**outcome, "simplified": not _same(value, shown), "value": self._literal(shown)}

    def _literal(self, value: Any) -> str:
        text = repr(plain(value))
        if (
            len(text) > _LONGEST
            or " at 0x" in text
            or any(place in text for place in self._places if place[1:])
        ):
            raise Unusable
        return text

    def _name(self, error: Exception) -> str:
        """The nearest class of the error that a test can import."""
        kind = next(k for k in type(error).__mro__ if k in self._errors or k.__module__ == "builtins")
        return self._errors.get(kind, kind.__name__)

    def _deliberate(self, error: Exception) -> bool:
        """Whether a `raise` of the source or a stub made it, rather than an operation that went wrong."""
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        if last is None or last.tb_frame.f_code.co_code[last.tb_lasti] != _RAISE:
            return False
        return self._tracer.owns(last.tb_frame) or last.tb_frame.f_code is Stub.__call__.__code__


@functools.cache
def _compiled(text: str) -> CodeType:
    try:
        return compile(text, "<case>", "eval")
    except SyntaxError:
        return compile(text, "<case>", "exec")


def _state(subject: object) -> dict[str, Any]:
    """A copy of the simple parts of an instance's state. It guides the search and is never asserted."""
    return {
        name: list(value) if type(value) in _CONTAINERS else value
        for name, value in getattr(subject, "__dict__", {}).items()
        if type(value) in (*_CONTAINERS, bool, int, float, str, bytes, type(None))
    }


def _moves(before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    """Which attributes changed, and roughly from what to what."""
    for name in before.keys() & after.keys():
        old, new = before[name], after[name]
        if old is not new and repr(old) != repr(new):
            yield f"{name}:{_magnitude(old)}>{_magnitude(new)}"


def _magnitude(value: Any) -> str:
    size = len(value) if isinstance(value, list | str | bytes) else value
    return "" if size is None else str(size) if size in (0, 1, 2, 3) else "+"


def _same(value: Any, shown: Any) -> bool:
    if type(value) is not type(shown):
        return False
    if isinstance(value, dict):
        return _same(list(value.items()), list(shown.items()))
    if isinstance(value, list | tuple):
        return len(value) == len(shown) and all(map(_same, value, shown))
    return bool(value == shown)
