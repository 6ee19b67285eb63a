"""Finds the nodes worth mutating: those that run, rather than those that document or declare types."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pytest_xcb.mutants.source import ModuleText, Mutation

_TYPE_FACTORIES = frozenset({"TypeVar", "TypeVarTuple", "ParamSpec", "NewType", "TypeAliasType"})
_NEVER_RUN = frozenset({"annotation", "returns", "type_params", "ctx", "op", "ops"})
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# F-strings and their fields; from Python 3.14, t-strings and theirs too.
FORMATTED_STRINGS = (ast.JoinedStr, getattr(ast, "TemplateStr", ast.JoinedStr))
STRING_FIELDS = (ast.FormattedValue, getattr(ast, "Interpolation", ast.FormattedValue))


@dataclass
class SiteScope:
    """The module, class or function that a node is in."""

    name: str = ""
    """Dotted, like `Class.method`; empty for the module."""
    is_function: bool = False
    assigned: set[str] = field(default_factory=set)
    """The names that already have a value, so far down the text."""


@dataclass(slots=True)
class Site:
    """A syntax node that may be mutated, with its place in the tree."""

    source: ModuleText
    node: Any
    parent: "Site | None"
    role: str
    """The parent's field that holds the node."""
    scope: SiteScope

    @property
    def holder(self) -> Any:
        return self.parent.node if self.parent else None

    def ancestors(self) -> Iterator["Site"]:
        """This site first."""
        site: Site | None = self
        while site:
            yield site
            site = site.parent

    def replace(self, operator: str, node: ast.expr, replacement: str) -> Mutation:
        """Puts other text in place of an expression at or below this site, on as many lines."""
        start, end = self.source.start(node), self.source.end(node)
        if lost := self.source.lost_lines(start, end, replacement):
            statement = next(s.node for s in self.ancestors() if isinstance(s.node, ast.stmt))
            replacement += "\n" * lost
            if end != self.source.end(statement) or not self.source.ends_line(end):
                replacement = f"({replacement})"
        return self.source.change(operator, start, end, replacement)

    def replace_statement(self, operator: str, replacement: str) -> Mutation:
        start, end = self.source.start(self.node), self.source.end(self.node)
        padding = "\n" if self.source.ends_line(end) else " \\\n"
        return Mutation(operator, start, end, replacement + padding * self.source.lost_lines(start, end))


def name_of(node: ast.AST | None) -> str:
    """The last part of a dotted name."""
    return getattr(node, "id", "") or getattr(node, "attr", "")


def sites(source: ModuleText, tree: ast.Module) -> Iterator[Site]:
    """Parents before their children, statements in the order of the text."""
    todo = [Site(source, tree, None, "", SiteScope())]
    while todo:
        site = todo.pop()
        if isinstance(site.node, _DEFINITIONS):
            site.scope = _scope_of(site.node, site.scope)
        yield site
        site.scope.assigned.update(assigned_names(site.node))
        children = [Site(source, child, site, role, site.scope) for role, child in _children(site.node)]
        todo += (child for child in reversed(children) if _runs(child))


def assigned_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Global | ast.Nonlocal):
        return node.names
    if isinstance(node, ast.arg):
        return [node.arg]
    if isinstance(node, ast.Assign):
        targets = node.targets
    elif isinstance(node, ast.AugAssign | ast.AnnAssign | ast.For):
        targets = [node.target]
    else:
        return []
    parts = (part for target in targets for part in ast.walk(target))
    return [part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]


def _scope_of(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, outer: SiteScope) -> SiteScope:
    return SiteScope(f"{outer.name}.{node.name}".lstrip("."), not isinstance(node, ast.ClassDef))


def _children(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    for role, value in ast.iter_fields(node):
        if role not in _NEVER_RUN:
            values = value if isinstance(value, list) else [value]
            yield from ((role, child) for child in values if isinstance(child, ast.AST))


def _runs(site: Site) -> bool:
    node, holder = site.node, site.holder
    if isinstance(holder, ast.If) and site.role != "orelse":
        if name_of(holder.test) == "TYPE_CHECKING":
            return False
        if site.role == "test":
            return not is_main_guard(node)
    if isinstance(holder, STRING_FIELDS):
        return site.role == "value" and _is_in_place(site)
    if isinstance(holder, ast.Call) and name_of(holder.func) == "cast":
        return not (len(holder.args) == 2 and node is holder.args[0])
    if isinstance(node, ast.Constant):
        return not isinstance(holder, FORMATTED_STRINGS)
    return not (isinstance(node, ast.stmt) and _only_declares(node))


def is_main_guard(test: ast.AST) -> bool:
    match test:
        case ast.Compare(left=ast.Name(id="__name__"), comparators=[ast.Constant(value="__main__")]):
            return True
    return False


def _only_declares(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(value=ast.Constant()):
            return True
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return any(name_of(decorator) == "overload" for decorator in node.decorator_list)
        case ast.Assign(value=ast.Call(func=factory)) if name_of(factory) in _TYPE_FACTORIES:
            return True
        case ast.AnnAssign() if name_of(node.annotation) == "TypeAlias":
            return True
        case ast.Assign(targets=[target]) | ast.AugAssign(target=target) | ast.AnnAssign(target=target):
            return name_of(target) in ("__all__", "TYPE_CHECKING")
    return type(node).__name__ == "TypeAlias"


def _is_in_place(site: Site) -> bool:
    """Whether a field of an f-string is where the parser says. Python 3.11 only guesses."""
    try:
        text = site.source.segment(site.node)
        if "\n" in text or isinstance(site.node, ast.Tuple | ast.GeneratorExp):
            return False
        before = site.source.text[: site.source.start(site.node)][-40:].rstrip(" (")
        return before.endswith("{") and ast.dump(ast.parse(f"({text})", mode="eval").body) == ast.dump(
            site.node
        )
    except (SyntaxError, IndexError):
        return False
