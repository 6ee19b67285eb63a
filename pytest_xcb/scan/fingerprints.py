"""Tells whether a test is the same as before, wherever its file has moved and however it is laid out."""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from pytest_xcb.contracts.text import decode_source, parse_source
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.scan.subject import Subject

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_CHECKING_WORDS = ("assert", "raises", "warns", "fail", "deprecated_call", "expect", "check", "verify")


class TestIndex:
    """The definitions in a project's test files, helpers and conftests."""

    __test__ = False

    def __init__(self, subject: Subject) -> None:
        self._names: dict[str, dict[str, list[ast.stmt]]] = {}
        self._digests: dict[int, str] = {}
        self._fingerprints: dict[str, str | None] = {}
        for path in sorted(subject.test_side):
            with suppress(XcbError):
                self._names[path] = _definitions(
                    parse_source(decode_source(subject.files[path], path), path).body
                )

    def fingerprint(self, test: str) -> str:
        """Over its own code, its case, and the fixtures, helpers and constants that it uses."""
        function, _, case = test.partition("[")
        if function not in self._fingerprints:
            digests = sorted(map(self._digest, self._parts(function)))
            self._fingerprints[function] = (
                hashlib.sha256("".join(digests).encode()).hexdigest() if digests else None
            )
        known = self._fingerprints[function]
        return f"{known}{function.partition('::')[2]}[{case}" if known else test

    def asserts_nothing(self, test: str) -> bool:
        nodes = [node for part in self._parts(test.partition("[")[0]) for node in ast.walk(part)]
        words = [getattr(node, "attr", None) or getattr(node, "id", "") for node in nodes]
        checks = any(check in word.lower() for word in words for check in _CHECKING_WORDS)
        return (
            bool(nodes) and not checks and not any(isinstance(node, ast.Assert | ast.Raise) for node in nodes)
        )

    def _digest(self, node: ast.AST) -> str:
        if id(node) not in self._digests:
            self._digests[id(node)] = hashlib.sha256(ast.dump(node).encode()).hexdigest()
        return self._digests[id(node)]

    def _parts(self, function: str) -> list[ast.AST]:
        path, *names = function.split("::")
        if path not in self._names or not names:
            return []
        pending = [(path, node) for node in self._names[path].get(names[0], ())]
        parts: dict[int, ast.AST] = {}
        visited: set[int] = set()
        while pending:
            home, definition = pending.pop()
            if id(definition) in visited:
                continue
            visited.add(id(definition))
            for part in _relevant(definition, names):
                parts[id(part)] = part
                pending += [found for name in _used_names(part) for found in self._look_up(name, home)]
        return list(parts.values())

    def _look_up(self, name: str, home: str) -> list[tuple[str, ast.stmt]]:
        """In its own file, else in the conftests above it and any helper that it imports from."""
        own = self._names[home].get(name, [])
        if own and not all(isinstance(node, ast.ImportFrom) for node in own):
            return [(home, node) for node in own]
        stems = {(getattr(node, "module", None) or "__init__").rpartition(".")[2] for node in own}
        return [
            (path, node)
            for path, names in self._names.items()
            if _offers(path, home, stems)
            for node in names.get(name, ())
            if not isinstance(node, ast.ImportFrom)
        ]


def _offers(path: str, home: str, imported: set[str]) -> bool:
    *folders, stem = path.removesuffix(".py").split("/")
    if imported:
        return stem in imported or (stem == "__init__" and bool(folders) and folders[-1] in imported)
    return stem == "conftest" and home.startswith(path.removesuffix("conftest.py"))


def _definitions(body: list[ast.stmt]) -> dict[str, list[ast.stmt]]:
    names: dict[str, list[ast.stmt]] = defaultdict(list)
    for node in body:
        if isinstance(node, _Function | ast.ClassDef):
            if ast.get_docstring(node) is not None:
                node.body = node.body[1:]
            names[node.name].append(node)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                names[alias.asname or alias.name].append(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            for target in ast.walk(node):
                if isinstance(target, ast.Name) and isinstance(target.ctx, ast.Store):
                    names[target.id].append(node)
    return dict(names)


def _relevant(definition: ast.stmt, names: list[str]) -> Iterator[ast.AST]:
    """Of a class, all but its other tests."""
    if isinstance(definition, ast.ClassDef):
        yield from (*definition.bases, *definition.decorator_list)
        for member in definition.body:
            if not (isinstance(member, _Function) and member.name.startswith("test")) or member.name in names:
                yield from _relevant(member, names)
    elif not isinstance(definition, ast.ImportFrom):
        yield definition


def _used_names(part: ast.AST) -> set[str]:
    nodes = list(ast.walk(part))
    return {n.id for n in nodes if isinstance(n, ast.Name)} | {n.arg for n in nodes if isinstance(n, ast.arg)}
