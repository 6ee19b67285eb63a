"""What a test is made of: its own code, and the fixtures, helpers and constants that it uses."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy, deepcopy
from functools import cache

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.scan.subject import Subject
from pytest_xcb.source.text import decode_source, parse_source

Function = ast.FunctionDef | ast.AsyncFunctionDef
Names = dict[str, list[ast.stmt]]
_IMPLIED = ("pytestmark", "setup_module", "teardown_module", "setup_function", "teardown_function")


class Definitions:
    """The top-level names of a project's test files, helpers and conftests."""

    def __init__(self, subject: Subject) -> None:
        self._names: dict[str, Names] = {}
        self._imports: dict[str, _Imports] = {}
        self._look_up = cache(self._find)
        for path in sorted(subject.test_side):
            with suppress(XcbError):
                tree = parse_source(decode_source(subject.files[path], path), path)
                self._names[path], self._imports[path] = defined_names(tree.body), _Imports(tree)

    def parts(self, function: str, apart: Iterable[ast.AST] = ()) -> list[ast.AST]:
        """Empty for a test that no Python definition makes. `apart` are decorators to leave out."""
        path, *names = function.split("::")
        if path not in self._names or not names:
            return []
        return self._closure(list(self._look_up(names[0], path)), names, apart)

    def unlinked(self, functions: Iterable[str]) -> Iterator[tuple[str, Function | ast.ClassDef]]:
        """The definitions that no name leads to from these tests, or from whatever is named as a test."""
        defined = [
            (p, name, node) for p, names in self._names.items() for name in names for node in names[name]
        ]
        pending = [(p, node) for p, name, node in defined if _is_found_by_pytest(name) or _is_autouse(node)]
        for path, *names in (function.split("::") for function in functions):
            pending += self._look_up(names[0], path) if names and path in self._names else ()
        linked = set()
        while pending:
            home, node = pending.pop()
            if node not in linked:
                linked.add(node)
                pending += self._uses(node, home)
        for path, _, node in defined:
            if isinstance(node, Function | ast.ClassDef) and node not in linked:
                yield path, node

    def surroundings(self, path: str) -> list[ast.AST]:
        """What applies to every test of a file unasked."""
        implied = [
            (home, node)
            for home, names in self._names.items()
            if home == path or _is_conftest_of(home, path) or _is_helper(home)
            for name, nodes in names.items()
            for node in nodes
            if (name in _IMPLIED and home == path) or _is_autouse(node)
        ]
        return self._closure(implied, [], ())

    def used_by(self, node: ast.AST, path: str) -> list[ast.AST]:
        return [node, *self._closure(list(self._uses(node, path)), [], ())]

    def assigned(self, name: str, path: str) -> ast.expr | None:
        """The value of a constant that is assigned once."""
        match self._look_up(name, path):
            case [(_, ast.Assign(targets=[ast.Name()], value=value) | ast.AnnAssign(value=value))]:
                return value
        return None

    def _closure(
        self, pending: list[tuple[str, ast.stmt]], names: list[str], apart: Iterable[ast.AST]
    ) -> list[ast.AST]:
        parts = []
        seen: set[ast.AST] = set(apart)
        visited: set[ast.stmt] = set()
        while pending:
            home, definition = pending.pop()
            if definition not in visited:
                visited.add(definition)
                for part in _relevant(definition, names):
                    if part not in seen:
                        seen.add(part)
                        parts.append(part)
                        pending += self._uses(part, home)
        return parts

    def _uses(self, part: ast.AST, home: str) -> Iterator[tuple[str, ast.stmt]]:
        for node in ast.walk(part):
            match node:
                case ast.Name(id=name) | ast.arg(arg=name):
                    yield from self._look_up(name, home)
                case ast.Attribute(value=ast.Name(id=module) | ast.Attribute(attr=module), attr=name):
                    yield from self._look_up(name, home, self._imports[home].aliases.get(module, module))
                case ast.Call(func=ast.Attribute(attr="usefixtures" | "getfixturevalue"), args=arguments):
                    for argument in arguments:
                        yield from self._look_up(str(getattr(argument, "value", "")), home)

    def _find(self, name: str, home: str, module: str = "") -> list[tuple[str, ast.stmt]]:
        """In the helper `module`; else in its own file, or the helper or the conftests that it comes from."""
        own = self._names[home].get(name, [])
        if module:
            homes = [path for path in self._names if _module_name(path) == module]
        elif not own:
            starred = self._imports[home].starred
            homes = [
                path
                for path in self._names
                if _is_conftest_of(path, home) or _is_helper(path) or _module_name(path) in starred
            ]
        elif isinstance(imported := own[-1], ast.ImportFrom):
            name = next(alias.name for alias in imported.names if (alias.asname or alias.name) == name)
            package = home.rpartition("/")[0].rpartition("/")[2]
            return self._look_up(name, home, (imported.module or package).rpartition(".")[2] or "__init__")
        else:
            homes = [home]
        return [(path, node) for path in homes for node in self._names[path].get(name, ())]


