"""The functions and classes to test, read from the source's text."""

import ast
import builtins
from collections.abc import Iterator
from dataclasses import replace

from pytest_xcb.baseline import kinds
from pytest_xcb.baseline.cases import ARGUMENTS, SUBJECT, Operation, Parameter, Target
from pytest_xcb.baseline.hints import Hints, calls_in, gather
from pytest_xcb.baseline.kinds import ANY, ValueKind, last_name
from pytest_xcb.baseline.literals import STANDARD_NAMES, safe_text
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.source.text import parse_source

Function = ast.FunctionDef | ast.AsyncFunctionDef

RESERVED = {
    *dir(builtins),
    *STANDARD_NAMES,
    *("Any", "AsyncStub", "Clock", "Iterable", "Mapping", "Set", "Stub", "asyncio", "clock", "copy", "enum"),
    *("itertools", "math", "plain", "pytest", "wait", "before", "error", "expected", "result", SUBJECT),
}
_PYTEST_PREFIXES = ("test", "Test", "pytest", "setup", "setUp", "teardown", "tearDown")
_OPERATORS = {
    **{f"__{name}__": f"{name}({SUBJECT})" for name in ("len", "str", "repr", "bool", "int", "float", "abs")},
    **{f"__{name}__": f"{name}({SUBJECT})" for name in ("iter", "next", "reversed")},
    **{
        f"__{name}__": f"({SUBJECT} {symbol} {{0}})"
        for name, symbol in zip(
            (
                "add",
                "sub",
                "mul",
                "truediv",
                "floordiv",
                "mod",
                "and",
                "or",
                "xor",
                "eq",
                "lt",
                "le",
                "gt",
                "ge",
            ),
            ("+", "-", "*", "/", "//", "%", "&", "|", "^", "==", "<", "<=", ">", ">="),
            strict=True,
        )
    },
    "__neg__": f"-{SUBJECT}",
    "__call__": f"{SUBJECT}({ARGUMENTS})",
    "__contains__": f"({{0}} in {SUBJECT})",
    "__getitem__": f"{SUBJECT}[{{0}}]",
    "__setitem__": f"{SUBJECT}[{{0}}] = {{1}}",
    "__delitem__": f"del {SUBJECT}[{{0}}]",
}
_TAKES_A_PEER = {f"__{name}__" for name in ("add", "sub", "and", "or", "xor", "eq", "lt", "le", "gt", "ge")}
TICK = Operation("tick", "clock.now += {0}", (Parameter("seconds", ValueKind("duration")),), statement=True)


