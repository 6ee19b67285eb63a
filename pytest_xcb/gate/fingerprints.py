"""Tells whether a test is the same as before, whatever it is called and however it is laid out."""

import ast
import doctest
import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.gate.additions import only_gained
from pytest_xcb.gate.definitions import Definitions, Function, defined_names
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.results import function_of

_CHECKING_WORDS = ("assert", "raises", "warns", "fail", "deprecated_call", "expect", "check", "verify")


class Inventory:
    """The tests of one side of a change."""

    def __init__(self, subject: Subject, tests: Sequence[str]) -> None:
        self._subject, self._definitions = subject, Definitions(subject)
        self._surroundings = cache(lambda path: _digest(self._definitions.surroundings(path)))
        self._tree = cache(lambda path: ast.parse(subject.text(path)))
        cases = defaultdict(list)
        for test in tests:
            cases[function_of(test)].append(test)
        self._fingerprints = {
            test: fingerprint
            for function, named in cases.items()
            for test, fingerprint in zip(named, self._of_cases(function, named), strict=True)
        }

    def unknown_to(self, other: "Inventory") -> list[str]:
        """Each test of `other` accounts for one of these, first of all for its namesake."""
        ours, theirs = self._fingerprints, other._fingerprints
        spare = Counter(found for test, found in theirs.items() if ours.get(test) != found)
        unknown = []
        for test, found in ours.items():
            if theirs.get(test) != found:
                spare[found] -= 1
                unknown += [test] * (spare[found] < 0)
        return unknown

    def is_same(self, test: str, other: "Inventory") -> bool:
        return self._fingerprints[test] == other._fingerprints.get(test)

    def equal_to(self, tests: Collection[str], other: "Inventory") -> set[str]:
        """Those of these tests that `other` has among `tests`, under their own names or under new ones."""
        named, theirs = set(tests), other._fingerprints
        renamed = {theirs[test] for test in named if test in theirs and test not in self._fingerprints}
        return {test for test, found in self._fingerprints.items() if test in named or found in renamed}

    def extends(self, test: str, earlier: "Inventory") -> bool:
        """Whether it has only gained checks, or statements at its end, and so catches all that it did."""
        path = test.partition("::")[0]
        now, then = self.code_of(test), earlier.code_of(test)
        if not now and test in self._fingerprints and (examples := earlier._examples(test)):
            return self._examples(test)[: len(examples)] == examples
        new, old = (
            [p for p in parts if isinstance(p, Function) and p.name == "test"] for parts in (now, then)
        )
        if test not in self._fingerprints or len(new) != 1 or len(old) != 1:
            return False
        heads = (
            _digest([own[0].args, *(p for p in parts if isinstance(p, ast.expr))])
            for own, parts in ((new, now), (old, then))
        )
        helpers = {_digest_of(part) for part in then if part is not old[0]} <= set(map(_digest_of, now))
        alike = helpers and len(set(heads)) == 1 and self._surroundings(path) == earlier._surroundings(path)
        return alike and only_gained(old[0], new[0])

    def code_of(self, test: str) -> list[ast.AST]:
        return self._definitions.parts(function_of(test))

    def asserts_nothing(self, test: str) -> bool:
        nodes = [node for part in self.code_of(test) for node in ast.walk(part)]
        words = [getattr(node, "attr", None) or getattr(node, "id", "") for node in nodes]
        checks = any(check in word.lower() for word in words for check in _CHECKING_WORDS)
        asserts = any(isinstance(node, ast.Assert | ast.Raise) for node in nodes)
        return bool(nodes) and not checks and not asserts

    def _of_cases(self, function: str, cases: list[str]) -> list[str]:
        path, definitions = function.partition("::")[0], self._definitions
        parts = definitions.parts(function)
        if not parts:
            examples = self._examples(function)
            return [_hash(repr(examples)) if examples else case for case in cases]
        tables = [part for part in parts if _is_parametrize(part)]
        rows = self._rows(tables[0], path) if len(tables) == 1 else []
        if len(rows) != len(cases):
            whole = self._surroundings(path) + _digest(parts)
            return [whole + case.removeprefix(function) for case in cases]
        # Each case stands on its own row, so that a row added to the table leaves the others unchanged.
        shared = self._surroundings(path) + _digest(definitions.parts(function, apart=tables))
        return [shared + _digest(definitions.used_by(row, path)) for row in rows]

    def _rows(self, table: ast.AST, path: str) -> list[ast.expr]:
        """Those of a list that is written out, in the decorator or in a constant."""
        assert isinstance(table, ast.Call)
        given = [*table.args[1:2], *(word.value for word in table.keywords if word.arg == "argvalues")]
        values = next(iter(given), None)
        if isinstance(values, ast.Name):
            values = self._definitions.assigned(values.id, path)
        return values.elts if isinstance(values, ast.List | ast.Tuple) else []

    def _examples(self, test: str) -> list[object]:
        """A doctest's examples, without the prose between them. Empty for any other test."""
        path, _, name = test.partition("::")
        with suppress(XcbError, KeyError, ValueError):
            if path.endswith(".py"):
                text = _docstring(self._tree(path), name.split("."))
            else:
                text = self._subject.files[path].decode(errors="replace")
            return [
                (each.source, each.want, each.options) for each in doctest.DocTestParser().get_examples(text)
            ]
        return []


def _is_parametrize(part: ast.AST) -> bool:
    return isinstance(part, ast.Call) and getattr(part.func, "attr", None) == "parametrize"


def _docstring(module: ast.Module, dotted: list[str]) -> str:
    """Of the definition that the longest ending of a doctest's name leads to, or else of the module."""
    for start in range(1, len(dotted)):
        holder: ast.AST | None = module
        for name in dotted[start:]:
            holder = defined_names(getattr(holder, "body", ())).get(name, [None])[-1]
        if isinstance(holder, Function | ast.ClassDef):
            return ast.get_docstring(holder) or ""
    return ast.get_docstring(module) or ""


def _digest(parts: Iterable[ast.AST]) -> str:
    return _hash("".join(sorted(map(_digest_of, parts))))


@cache
def _digest_of(part: ast.AST) -> str:
    return _hash(ast.dump(part))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
