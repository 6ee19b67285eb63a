"""Finds the definitions in conftests and helpers from which the reference tests take their answers."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from pytest_xcb.source.assertions import (
    DATA_LIBRARIES,
    assertions,
    compared_with,
    expected_of,
    is_fixture,
    origins,
    results_of,
    strings,
    taken_apart,
)
from pytest_xcb.source.bindings import Function, bound_by, used_by

_READERS = {"open", "read_text", "read_bytes"}
_COLLECTION = ast.List | ast.Tuple | ast.Set | ast.Dict | ast.ListComp | ast.DictComp | ast.GeneratorExp
_GENERATING_HOOK = "pytest_generate_tests"


def answers_in(
    support: Mapping[str, ast.Module],
    tests: Collection[ast.Module],
    source_names: Iterable[str],
    data_files: Collection[str],
) -> list[str]:
    """As `FILE::NAME`. `source_names` are those that the sources define, and `data_files` have no folder."""
    hidden = _Helpers(support, set(source_names)).to_hide(tests, data_files)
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
                if not _imported_from(statement) <= DATA_LIBRARIES | own_modules:
                    self._code |= bound_by(statement)
                elif not _imported_from(statement) <= DATA_LIBRARIES:
                    self._helper_imports |= bound_by(statement)
            elif not bound_by(statement) or (_is_automatic(statement) and not self._tests_source(statement)):
                self._always_run.append(statement)
            else:
                for name in bound_by(statement):
                    self._definitions.setdefault(name, []).append(statement)

    def to_hide(self, tests: Collection[ast.Module], data_files: Collection[str]) -> set[str]:
        """The answers, with all that needs them, set-up included, and all that only they need."""
        names = self._definitions.keys()
        answers = self._answers(tests, data_files)
        answers |= {name for name in names if self._needs({name}) & answers}
        cut = [s for s in self._always_run if (used_by(s) | bound_by(s)) & answers]
        always_run = [statement for statement in self._always_run if statement not in cut]
        fixtures = {name for name in names if any(map(is_fixture, self._definitions[name]))}
        remaining = names - answers - (self._needs(answers) - fixtures)
        hidden = answers | (self._needs(answers) - self._needs(remaining, always_run))
        # `import cases` is no definition, and would still bring in the whole module.
        kept = (*always_run, *self._statements(names - hidden))
        only_theirs = set().union(*map(used_by, self._statements(hidden))).difference(*map(used_by, kept))
        return hidden.union(only_theirs & self._helper_imports, *map(bound_by, cut))

    def _answers(self, tests: Collection[ast.Module], data_files: Collection[str]) -> set[str]:
        names = self._definitions.keys()
        checks = {name for name in names if any(map(self._asserts_answers, self._definitions[name]))}
        data = {name for name in names if not any(map(self._does_work, self._statements({name})))}
        setup = names - data - checks
        shared = self._needs(setup, self._always_run)
        compared = self._behind(set().union(*map(compared_with, tests)), setup)
        found = checks | (compared & data)
        answers = found | {name for name in self._needs(found) & data if self._is_table(name)}
        split = self._needs(self._behind(set().union(*map(taken_apart, tests)), setup))
        needing = [*self._always_run, *self._statements(shared)]
        answers -= {name for name in answers & shared if self._is_input(name, needing, name in split)}
        answers |= {name for name in compared & setup if any(map(_has_rows, self._results(name)))}
        golden = set().union(*(expected_of(test, self._source_names | setup, strings) for test in tests))
        golden &= set(data_files)
        statements = (*self._always_run, *self._statements(names))
        return answers.union(
            *(bound_by(statement) for statement in statements if strings(statement) & golden)
        )

    def _behind(self, used: set[str], setup: set[str]) -> set[str]:
        """The definitions that tests use by these names, and those that set-up passes on as its result."""
        found: set[str] = set()
        while new := {n for n in self._definitions if not used.isdisjoint(self._aliases(n))} - found:
            found |= new
            used = used.union(*(origins(result) for name in new & setup for result in self._results(name)))
        return found

    def _results(self, name: str) -> list[ast.expr]:
        """A function that takes arguments computes its result, and holds none."""
        own = (s for s in self._definitions[name] if isinstance(s, Function))
        return [result for s in own if is_fixture(s) or not s.args.args for result in results_of(s)]

    def _is_input(self, name: str, setup: Sequence[ast.stmt], is_split: bool) -> bool:
        """For data that set-up needs and tests compare with: whether they only get back what was put in."""
        own = self._definitions[name]
        if any(map(self._tests_source, own)):
            return False
        values = [*self._results(name), *(s for s in own if not isinstance(s, Function)), *_decorators(own)]
        has_rows = any(map(_has_rows, values))
        records = (node for value in values for node in ast.walk(value) if isinstance(node, ast.Dict))
        keys = {key.value for record in records for key in record.keys if isinstance(key, ast.Constant)}
        if not (has_rows or keys):
            return True
        uses = (statement for statement in setup if statement not in own)
        return not (has_rows and is_split) and all(
            _hands_over(s, name, () if has_rows else keys) for s in uses
        )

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
        parameters = statement.args.args if isinstance(statement, Function) and is_fixture(statement) else []
        if {parameter.arg for parameter in parameters} - {"request", "pytestconfig", *self._definitions}:
            return True  # It uses `tmp_path`, `monkeypatch` or the like.
        outside = list(_outside_collections(statement))
        imports = [node for node in outside if isinstance(node, ast.Import | ast.ImportFrom)]
        used = {node.id for node in outside if isinstance(node, ast.Name)}
        return bool(used & self._code) or any(_imported_from(node) - DATA_LIBRARIES for node in imports)

    def _asserts_answers(self, statement: ast.stmt) -> bool:
        """It is a test in all but name, or it compares what it is given with a file."""
        checked = {name for operands in assertions(statement) for o in operands for name in used_by(o)}
        is_setup = is_fixture(statement) and sum(isinstance(n, Function) for n in ast.walk(statement)) == 1
        reads_a_file = bool(checked) and not is_setup and bool(used_by(statement) & _READERS)
        return reads_a_file or bool(checked & self._source_names)

    def _tests_source(self, statement: ast.stmt) -> bool:
        """It asserts what a call of the source gives, which is more than a check that set-up has worked."""
        compared = (operand for operands in assertions(statement) if operands[1:] for operand in operands)
        calls = (node for operand in compared for node in ast.walk(operand) if isinstance(node, ast.Call))
        return any(used_by(call.func) & self._source_names for call in calls)

    def _is_table(self, name: str) -> bool:
        return any(isinstance(node, _COLLECTION) for s in self._definitions[name] for node in ast.walk(s))

    def _aliases(self, name: str) -> Iterator[str]:
        """With a fixture's `name=`, and the parameters that the generating hook fills."""
        yield name
        for statement in self._definitions[name]:
            scopes = [statement] if name == _GENERATING_HOOK else _decorators([statement])
            for node in (node for scope in scopes for node in ast.walk(scope)):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield from node.value.replace(",", " ").split()


