"""Gives a run that imported the unchanged sources the state that it would have with a mutant.

The two states differ only in the changed functions' code, provided that nothing has yet run or examined it.
"""

import gc
import sys
from collections import defaultdict
from importlib.machinery import SourceFileLoader
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

from pytest_xcb.runner.child.entering import with_nested
from pytest_xcb.runner.child.history import History

_SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}


class NotSwappable(Exception):
    """The change may already have made a difference."""


class CodeSwap:
    """The imported sources' functions, listed once in a checkpoint, for each fork to change its own."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._functions: dict[CodeType, list[FunctionType]] = defaultdict(list)
        held = set(history.inspected)
        gc.unfreeze()  # Frozen objects are not listed.
        for found in gc.get_objects():
            if type(found) is FunctionType and found.__code__.co_filename in history.imported:
                self._functions[found.__code__].append(found)
                if found.__globals__.get("__file__") not in history.imported:
                    held.add(found.__code__)  # The history has missed its calls.
            elif attribute := _SUSPENDED.get(type(found)):
                held.add(getattr(found, attribute))
        # Whoever holds a code object may also have read, or be about to run, the code nested in it.
        held = {code for code in held if code.co_filename in history.imported}
        self._used = history.entered | {inner for code in held for inner in with_nested(code)}
        self._used.update(*history.modules.values())
        self._constants = {
            path: _constants(code) for path, codes in history.modules.items() for code in codes
        }
        self._unswappable = history.read | {
            source for path, source in history.imported.items() if set(history.modules[path]) != {_load(path)}
        }

    def swap(self, mutated: str) -> None:
        """This source now holds a mutant. If it is not yet imported, there is nothing to do."""
        if mutated in self._unswappable:
            raise NotSwappable
        for path, source in self._history.imported.items():
            if source == mutated:
                new = self._replace(self._history.modules[path][0], _load(path), path)
                sys.audit("exec", new)  # As an import would: an observer must learn of the new functions.

    def _replace(self, old: CodeType, new: CodeType, path: str) -> CodeType:
        """Returns the code that now stands for `old`."""
        if old == new:
            return old
        if _own_part(old) == _own_part(new):
            pairs = zip(old.co_consts, new.co_consts, strict=True)
            constants = (self._replace(a, b, path) if isinstance(a, CodeType) else a for a, b in pairs)
            new = new.replace(co_consts=tuple(constants))
        elif _signature(old) == _signature(new) and self._used.isdisjoint(with_nested(old)):
            new = _sharing(self._constants[path], new)
        else:
            raise NotSwappable
        # The functions around the change are given new code too, or they would make the old one again.
        for function in self._functions.get(old, ()):
            if function.__code__.co_filename == path:
                function.__code__ = new
        return new


def _load(path: str) -> CodeType:
    code = SourceFileLoader("source", path).get_code("source")
    assert code is not None
    return code


def _constants(module: CodeType) -> dict[str, object]:
    """By their `repr`, which tells 1 from 1.0 and `True`."""
    return {repr(c): c for code in with_nested(module) for c in code.co_consts if not isinstance(c, CodeType)}


def _sharing(constants: dict[str, object], code: CodeType) -> CodeType:
    """The equal literals of a module are one object, and code that compares them with `is` relies on that."""
    shared = (
        _sharing(constants, c) if isinstance(c, CodeType) else constants.get(repr(c), c)
        for c in code.co_consts
    )
    return code.replace(co_consts=tuple(shared))


def _own_part(code: CodeType) -> object:
    """Without the nested code, and without columns: those of a `def` end where its last line does."""
    constants = tuple(CodeType if isinstance(constant, CodeType) else constant for constant in code.co_consts)
    return code.replace(co_consts=constants, co_linetable=b""), list(code.co_lines())


def _signature(code: CodeType) -> object:
    """What `inspect` can tell of a function without counting as a use, and what its closure must fit."""
    counts = code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount
    starred = (code.co_flags & (CO_VARARGS | CO_VARKEYWORDS)).bit_count()
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
    return code.co_qualname, code.co_firstlineno, code.co_flags, code.co_freevars, counts, names
