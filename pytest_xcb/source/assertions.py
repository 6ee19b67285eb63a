"""Where the values in a test module's assertions come from. It goes by names alone, whatever their scope."""

import ast
import builtins
import sys
from collections.abc import Callable, Collection, Iterable, Iterator

from pytest_xcb.source.bindings import Function, bound_by, used_by

DATA_LIBRARIES = {"pytest", "yaml", "toml", "tomli", "numpy", "pandas", *sys.stdlib_module_names}
_WRAPPERS = {"self", "np", "pd", "approx", "Decimal", "Fraction", "Path", *DATA_LIBRARIES, *vars(builtins)}

Names = Callable[[ast.AST], set[str]]


def compared_with(test: ast.Module) -> set[str]:
    """The names from which an assertion takes a value that the code under test has not touched."""
    found: set[str] = set()
    for operands in assertions(test):
        if sum(not is_literal(operand) for operand in operands) > 1:
            found.update(*map(origins, operands))
    own = (statement for statement in test.body if not isinstance(statement, ast.Import | ast.ImportFrom))
    return _upstream(found, test, origins).difference(*(bound_by(s) for s in own if not is_fixture(s)))


def expected_of(test: ast.Module, code: Collection[str], names_in: Names) -> set[str]:
    """The `origins` or the `strings` of what assertions compare with a result of something in `code`."""
    results, flows = set(code), list(_flows(test, used_by))
    tests = {statement.name for statement in ast.walk(test) if isinstance(statement, Function)}
    while new := {name for targets, used in flows if used & results for name in targets} - results:
        results |= new
    sides = [
        side
        for operands in assertions(test)
        if any(used_by(operand) & results for operand in operands)
        for side in operands
        if not used_by(side) & results
    ]
    names = _upstream(set().union(*map(origins, sides)), test, origins) - results
    earlier = (found for targets, found in _flows(test, names_in) if targets & names)
    return set().union(*map(names_in, sides), *earlier) - tests - results


def taken_apart(test: ast.Module) -> set[str]:
    """The names whose rows or entries a test takes one by one."""
    found: set[str] = set()
    for node in ast.walk(test):
        match node:
            case ast.For(iter=whole) | ast.comprehension(iter=whole) | ast.Subscript(value=whole):
                found |= origins(whole)
            case ast.Assign(targets=[ast.Tuple() | ast.List()], value=whole):
                found |= origins(whole)
            case ast.Call(func=ast.Attribute(attr="parametrize"), args=[_, whole, *_]):
                found |= origins(whole)
    return _upstream(found, test, origins)


def results_of(function: ast.AST) -> list[ast.expr]:
    """What it returns or yields, and what it assigns to the variables in those."""
    nodes = list(ast.walk(function))
    results = [node.value for node in nodes if isinstance(node, ast.Return | ast.Yield) and node.value]
    names = _upstream(set().union(*map(origins, results)), function, origins)
    return results + [n.value for n in nodes if isinstance(n, ast.Assign) and bound_by(n) & names]


def assertions(tree: ast.AST) -> Iterator[list[ast.expr]]:
    """The operands of each."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert):
            for part in ast.walk(node.test):
                if isinstance(part, ast.Compare):
                    yield [part.left, *part.comparators]
                elif isinstance(part, ast.Call) and ast.unparse(part.func).endswith(("close", "equal")):
                    yield part.args
        elif isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2].startswith("assert"):
            yield node.args


def origins(node: ast.AST) -> set[str]:
    """The names in an expression, but those that are only handed to some code as its input."""
    if isinstance(node, ast.Call) and ast.unparse(node.func).partition(".")[0] not in _WRAPPERS:
        return origins(node.func)
    own = (
        {node.id} if isinstance(node, ast.Name) else {node.attr} if isinstance(node, ast.Attribute) else set()
    )
    return own.union(*map(origins, ast.iter_child_nodes(node)))


def strings(node: ast.AST) -> set[str]:
    """The last part of each string that may name a file. A plain literal is a value, and names none."""
    if is_literal(node):
        return set()
    found = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant))
    return {value.rpartition("/")[2] for value in found if isinstance(value, str)}


def is_literal(node: ast.AST) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def is_fixture(statement: ast.stmt) -> bool:
    return any("fixture" in ast.unparse(decorator) for decorator in getattr(statement, "decorator_list", ()))


def _upstream(names: Iterable[str], tree: ast.AST, names_in: Names) -> set[str]:
    found, flows = set(names), list(_flows(tree, names_in))
    while new := {name for targets, sources in flows if targets & found for name in sources} - found:
        found |= new
    return found


def _flows(tree: ast.AST, names_in: Names) -> Iterator[tuple[set[str], set[str]]]:
    """Names, with those from which they get their values."""
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[target, *_], value=value) | ast.NamedExpr(target=target, value=value):
                yield used_by(target), names_in(value)
            case ast.For(target=target, iter=value) | ast.comprehension(target=target, iter=value):
                yield used_by(target), names_in(value)
            case ast.withitem(context_expr=value, optional_vars=ast.expr() as target):
                yield used_by(target), names_in(value)
            case ast.Call(func=ast.Attribute(attr="parametrize"), args=[names, value, *_]):
                words = ast.unparse(names).translate(dict.fromkeys(b"'\"()[],", " ")).split()
                yield set(words), names_in(value)
            case ast.FunctionDef(name=name, body=body):
                results = (n for s in body for n in ast.walk(s) if isinstance(n, ast.Return | ast.Yield))
                yield {name}, set().union(*map(names_in, results))
            case ast.alias(name=name, asname=str(alias)):
                yield {alias}, names_in(ast.Name(name))