def _decorators(statements: Iterable[ast.stmt]) -> list[ast.expr]:
    return [decorator for statement in statements for decorator in getattr(statement, "decorator_list", ())]


def _has_rows(node: ast.AST) -> bool:
    """It reads a file, or has a collection of literal rows."""
    rows = (
        row for part in ast.walk(node) if isinstance(part, _COLLECTION) for row in ast.iter_child_nodes(part)
    )
    return bool(used_by(node) & _READERS) or any(
        isinstance(row, _COLLECTION | ast.Call)
        and sum(isinstance(cell, ast.Constant) for cell in ast.walk(row)) > 1
        for row in rows
    )


def _hands_over(statement: ast.stmt, name: str, keys: Collection[object]) -> bool:
    """Whether it uses a table only whole, as an argument. A record may also be taken by all its `keys`."""
    taken = set()
    for parent in ast.walk(statement):
        if not any(_is_named(child, name) for child in ast.iter_child_nodes(parent)):
            continue
        match parent:
            case ast.Subscript(slice=ast.Constant(value=key)):
                taken.add(key)
            case ast.For(target=ast.Name(id=row)) | ast.comprehension(target=ast.Name(id=row)):
                if _is_named(parent.iter, name) and (
                    keys or row == name or not _hands_over(statement, row, ())
                ):
                    return False
            case ast.Call() | ast.keyword() | ast.Starred():
                pass
            case _:
                return False
    return not taken or taken == set(keys)


def _is_named(node: ast.AST, name: str) -> bool:
    return name in (getattr(node, "id", None), getattr(node, "attr", None))


def _outside_collections(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _COLLECTION):
            yield from _outside_collections(child)


def _imported_from(statement: ast.Import | ast.ImportFrom) -> set[str]:
    if isinstance(statement, ast.ImportFrom):
        return set() if statement.level else {(statement.module or "").partition(".")[0]}
    return {alias.name.partition(".")[0] for alias in statement.names}


def _is_automatic(statement: ast.stmt) -> bool:
    """pytest uses it unasked."""
    is_hook = any(name.startswith("pytest_") and name != _GENERATING_HOOK for name in bound_by(statement))
    return is_hook or any("autouse" in ast.unparse(d) for d in _decorators([statement]))
