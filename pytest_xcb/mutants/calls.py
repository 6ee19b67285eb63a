"""Changes to what is called, and with what."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from pytest_xcb.mutants.sites import Site, name_of
from pytest_xcb.mutants.source import Mutation

_MIRRORS = {
    "lower": "upper",
    "lstrip": "rstrip",
    "find": "rfind",
    "index": "rindex",
    "ljust": "rjust",
    "partition": "rpartition",
    "removeprefix": "removesuffix",
    "startswith": "endswith",
    "split": "rsplit",
    "floor": "ceil",
}
_METHODS = {**_MIRRORS, **{new: old for old, new in _MIRRORS.items()}, "strip": "lstrip", "deepcopy": "copy"}
_FUNCTIONS = {"min": "max", "max": "min", "any": "all", "all": "any", "deepcopy": "copy"}
# Any change to their arguments is a TypeError at once, or no change at all.
_FIXED_ARGUMENTS = frozenset({"len", "isinstance", "issubclass", "cast", "super"})
_TYPING_ONLY = frozenset({"final", "override", "no_type_check", "dataclass_transform", "type_check_only"})


def call(site: Site) -> Iterator[Mutation]:
    node = site.node
    yield from _other_callee(site)
    if isinstance(node.func, ast.Name) and node.func.id in _FIXED_ARGUMENTS:
        return
    arguments = sorted([*node.args, *node.keywords], key=site.source.start)
    for argument in arguments:
        yield from _blanked(site, argument)
    if len(arguments) > 1 or node.keywords:
        yield from _dropped(site, arguments)


def decorators(site: Site) -> Iterator[Mutation]:
    source, listed = site.source, site.node.decorator_list
    for index, decorator in enumerate(listed):
        following = listed[index + 1] if index + 1 < len(listed) else site.node
        if name_of(getattr(decorator, "func", decorator)) in _TYPING_ONLY or _same(decorator, following):
            continue
        first = source.start(decorator) - source.position(source.start(decorator))[1]
        if source.text[first : source.start(decorator)].strip() == "@":  # Not one inside parentheses.
            end = source.end(decorator)
            yield Mutation("decorator", first, end, "\n" * source.lost_lines(first, end))


def _other_callee(site: Site) -> Iterator[Mutation]:
    node = site.node
    name = name_of(node.func)
    other = (_METHODS if isinstance(node.func, ast.Attribute) else _FUNCTIONS).get(name)
    limited = len(node.args) == 2 or any(keyword.arg == "maxsplit" for keyword in node.keywords)
    if other and (limited or name not in ("split", "rsplit")):
        end = site.source.end(node.func)
        if site.source.text.endswith(name, 0, end):  # The parser normalises unusual letters.
            yield Mutation("call", end - len(name), end, other)


def _blanked(site: Site, argument: ast.expr | ast.keyword) -> Iterator[Mutation]:
    if isinstance(argument, ast.keyword):
        if argument.arg is None:
            return
        taken = [keyword.arg for keyword in site.node.keywords]
        if name_of(site.node.func) == "dict" and f"{argument.arg}XX" not in taken:
            start = site.source.start(argument)
            end = next(site.source.tokens(start, site.source.end(argument))).end()
            yield Mutation("argument", end, end, "XX")
        argument = argument.value
    if isinstance(argument, ast.Starred) or is_none(argument):
        return
    # A lone generator expression owns the call's parentheses.
    if site.source.end(argument) == site.source.end(site.node):
        start, end = site.source.start(argument) + 1, site.source.end(argument) - 1
        yield Mutation("argument", start, end, "None" + "\n" * site.source.lost_lines(start, end))
    else:
        yield site.replace("argument", argument, "None")


def _dropped(site: Site, arguments: list[ast.expr | ast.keyword]) -> Iterator[Mutation]:
    source, text = site.source, site.source.text
    closing = source.end(site.node) - 1
    edges = [
        source.end(site.node.func),
        *(f(a) for a in arguments for f in (source.start, source.end)),
        closing,
    ]
    # The opening parenthesis, then the comma after each argument, or else the closing parenthesis.
    marks = [
        next((t.start() for t in source.tokens(start, end) if t[0] == ("," if index else "(")), closing)
        for index, (start, end) in enumerate(zip(edges[::2], edges[1::2], strict=True))
    ]
    for index, (before, after) in enumerate(pairwise(marks)):
        if index and _same(arguments[index - 1], arguments[index]):
            continue
        start = next(source.tokens(before + 1, after), None)
        begin = min(start.start() if start else after, source.start(arguments[index]))
        if after != closing:
            end = closing - len(text[after + 1 : closing].lstrip(" \t"))
        else:
            end = closing
            begin = before if index and "\n" not in text[before:begin] else begin
        yield Mutation("argument", begin, end, "\n" * source.lost_lines(begin, end))


def _same(one: ast.AST, other: ast.AST) -> bool:
    return type(one) is type(other) and ast.dump(one) == ast.dump(other)


def is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is None
