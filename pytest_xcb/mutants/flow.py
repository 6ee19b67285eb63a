"""Changes to statements, to the values they pass on and to the conditions that choose between them."""

import ast
from collections.abc import Iterator

from pytest_xcb.mutants.calls import is_none
from pytest_xcb.mutants.sites import Site, assigned_names, is_main_guard, name_of
from pytest_xcb.mutants.source import Mutation


def assignment(site: Site) -> Iterator[Mutation]:
    if site.node.value:
        yield _emptied(site, "assignment", site.node.value)
        # Without a name's first assignment the next read is a NameError, which any test at all catches.
        if site.scope.assigned.issuperset(assigned_names(site.node)) and not isinstance(
            site.node, ast.AnnAssign
        ):
            yield from removal(site)


def removal(site: Site) -> Iterator[Mutation]:
    yield site.replace_statement("raise" if isinstance(site.node, ast.Raise) else "statement", "pass")


def returned(site: Site) -> Iterator[Mutation]:
    if site.node.value:
        yield _emptied(site, "return", site.node.value)
    if not _is_last(site):
        yield site.replace_statement("return", "pass")


def lambda_body(site: Site) -> Iterator[Mutation]:
    yield _emptied(site, "return", site.node.body)


def defaults(site: Site) -> Iterator[Mutation]:
    for default in filter(None, [*site.node.defaults, *site.node.kw_defaults]):
        yield _emptied(site, "default", default)


def condition(site: Site) -> Iterator[Mutation]:
    node = site.node
    tests = node.ifs if isinstance(node, ast.comprehension) else [node.test]
    for test in tests:
        if isinstance(test, ast.Constant) or is_main_guard(test) or name_of(test) == "TYPE_CHECKING":
            continue
        # The opposite of a comparison, or of a `not`, is a mutant of its own.
        if not isinstance(getattr(test, "op", None), ast.Not) and len(getattr(test, "ops", ())) != 1:
            loose = isinstance(
                test, ast.BoolOp | ast.IfExp | ast.NamedExpr | ast.Lambda | ast.Yield | ast.YieldFrom
            )
            text = site.source.segment(test)
            yield site.replace("condition", test, f"not ({text})" if loose else f"not {text}")
        if not isinstance(node, ast.Assert):
            yield site.replace("condition", test, "False")
        # An endless loop would only ever be caught by its time limit.
        if not isinstance(node, ast.Assert | ast.While):
            yield site.replace("condition", test, "True")


def empty_loop(site: Site) -> Iterator[Mutation]:
    iterable = site.node.iter
    if getattr(iterable, "elts", True):
        yield site.replace("loop", iterable, "()")


def jump(site: Site) -> Iterator[Mutation]:
    if isinstance(site.node, ast.Continue):
        yield site.replace_statement("loop", "break")
        return
    yield site.replace_statement("loop", "continue")
    restricted = any(isinstance(s.node, ast.TryStar) or s.role == "finalbody" for s in site.ancestors())
    if site.scope.is_function and not restricted:
        yield site.replace_statement("loop", "return")


def handler(site: Site) -> Iterator[Mutation]:
    caught = site.node.type
    if caught and getattr(caught, "elts", True):
        yield site.replace("except", caught, "()")
        if name_of(caught) != "Exception":
            yield site.replace("except", caught, "Exception")


def cases(site: Site) -> Iterator[Mutation]:
    source = site.source
    for case in site.node.cases:
        if case.guard is None:
            gap = source.tokens(source.end(case.pattern), source.start(case.body[0]))
            colon = next(token.start() for token in gap if token[0] == ":")
            yield Mutation("case", colon, colon, " if False")
        elif not isinstance(case.guard, ast.Constant):
            yield site.replace("case", case.guard, "False")
            yield site.replace("case", case.guard, "True")


def slice_bounds(site: Site) -> Iterator[Mutation]:
    source = site.source
    for bound in filter(None, (site.node.lower, site.node.upper, site.node.step)):
        if not is_none(bound):
            start, end = source.start(bound), source.end(bound)
            bare = (
                source.text[start - 1] in "[: "
                and source.text[end] in ":] "
                and not source.is_parenthesised(bound)
            )
            if bare and not source.lost_lines(source.start(site.node), source.end(site.node)):
                yield Mutation("slice", start, end, "")
            else:
                yield site.replace("slice", bound, "None")


def _emptied(site: Site, operator: str, value: ast.expr) -> Mutation:
    return site.replace(operator, value, '""' if is_none(value) else "None")


def _is_last(site: Site) -> bool:
    """Whether the function ends after this statement anyway."""
    for step in site.ancestors():
        if isinstance(step.node, ast.FunctionDef | ast.AsyncFunctionDef):
            break
        if isinstance(step.holder, ast.For | ast.AsyncFor | ast.While) and step.role == "body":
            return False
        if isinstance(step.node, ast.stmt) and step.node is not getattr(step.holder, step.role)[-1]:
            return False
    return True