class _Imports:
    """The modules that a file imports under another name, or with `*`, each by the last part of its own."""

    def __init__(self, tree: ast.Module) -> None:
        statements = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        self.aliases = {
            alias.asname: alias.name.rpartition(".")[2] for node in statements for alias in node.names
        }
        self.starred = {
            (node.module or "__init__").rpartition(".")[2]
            for node in statements
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"
        }


def defined_names(body: Iterable[ast.AST]) -> Names:
    """Those under `if` and `try` too."""
    names: Names = defaultdict(list)
    for node in body:
        if isinstance(node, Function | ast.ClassDef):
            for name in {node.name, *_fixture_names(node)}:
                names[name].append(node)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                names[alias.asname or alias.name].append(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                for name in (found.id for found in ast.walk(target) if isinstance(found, ast.Name)):
                    names[name].append(node)
        elif isinstance(node, ast.Expr):
            match node.value:  # `CASES.append(...)`
                case ast.Call(func=ast.Attribute(value=ast.Name(id=name))):
                    names[name].append(node)
        else:
            for name, nodes in defined_names(ast.iter_child_nodes(node)).items():
                names[name] += nodes
    return dict(names)


def _fixture_names(node: Function | ast.ClassDef) -> Iterator[str]:
    for call in (found for found in node.decorator_list if isinstance(found, ast.Call)):
        for keyword in call.keywords if is_fixture(call) else ():
            if keyword.arg == "name" and isinstance(keyword.value, ast.Constant):
                yield str(keyword.value.value)


def is_fixture(decorator: ast.expr) -> bool:
    return ast.unparse(getattr(decorator, "func", decorator)).endswith("fixture")


def _is_found_by_pytest(name: str) -> bool:
    return name.lower().startswith(("test", "pytest_")) or name in _IMPLIED


def _module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def _is_conftest_of(path: str, test_file: str) -> bool:
    return path.rpartition("/")[2] == "conftest.py" and test_file.startswith(path.removesuffix("conftest.py"))


def _is_helper(path: str) -> bool:
    """Its names may reach any test, through `pytest_plugins` or `import *`."""
    name = path.rpartition("/")[2]
    return name != "conftest.py" and not (name.startswith("test") or name.endswith("_test.py"))


def _is_autouse(node: ast.stmt) -> bool:
    calls = [found for found in getattr(node, "decorator_list", ()) if isinstance(found, ast.Call)]
    return any(keyword.arg == "autouse" for call in calls for keyword in call.keywords)


def _relevant(definition: ast.stmt, names: list[str]) -> Iterator[ast.AST]:
    """Of a class, all but its other tests. A function comes apart from its decorators."""
    if isinstance(definition, ast.ClassDef):
        yield from (*definition.bases, *definition.decorator_list)
        for member in definition.body[ast.get_docstring(definition) is not None :]:
            is_test = isinstance(member, Function | ast.ClassDef) and member.name.lower().startswith("test")
            if not is_test or getattr(member, "name", "") in names:
                yield from _relevant(member, names)
    elif isinstance(definition, Function):
        yield from (*definition.decorator_list, _bare(definition))
    elif not isinstance(definition, ast.ImportFrom):
        yield definition


@cache
def _bare(function: Function) -> ast.AST:
    """Without its decorators, annotations and docstring. A test loses its name too, which changes nothing."""
    bare = copy(function)
    bare.args, bare.returns = deepcopy(function.args), None
    for parameter in (node for node in ast.walk(bare.args) if isinstance(node, ast.arg)):
        parameter.annotation = None
    bare.decorator_list, bare.body = [], function.body[ast.get_docstring(function) is not None :]
    bare.name = "test" if function.name.startswith("test") else function.name
    return bare
