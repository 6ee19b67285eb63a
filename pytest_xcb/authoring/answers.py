"""Finds the definitions in conftests and helpers from which the reference tests take their answers."""

import ast
import builtins
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pytest_xcb.source.bindings import Function, bound_by, used_by

_DATA_LIBRARIES = {"pytest", "yaml", "toml", "tomli", "numpy", "pandas", *sys.stdlib_module_names}
_WRAPPERS = {"self", "np", "pd", "approx", "Decimal", "Fraction", "Path", *_DATA_LIBRARIES, *vars(builtins)}
_READERS = {"open", "read_text", "read_bytes"}
_COLLECTION = ast.List | ast.Tuple | ast.Set | ast.Dict | ast.ListComp | ast.DictComp | ast.GeneratorExp
_GENERATING_HOOK = "pytest_generate_tests"


def answers_in(
    support: Mapping[str, ast.Module], tests: Iterable[ast.Module], source_names: Iterable[str]
) -> list[str]:
    """As `FILE::NAME`. `source_names` are those that the sources define."""
    helpers = _Helpers(support, set(source_names))
    compared = {name for test in tests for name in _compared_with(test)}
    hidden = helpers.to_hide(compared)
    return [
        f"{path}::{name}"
        for path, module in support.items()
        for name in dict.fromkeys(
            n for statement in module.body for n in sorted(bound_by(statement) & hidden)
        )
    ]


class _Helpers:
    """The top-level definitions of all the support's modules, by name alone."""

    def __init__(self, support: Mapping[str, ast.Module], source_names: set[str]) -> None:
        self._source_names = source_names
        own_modules = {part for path in support for part in path.removesuffix(".py").split("/")}
        self._definitions: dict[str, list[ast.stmt]] = {}
        self._code: set[str] = set()
        """The names imported from the project's code, or from a library that does more than read data."""
        self._helper_imports: set[str] = set()
        self._always_run: list[ast.stmt] = []
        for statement in (statement for module in support.values() for statement in module.body):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                if not _imported_from(statement) <= _DATA_LIBRARIES | own_modules:
                    self._code |= bound_by(statement)
                elif not _imported_from(statement) <= _DATA_LIBRARIES:
                    self._helper_imports |= bound_by(statement)
            elif not bound_by(statement) or _is_automatic(statement):
                self._always_run.append(statement)
            else:
                for name in bound_by(statement):
                    self._definitions.setdefault(name, []).append(statement)

    def to_hide(self, compared: set[str]) -> set[str]:
        names = self._definitions.keys()
        checks = {name for name in names if any(map(self._asserts_answers, self._definitions[name]))}
        data = {name for name in names if not any(map(self._does_work, self._statements({name})))}
        shared = self._needs(names - data - checks, self._always_run)
        found = checks | {name for name in data if not compared.isdisjoint(self._aliases(name))}
        tables = {name for name in self._needs(found) & data if self._is_table(name)}
        answers = (found | tables) - shared
        answers |= {name for name in names - shared if self._needs({name}) & answers}
        fixtures = {name for name in names if any(map(_is_fixture, self._definitions[name]))}
        remaining = names - answers - (self._needs(answers) - fixtures)
        hidden = answers | (self._needs(answers) - self._needs(remaining, self._always_run))
        # `import cases` is no definition, and would still bring in the whole module.
        kept = (*self._always_run, *self._statements(names - hidden))
        only_theirs = set().union(*map(used_by, self._statements(hidden))).difference(*map(used_by, kept))
        return hidden | (only_theirs & self._helper_imports)

    def _needs(self, names: Iterable[str], statements: Sequence[ast.stmt] = ()) -> set[str]:
        """These definitions, and all that they and `statements` use."""
        found: set[str] = set()
        waiting = {*names, *(name for statement in statements for name in used_by(statement))}
        while waiting := (waiting & self._definitions.keys()) - found:
            found |= waiting
            waiting = {used for name in waiting for s in self._definitions[name] for used in used_by(s)}
        return found

    def _statements(self, names: Iterable[str]) -> list[ast.stmt]:
        return [statement for name in self._needs(names) for statement in self._definitions[name]]

    def _does_work(self, statement: ast.stmt) -> bool:
        """It sets something up. A table may hold the project's types, and is still data."""
        parameters = statement.args.args if isinstance(statement, Function) and _is_fixture(statement) else []
        if {parameter.arg for parameter in parameters} - {"request", "pytestconfig", *self._definitions}:
            return True  # It uses `tmp_path`, `monkeypatch` or the like.
        outside = list(_outside_collections(statement))
        imports = [node for node in outside if isinstance(node, ast.Import | ast.ImportFrom)]
        used = {node.id for node in outside if isinstance(node, ast.Name)}
        return bool(used & self._code) or any(_imported_from(node) - _DATA_LIBRARIES for node in imports)

    def _asserts_answers(self, statement: ast.stmt) -> bool:
        """It is a test in all but name, or it compares what it is given with a file."""
        checked = {name for operands in _assertions(statement) for o in operands for name in used_by(o)}
        is_setup = _is_fixture(statement) and sum(isinstance(n, Function) for n in ast.walk(statement)) == 1
        reads_a_file = bool(checked) and not is_setup and bool(used_by(statement) & _READERS)
        return reads_a_file or bool(checked & self._source_names)

    def _is_table(self, name: str) -> bool:
        return any(isinstance(node, _COLLECTION) for s in self._definitions[name] for node in ast.walk(s))

    def _aliases(self, name: str) -> Iterator[str]:
        """With a fixture's `name=`, and the parameters that the generating hook fills."""
        yield name
        for statement in self._definitions[name]:
            scopes = [statement] if name == _GENERATING_HOOK else getattr(statement, "decorator_list", [])
            for node in (node for scope in scopes for node in ast.walk(scope)):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield from node.value.replace(",", " ").split()