class Surface:
    """The source's testable interface: its targets, and the names that a test may use to call them."""

    def __init__(self, request: RoleRequest) -> None:
        self.modules = sorted(request.modules.values())
        self.names: dict[str, tuple[str, str]] = dict(STANDARD_NAMES)
        """The module and attribute behind each name that a case may use."""
        self.makers: dict[str, tuple[Operation, ...]] = {}
        """The ways to make an instance of each class."""
        self.errors: list[str] = []
        self.targets: list[Target] = []
        self.hints: dict[Target, Hints] = {}
        self._request = request
        self._definitions: dict[str, Function | ast.ClassDef] = {}
        self._assigned: dict[str, ast.expr] = {}
        self._prose = request.requirements
        for path, text in sorted(request.sources.items()):
            self._read(request.modules[path], parse_source(text, path))
        self._classes = {n.name: n for n in self._definitions.values() if isinstance(n, ast.ClassDef)}
        self._annotations = kinds.Annotations(dict(self._class_kinds()), self._assigned)
        found = [each for alias, node in self._definitions.items() for each in self._targets(alias, node)]
        scope = {**self._assigned, **{node.name: node for node in self._definitions.values()}}
        for target, node in [each for each in found if self._wanted(each[0])] or found * (
            not request.functions
        ):
            self.targets.append(target)
            self.hints[target] = gather(node, scope, request.requirements)

    def examples(self, operation: Operation) -> list[tuple[str | None, ...]]:
        """The arguments of each call that a docstring or the requirements show."""
        found = []
        for call in calls_in(self._prose, operation.name.rpartition(".")[2]):
            given = dict(zip((each.name for each in operation.parameters), call.args, strict=False))
            given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
            texts = {name: safe_text(node, self.names) for name, node in given.items()}
            if all(texts.values()) and all(
                each.optional or each.name in texts for each in operation.parameters
            ):
                found.append(tuple(texts.get(each.name) for each in operation.parameters))
        return list(dict.fromkeys(found))

    def _read(self, module: str, tree: ast.Module) -> None:
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                self._prose += f"\n{node.value.value!s}"
        defined = {}
        for node in tree.body:
            if isinstance(node, Function | ast.ClassDef):
                defined[node.name] = node
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                self._assigned[
                    last_name(node.targets[0] if isinstance(node, ast.Assign) else node.target)
                ] = node.value
        if not all(part.isidentifier() for part in module.split(".")) or module.endswith("__main__"):
            return
        for name, definition in defined.items():
            alias = f"the_{name}" if name.startswith(_PYTEST_PREFIXES) else name
            while alias in RESERVED or alias in self.names:
                alias += "_"
            self.names[alias] = module, name
            self._definitions[alias] = definition

    def _wanted(self, target: Target) -> bool:
        alias, _, member = target.name.partition(".")
        name = self.names[alias][1]
        if wanted := self._request.functions:
            named = any(each.startswith(f"{name}.") for each in wanted) and not member
            return named or name in wanted or f"{name}.{member}" in wanted
        return not name.startswith("_")

    def _lineage(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        """The class and its bases in the source, nearest first."""
        lineage = [node]
        for each in lineage:
            bases = (self._classes.get(last_name(base)) for base in each.bases)
            lineage.extend(base for base in bases if base and base not in lineage)
        return lineage

    def _descends(self, node: ast.ClassDef, *suffixes: str) -> bool:
        return any(last_name(base).endswith(suffixes) for each in self._lineage(node) for base in each.bases)

    def _class_kinds(self) -> Iterator[tuple[str, ValueKind]]:
        for alias, node in self._definitions.items():
            if not isinstance(node, ast.ClassDef):
                continue
            if self._descends(node, "Enum", "Flag"):
                names = [last_name(each.targets[0]) for each in node.body if isinstance(each, ast.Assign)]
                if members := tuple(f"{alias}.{name}" for name in names if not name.startswith("_")):
                    yield node.name, ValueKind("choice", texts=members)
            elif self._descends(node, "Error", "Exception"):
                self.errors.append(alias)
            elif not self._descends(node, "Protocol", "TypedDict"):
                yield node.name, ValueKind("instance", texts=(alias,))

    def _targets(self, alias: str, node: Function | ast.ClassDef) -> Iterator[tuple[Target, ast.AST]]:
        if not isinstance(node, ast.ClassDef):
            yield Target(alias, (self._call(alias, alias, node, skip=0),)), node
            return
        kind = self._annotations.read(ast.Name(node.name))
        if kind.name not in ("instance", "choice"):
            return
        methods = {
            each.name: each
            for owner in reversed(self._lineage(node))
            for each in owner.body
            if isinstance(each, Function) and not _decorated(each, "setter", "deleter", "overload")
        }
        makers = [self._constructor(alias, node, kind, methods)]
        for name, method in methods.items():
            if _decorated(method, "classmethod", "staticmethod") and name[0] != "_" and method in node.body:
                static = self._call(
                    f"{alias}.{name}", f"{alias}.{name}", method, _decorated(method, "classmethod")
                )
                yield Target(static.name, (static,)), method
                if method.returns and ast.unparse(method.returns).strip("'") in (node.name, "Self"):
                    makers.append(static)
        self.makers[alias] = tuple(makers)
        members = [each for method in methods.values() if (each := self._member(method, kind))]
        if self._descends(node, "Mapping", "dict", "Dict") and "__iter__" not in methods:
            members.append(Operation("keys", f"list({SUBJECT})"))
        observers = [each for each in members if _only_reads(each)] + self._attributes(node, methods)
        if any(parameter.kind == kinds.CLOCK for parameter in makers[0].parameters):
            members += [TICK] * (1 + len(members) // 3)
        entries = tuple(replace(maker, binds=SUBJECT) for maker in makers)
        if members or observers:
            yield Target(alias, entries, tuple(members), tuple(observers)), node

    def _constructor(
        self, alias: str, node: ast.ClassDef, kind: ValueKind, methods: dict[str, Function]
    ) -> Operation:
        if kind.name == "choice":
            return Operation(alias, "{0}", (Parameter("member", kind),))
        if initialiser := methods.get("__init__") or methods.get("__new__"):
            return self._call(alias, alias, initialiser, skip=1)
        fields = self._fields(node) if node.decorator_list or self._descends(node, "NamedTuple") else {}
        by_keyword = any("kw_only=True" in ast.unparse(each) for each in node.decorator_list)
        parameters = [
            self._parameter(
                ast.arg(name, field.annotation), field.value, node, by_keyword or bool(field.value)
            )
            for name, field in fields.items()
            if not (field.value and "init=False" in ast.unparse(field.value))
        ]
        return Operation(alias, f"{alias}({ARGUMENTS})", tuple(parameters))

    def _fields(self, node: ast.ClassDef) -> dict[str, ast.AnnAssign]:
        return {
            last_name(each.target): each
            for owner in reversed(self._lineage(node))
            for each in owner.body
            if isinstance(each, ast.AnnAssign) and last_name(each.annotation) not in ("ClassVar", "KW_ONLY")
        }

    def _attributes(self, node: ast.ClassDef, methods: dict[str, Function]) -> list[Operation]:
        stored = [
            each.attr
            for method in methods.values()
            for each in ast.walk(method)
            if isinstance(each, ast.Attribute)
            and isinstance(each.ctx, ast.Store)
            and last_name(each.value) == "self"
        ]
        names = dict.fromkeys([*self._fields(node), *stored])
        return [
            Operation(name, f"{SUBJECT}.{name}") for name in names if name[0] != "_" and name not in methods
        ]

    def _member(self, method: Function, owner: ValueKind) -> Operation | None:
        name = method.name
        if name in _OPERATORS:
            template = _OPERATORS[name]
            parameters = self._call(name, name, method, skip=1).parameters
            if ARGUMENTS not in template:
                parameters = tuple(
                    Parameter(each.name, owner if name in _TAKES_A_PEER and each.kind == ANY else each.kind)
                    for each in parameters[: template.count("{")]
                )
                if len(parameters) != template.count("{"):
                    return None
            return Operation(name, template, parameters, statement=name in ("__setitem__", "__delitem__"))
        if name.startswith("_") or _decorated(method, "classmethod", "staticmethod"):
            return None
        if _decorated(method, "property", "cached_property"):
            return Operation(name, f"{SUBJECT}.{name}")
        return self._call(name, f"{SUBJECT}.{name}", method, skip=1)

    def _call(self, name: str, callee: str, function: Function, skip: int) -> Operation:
        arguments = function.args
        positional = [*arguments.posonlyargs, *arguments.args]
        defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
        parameters = [
            self._parameter(
                each, default, function, bool(default) and each in arguments.args and not arguments.vararg
            )
            for each, default in list(zip(positional, defaults, strict=True))[skip:]
        ]
        if rest := arguments.vararg:
            kind = self._annotations.read(rest.annotation)
            parameters += [Parameter(f"{rest.arg}{number}", kind, optional=True) for number in (1, 2, 3)]
        for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
            parameters.append(self._parameter(each, default, function, by_keyword=True))
        return self._informed(Operation(name, f"{callee}({ARGUMENTS})", tuple(parameters)))

    def _parameter(
        self, arg: ast.arg, default: ast.expr | None, body: ast.AST, by_keyword: bool
    ) -> Parameter:
        kind = self._annotations.read(arg.annotation)
        if kind == ANY and default:
            kind = kinds.of_value(default)
        if kind == ANY:
            kind = kinds.from_usage(arg.arg, body)
        if kinds.is_clock(arg.arg, kind, default):
            return Parameter(arg.arg, kinds.CLOCK, passing="keyword" if by_keyword else "position")
        text = safe_text(default, self.names) if default else None
        return Parameter(arg.arg, kind, default is not None, "keyword" if by_keyword else "position", text)

    def _informed(self, operation: Operation) -> Operation:
        """The operation, with the kinds that its examples show where those say more."""
        parameters = list(operation.parameters)
        for position, texts in enumerate(zip(*self.examples(operation), strict=True)):
            shown = [kinds.of_value(ast.parse(text, mode="eval").body) for text in texts if text]
            known = parameters[position].kind
            if clear := [kind for kind in shown if not kinds.vagueness(kind)]:
                kind = kinds.union(*clear) if kinds.vagueness(known) else kinds.union(known, *clear)
                parameters[position] = replace(parameters[position], kind=kind)
        return replace(operation, parameters=tuple(parameters))


def _decorated(function: Function, *names: str) -> bool:
    return any(last_name(each) in names for each in function.decorator_list)


def _only_reads(operation: Operation) -> bool:
    return operation.template == f"{SUBJECT}.{operation.name}" or operation.name in (
        "__len__",
        "__iter__",
        "keys",
    )
