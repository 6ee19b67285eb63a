"""Arid code: its mutants are real edits, but a test that caught them would not be worth having."""

import ast
import re
from collections.abc import Iterator, Sequence

from pytest_xcb.mutants.equivalents import equivalent_regions
from pytest_xcb.mutants.messages import message_regions
from pytest_xcb.mutants.regions import Region, dotted
from pytest_xcb.mutants.sites import assigned_names, is_main_guard, name_of

_LEVELS = "debug|info|warn|warning|error|exception|critical|fatal|log|trace|success|setLevel|addHandler"
_OF_CONTAINERS = "append|extend|insert|update|setdefault|pop|remove|clear|sort"
# By the dotted name of a call that is a statement of its own.
_STATEMENTS = {
    "logging": rf"(.*[._])?(?i:log|logger|logging)(\.\w+)*\.({_LEVELS})|logging\.[\w.]+",
    "sleep": r"(time|asyncio|trio|anyio|gevent)\.sleep",
    "metrics": (
        rf"(.*[._])?(?i:metrics?|statsd|telemetry|sentry_sdk)\.(?!({_OF_CONTAINERS})$)[\w.]+"
        r"|(.*\.)?([A-Z_]+|labels)\.(inc|dec|observe)"
        r"|(.*[._])?span\.(set_\w+|add_event|record_exception)"
    ),
    "file system": r"(os|shutil)\.\w+",
}
# By the dotted name of a call, wherever it stands.
_CALLS = {
    "logging": r"(.*\.)?(getLogger|get_logger|isEnabledFor)",
    "metrics": r"(.*\.)?(get_tracer|start_span|start_as_current_span)",
}
# By the name to which a literal is given: a variable, a parameter or a keyword.
_SETTINGS = {
    "timeout": r"(?i:(.*_)?(timeout|backoff|backoff_factor|retry_delay|poll_interval)(_m?s|_seconds)?)",
    "capacity": r"(?i:(.*_)?(maxsize|buffering|buf(fer)?_?size|chunk_?size|cache_size))",
}
_QUERIES = re.compile(
    r"(.*\.)?(_*(is|has|get|can|should)([_A-Z]\w*)?|\w*exists|(starts|ends)with|items|keys|values|lower|upper"
    r"|strip|split\w*|count|match|search|is(dir|file|digit|nan)|time|monotonic|perf_counter|now|total_seconds)"
    r"|len|any|all|abs|min|max|sum|round|type|str|int|float|bool|set|list|sorted|range|enumerate|zip|callable"
    r"|isinstance|issubclass|(has|get)attr"
)
_OPTION_DECLARATIONS = r"(.*\.)?(add_argument|add_option|addoption|addini|ArgumentParser)|(click|typer)\.\w+"
_TEMPORARY_FILES = r"(tempfile\.)?(mk[sd]temp|\w*Temporary(File|Directory))"
_ALEMBIC_NAMES = ("revision", "down_revision", "branch_labels", "depends_on")
_ALEMBIC_CALLS = r"(batch_)?op\.(add|alter|batch_alter|create|drop|rename)_\w+"
_METADATA = re.compile(
    r"__(version|author|email|license|copyright|credits|maintainer|url|title|slots|lazy_modules)\w*__"
)
_GENERICS = re.compile(
    r"Union|Optional|Literal|Annotated|Callable|(Mutable)?(Mapping|Sequence)|Iterable|Iterator|Collection"
    r"|Awaitable|Generator|(?i:type|tuple|list|dict|set|frozenset)"
)
_PLAIN_TYPES = frozenset({"int", "float", "complex", "str", "bytes", "bool", "object"})


def arid_regions(tree: ast.Module) -> Iterator[Region]:
    """Each is labelled with its kind. Outer regions come before those inside them."""
    sleeps = {
        alias.asname or alias.name
        for node in tree.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if re.fullmatch(_STATEMENTS["sleep"], f"{node.module}.{alias.name}")
    }
    yield from _schema_migrations(tree)
    yield from _wider_handlers(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt) and (kind := _kind_of_statement(node, sleeps)):
            yield Region(node, kind)
        elif isinstance(node, ast.If) and is_main_guard(node.test):
            yield from (Region(statement, "script") for statement in node.body)
        elif isinstance(node, ast.Call):
            yield from _in_call(node)
        yield from equivalent_regions(node)
        yield from _settings(node)
        yield from message_regions(node)


def _schema_migrations(tree: ast.Module) -> Iterator[Region]:
    """What Django and Alembic generate. Code that someone wrote there to move data keeps its mutants."""
    assigned = [node for node in tree.body if isinstance(node, ast.Assign | ast.AnnAssign)]
    names = {name: node for node in assigned for name in assigned_names(node)}
    if {"revision", "down_revision"} <= names.keys():
        yield from (Region(names[name], "migration") for name in _ALEMBIC_NAMES if name in names)
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and re.fullmatch(_ALEMBIC_CALLS, dotted(node.func)):
                yield Region(node, "migration")
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and "migrations.Migration" in map(dotted, node.bases):
            yield from (Region(member, "migration") for member in node.body if isinstance(member, ast.Assign))


