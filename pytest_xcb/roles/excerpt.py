"""Cuts a source down to the functions under contract and what they use."""

import ast
from collections.abc import Mapping, Sequence

from pytest_xcb.source.text import parse_source, split_lines

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def excerpts(sources: Mapping[str, str], functions: Sequence[str]) -> dict[str, str]:
    """Other top-level definitions become blank lines, so that line numbers still hold."""
    if not functions:
        return dict(sources)
    trees = {path: parse_source(text, path) for path, text in sources.items()}
    statements = [node for tree in trees.values() for node in tree.body]
    needed = {part for function in functions for part in function.split(".")}
    known: set[str] | None = None
    while needed != known:
        known = set(needed)
        for node in statements:
            if not isinstance(node, _Definition) or node.name in known:
                needed |= {found.id for found in ast.walk(node) if isinstance(found, ast.Name)}
    return {path: _without_others(sources[path], tree, needed) for path, tree in trees.items()}


def _without_others(text: str, tree: ast.Module, needed: set[str]) -> str:
    lines = split_lines(text)
    for node in tree.body:
        if isinstance(node, _Definition) and node.name not in needed:
            first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            for index in range(first - 1, node.end_lineno or first):
                lines[index] = "\n"
    return "".join(lines)