def _compared_with(test: ast.Module) -> set[str]:
    """The names from which an assertion takes a value that the code under test has not touched."""
    found: set[str] = set()
    for operands in _assertions(test):
        if sum(not _is_literal(operand) for operand in operands) > 1:
            found.update(*map(_origins, operands))
    flows = list(_flows(test))
    while new := {name for targets, origins in flows if targets & found for name in origins} - found:
        found |= new
    own = (statement for statement in test.body if not isinstance(statement, ast.Import | ast.ImportFrom))
    return found.difference(*(bound_by(statement) for statement in own if not _is_fixture(statement)))


def _assertions(tree: ast.AST) -> Iterator[list[ast.expr]]:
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


def _flows(tree: ast.Module) -> Iterator[tuple[set[str], set[str]]]:
    """Names, with those from which they get their values."""
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[target, *_], value=value) | ast.NamedExpr(target=target, value=value):
                yield used_by(target), _origins(value)
            case ast.For(target=target, iter=value) | ast.comprehension(target=target, iter=value):
                yield used_by(target), _origins(value)
            case ast.withitem(context_expr=value, optional_vars=ast.expr() as target):
                yield used_by(target), _origins(value)
            case ast.Call(func=ast.Attribute(attr="parametrize"), args=[names, value, *_]):
                yield (
                    set(ast.unparse(names).translate(dict.fromkeys(b"'\"()[],", " ")).split()),
                    _origins(value),
                )
            case ast.FunctionDef(name=name, body=body):
                results = (n for s in body for n in ast.walk(s) if isinstance(n, ast.Return | ast.Yield))
                yield {name}, set().union(*map(_origins, results))
            case ast.alias(name=name, asname=str(alias)):
                yield {alias}, {name}


def _origins(node: ast.AST) -> set[str]:
    """The names in an expression, but those that are only handed to some code as its input."""
    if isinstance(node, ast.Call) and ast.unparse(node.func).partition(".")[0] not in _WRAPPERS:
        return _origins(node.func)
    own = (
        {node.id} if isinstance(node, ast.Name) else {node.attr} if isinstance(node, ast.Attribute) else set()
    )
    return own.union(*map(_origins, ast.iter_child_nodes(node)))


def _is_literal(node: ast.expr) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def _outside_collections(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _COLLECTION):
            yield from _outside_collections(child)


def _imported_from(statement: ast.Import | ast.ImportFrom) -> set[str]:
    if isinstance(statement, ast.ImportFrom):
        return set() if statement.level else {(statement.module or "").partition(".")[0]}
    return {alias.name.partition(".")[0] for alias in statement.names}


def _is_fixture(statement: ast.stmt) -> bool:
    return any("fixture" in ast.unparse(decorator) for decorator in getattr(statement, "decorator_list", ()))


def _is_automatic(statement: ast.stmt) -> bool:
    """pytest uses it unasked."""
    is_hook = any(name.startswith("pytest_") and name != _GENERATING_HOOK for name in bound_by(statement))
    return is_hook or any("autouse" in ast.unparse(d) for d in getattr(statement, "decorator_list", ()))