def _wider_handlers(tree: ast.Module) -> Iterator[Region]:
    """To catch too much matters only around code that the caller supplies, as in a retry."""
    nodes = list(ast.walk(tree))
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    for block in (node for node in nodes if isinstance(node, ast.Try | ast.TryStar)):
        inside = [node for statement in block.body for node in ast.walk(statement)]
        called = {
            dotted(node.func).removeprefix("self.").lstrip("_")
            for node in inside
            if isinstance(node, ast.Call)
        }
        if called.isdisjoint(parameters) and not any(isinstance(node, ast.Yield) for node in inside):
            for caught in filter(None, (handler.type for handler in block.handlers)):
                yield Region(caught, "wider handler", ["except"], "Exception")


def _kind(patterns: dict[str, str], name: str) -> str:
    return next((kind for kind, pattern in patterns.items() if re.fullmatch(pattern, name)), "")


def _kind_of_statement(node: ast.stmt, sleeps: set[str]) -> str:
    match node:
        case ast.Assert():
            return "assert"
        case ast.Expr(value=ast.Call() | ast.Await(value=ast.Call())):
            name = dotted(node.value)
            return "sleep" if name in sleeps else _kind(_STATEMENTS, name)
        case ast.Assign(targets=[ast.Name(id=name)]) if _METADATA.fullmatch(name):
            return "metadata"
        case ast.Assign(targets=[ast.Name(id=name)]) if _is_alias(name, node.value):
            return "type alias"
        case ast.FunctionDef() | ast.AsyncFunctionDef() if all(map(_stands_in, node.body)):
            return "stub"
        case ast.If() | ast.For():
            return _kind_of_block([node], sleeps)
        case ast.ClassDef() if "TypedDict" in map(name_of, node.bases):
            return "type alias"
    return ""


def _stands_in(node: ast.stmt) -> bool:
    """What an abstract method or a protocol has in place of a body."""
    match node:
        case ast.Raise(exc=ast.expr() as error):
            return dotted(error) == "NotImplementedError"
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _kind_of_block(block: Sequence[ast.stmt], sleeps: set[str]) -> str:
    """A condition that decides only what is logged is arid too. One that decides what is removed is not."""
    kinds, pending = set(), list(block)
    while pending:
        node = pending.pop(0)
        if isinstance(node, ast.If | ast.For):
            if _may_act(node.test if isinstance(node, ast.If) else node.iter):
                return ""
            pending += [*node.body, *node.orelse]
        elif not isinstance(node, ast.Pass):
            kinds.add(_kind_of_statement(node, sleeps))
            if kinds & {"", "file system"}:
                return ""
    return min(kinds, default="")


def _may_act(head: ast.expr) -> bool:
    """As `bank.transfer(amount)` does in a condition, whatever is then logged."""
    calls = (node for node in ast.walk(head) if isinstance(node, ast.Call))
    return not all(_QUERIES.fullmatch(dotted(call.func)) for call in calls)


def _is_alias(name: str, value: ast.expr) -> bool:
    if isinstance(value, ast.Subscript) and _GENERICS.fullmatch(name_of(value.value)):
        return name.lstrip("_")[:1].isupper() or _is_class_name(name_of(value.value))
    is_union = isinstance(value, ast.BinOp) and isinstance(value.op, ast.BitOr)
    return is_union and _is_class_name(name) and _is_type(value)


def _is_type(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(op=ast.BitOr()):
            return _is_type(node.left) and _is_type(node.right)
        case ast.Subscript():
            return _is_type(node.value)
        case ast.Constant():
            return node.value is None
    name = name_of(node)
    return name in _PLAIN_TYPES or bool(_GENERICS.fullmatch(name)) or _is_class_name(name)


def _is_class_name(name: str) -> bool:
    return name.lstrip("_")[:1].isupper() and not name.isupper()


def _in_call(call: ast.Call) -> Iterator[Region]:
    name = dotted(call.func)
    if kind := _kind(_CALLS, name):
        yield Region(call, kind)
    if re.fullmatch(_OPTION_DECLARATIONS, name):
        for keyword in call.keywords:
            if keyword.arg in ("default", "help", "metavar", "description", "epilog", "usage", "prog"):
                yield Region(keyword, "option default")
    if re.fullmatch(_TEMPORARY_FILES, name):
        yield from (Region(keyword, "file system") for keyword in call.keywords if keyword.arg == "prefix")
    if re.fullmatch(r"(os\.)?(getenv|environ\.get)", name):
        yield from (Region(node, "option default") for node in call.args[1:] if _is_literal(node))


def _settings(node: ast.AST) -> Iterator[Region]:
    given: list[tuple[str, ast.expr | None, ast.AST | None]] = []
    match node:
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            given = [(name_of(target), node.value, node.value)]
        case ast.keyword(arg=str(name)):
            given = [(name, node.value, node)]
        case ast.arguments():
            parameters = [*node.posonlyargs, *node.args, *node.kwonlyargs]
            pairs = zip(reversed(parameters), reversed([*node.defaults, *node.kw_defaults]), strict=False)
            given = [(parameter.arg, default, default) for parameter, default in pairs]
    for name, value, region in given:
        if value and region and _is_literal(value) and (kind := _kind(_SETTINGS, name)):
            yield Region(region, kind)


def _is_literal(node: ast.expr) -> bool:
    """A constant, or arithmetic on constants."""
    parts = ast.Constant | ast.BinOp | ast.UnaryOp | ast.operator | ast.unaryop
    return all(isinstance(part, parts) for part in ast.walk(node))
