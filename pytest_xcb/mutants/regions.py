"""Parts of a module's text that share a label, and the look-up of a mutation's label."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pytest_xcb.mutants.source import ModuleText, Mutation

# The edit that drops an argument also takes these from around it.
_PUNCTUATION = " \t\n,()@"


class Region(NamedTuple):
    """A node whose mutants get a label. The other fields narrow it to some of them."""

    node: ast.AST
    label: str
    operators: Collection[str] = ()
    replacement: str | None = None
    only_recased: bool = False

    def takes(self, mutation: Mutation, original: str) -> bool:
        if self.only_recased and mutation.replacement.lower() != original.lower():
            return False
        by_operator = not self.operators or mutation.operator in self.operators
        return by_operator and self.replacement in (None, mutation.replacement.strip())


class Regions:
    """Regions, indexed by their lines."""

    def __init__(self, source: ModuleText, regions: Iterable[Region]) -> None:
        self._source = source
        self._by_line: dict[int, list[tuple[int, int, Region]]] = defaultdict(list)
        for region in regions:
            first = next(iter(getattr(region.node, "decorator_list", ())), region.node)
            start, end = source.start(first), source.end(region.node)
            for line in range(source.position(start)[0], source.position(end)[0] + 1):
                self._by_line[line].append((start, end, region))

    def label(self, mutation: Mutation) -> str:
        """That of the first region that holds the whole mutation; empty if none does."""
        edited = self._source.text[mutation.start : mutation.end]
        start = mutation.end - len(edited.lstrip(_PUNCTUATION))
        end = start + len(edited.strip(_PUNCTUATION))
        for first, last, region in self._by_line.get(self._source.position(start)[0], ()):
            if first <= start and end <= last and region.takes(mutation, edited):
                return region.label
        return ""


def dotted(node: ast.AST) -> str:
    """A chain of names without its calls: `a.b(1).c` gives `a.b.c`. What is no name is left empty."""
    parts = []
    while isinstance(node, ast.Attribute | ast.Call | ast.Await):
        if isinstance(node, ast.Attribute):
            parts.append(node.attr)
        node = node.func if isinstance(node, ast.Call) else node.value
    return ".".join([getattr(node, "id", ""), *reversed(parts)])
