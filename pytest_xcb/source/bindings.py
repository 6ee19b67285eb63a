"""The names that a module's top-level statements bind and use."""

import ast
from collections.abc import Collection, Iterator

from pytest_xcb.source.text import decode_source, encode_source, parse_source, split_lines

Function = ast.FunctionDef | ast.AsyncFunctionDef


def bound_by(statement: ast.stmt) -> set[str]:
    """Also those that it changes, as `CASES.append(row)` and `CASES[key] = row` do."""
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {statement.name}
        case ast.Import() | ast.ImportFrom():
            return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        case ast.Assign(targets=targets):
            return {name for target in targets for name in _heads(target)}
        case ast.AnnAssign(target=target) | ast.AugAssign(target=target):
            return set(_heads(target))
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append" | "extend" | "update" | "add"))):
            return {name}
    return set()


def used_by(node: ast.AST) -> set[str]:
    """With attributes, for `helpers.CASES`, and parameters, which name fixtures."""
    names = set()
    for part in ast.walk(node):
        match part:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.arg(arg=name):
                names.add(name)
            case ast.ImportFrom(names=aliases):
                names.update(alias.name for alias in aliases)
    return names


def without_bindings(data: bytes, path: str, names: Collection[str]) -> bytes:
    """The module without the top-level statements that bind these names, and the comments above them.

    A statement that defines nothing, and would fail without one of the names, goes too.
    """
    text = decode_source(data, path)
    lines = split_lines(text)
    body = parse_source(text, path).body
    kept: dict[int, list[ast.stmt]] = {}
    for before, statement in zip([None, *body], body, strict=False):
        last = statement.end_lineno or statement.lineno
        if not _is_cut(statement, names):
            continue
        first = min((before.end_lineno or 0) if before else 0, statement.lineno - 1)
        lines[first:last] = [""] * (last - first)
        # What shares a line with it, and the other names of an import, are written anew.
        rest = [s for s in body if s.lineno <= last and first < (s.end_lineno or 0)]
        kept[first] = [left for s in rest if (left := _left_of(s, names))]
    for line, statements in kept.items():
        lines[line] = "".join(f"{ast.unparse(statement)}\n" for statement in statements)
    return encode_source("".join(lines).lstrip("\n")) if kept else data


def _left_of(statement: ast.stmt, names: Collection[str]) -> ast.stmt | None:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        aliases = [a for a in statement.names if (a.asname or a.name).partition(".")[0] not in names]
        return type(statement)(**{**dict(ast.iter_fields(statement)), "names": aliases}) if aliases else None
    return None if _is_cut(statement, names) else statement


def _is_cut(statement: ast.stmt, names: Collection[str]) -> bool:
    inner = list(ast.walk(statement))
    if bound_by(statement) or any(isinstance(node, Function | ast.ClassDef) for node in inner):
        return not bound_by(statement).isdisjoint(names)
    return any(isinstance(node, ast.Name) and node.id in names for node in inner)


def _heads(target: ast.expr) -> Iterator[str]:
    match target:
        case ast.Name(id=name):
            yield name
        case ast.Subscript(value=inner) | ast.Starred(value=inner):
            yield from _heads(inner)
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            for part in parts:
                yield from _heads(part)
