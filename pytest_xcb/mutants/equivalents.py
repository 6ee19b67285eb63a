"""Finds the mutants that behave like the original, or almost surely do."""

import ast
import re
from collections.abc import Iterator

from pytest_xcb.mutants.regions import Region, dotted
from pytest_xcb.mutants.sites import name_of

_KIND = "equivalent"
_CLOCKS = r"(.*\.)?(time|monotonic|perf_counter|random)"
_IMMUTABLE = ("str", "bytes", "float", "tuple", "Path", "Decimal")
# By a call's name and number of arguments: the index of one, and the value that it has by default.
_DEFAULTS = {
    ("get", 2): (1, None),
    ("range", 2): (0, 0),
    ("enumerate", 2): (1, 0),
    ("sum", 2): (1, 0),
    ("open", 2): (1, "r"),
}
# With no quoted part, whose case would matter.
_SQL = re.compile(
    r"(?s)(?!.*['\"])\s*(SELECT\s.*\bFROM|INSERT\s+INTO|UPDATE\s.*\bSET|DELETE\s+FROM|(CREATE|DROP|ALTER)\s+"
    r"(TABLE|INDEX|VIEW))\s"
)


def equivalent_regions(node: ast.AST) -> Iterator[Region]:
    """Those that `node` itself shows to be equivalent."""
    if text := _text_of_any_case(node):
        yield Region(text, _KIND, only_recased=True)
    match node:
        case ast.Call():
            yield from _in_call(node)
        case ast.Compare():
            yield from _in_comparison(node)
        case ast.Constant(value=False):
            yield Region(node, _KIND, replacement="None")
        case ast.Constant(value=None):
            yield Region(node, _KIND, ["default", "assignment"], '""')
        case ast.Slice(lower=ast.Constant(value=0) as zero, step=None):
            yield Region(zero, _KIND, ["slice"])
        case ast.Subscript(
            value=ast.Call(func=ast.Attribute(attr=method), args=[_, ast.Constant(value=1) as once])
        ):
            if (method, ast.unparse(node.slice)) in (("split", "0"), ("rsplit", "-1")):
                # However often it is split, that piece is the same.
                yield from (Region(once, _KIND, replacement=other) for other in ("", "2"))
        case ast.If() | ast.IfExp():
            yield from _in_condition(node)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            yield from _breaks_of_last_loop(node.body[-1])
        case ast.Module():
            yield from _unbound_static_methods(node)


def _text_of_any_case(node: ast.AST) -> ast.AST | None:
    """A statement of SQL, or the name of an HTTP header."""
    match node:
        case ast.Constant(value=str(text)) if _SQL.match(text):
            return node
        case ast.Subscript(value=ast.Attribute(attr="headers"), slice=ast.Constant() as name):
            return name
        case ast.Call(args=[ast.Constant() as name, *_]) if dotted(node.func).endswith(".headers.get"):
            return name
    return None


def _in_call(call: ast.Call) -> Iterator[Region]:
    name = dotted(call.func)
    for node in [*call.args, *call.keywords]:
        text = getattr(node.value if isinstance(node, ast.keyword) else node, "value", None)
        # Their case does not matter, and any other edit of them is a crash that every test notices.
        if isinstance(text, str) and text.lower() in (
            ("inf", "-inf", "nan") if name == "float" else ("utf-8", "utf8")
        ):
            yield Region(node, _KIND)
    if default := _DEFAULTS.get(("get" if name.endswith(".get") else name, len(call.args))):
        argument, value = call.args[default[0]], default[1]
        if isinstance(argument, ast.Constant) and argument.value == value:
            yield Region(argument, _KIND, ["argument"], "")
    if name == "click.option":
        yield from (Region(node, _KIND, ["argument"], "") for node in _names_that_click_derives(call))
    if name.removeprefix("io.") in ("StringIO", "BytesIO"):
        empty = (node for node in call.args if isinstance(node, ast.Constant) and not node.value)
        yield from (Region(node, _KIND, replacement="None") for node in empty)
    if name.endswith(".cast") and name.partition(".")[0] in ("typing", "t") and len(call.args) == 2:
        yield Region(call.args[0], _KIND, replacement="None")
    if name == "zip":  # It only asserts that the lengths are equal.
        yield from (Region(keyword, "assert") for keyword in call.keywords if keyword.arg == "strict")


def _names_that_click_derives(option: ast.Call) -> Iterator[ast.Constant]:
    """An option with no name of its own is called after its first long flag."""
    given = [node for node in option.args if isinstance(node, ast.Constant)]
    flags = [str(node.value)[2:].replace("-", "_") for node in given if str(node.value).startswith("--")]
    yield from (node for node in given if node.value in flags[:1])


def _in_comparison(node: ast.Compare) -> Iterator[Region]:
    operands = [node.left, *node.comparators]
    calls = [dotted(operand.func) for operand in operands if isinstance(operand, ast.Call)]
    numbers = [operand.value for operand in operands if isinstance(operand, ast.Constant)]
    if len(operands) == 2 and calls == ["len"] and numbers == [0]:
        # A length is never negative, so these repeat the mutants that make the condition True or False.
        yield Region(node, _KIND, ["boundary"])
    inexact = any(isinstance(number, float) and not number.is_integer() for number in numbers)
    if inexact or any(re.fullmatch(_CLOCKS, name) for name in calls):
        yield Region(node, "float boundary", ["boundary"])


def _in_condition(node: ast.If | ast.IfExp) -> Iterator[Region]:
    if _picks_the_same_on_a_tie(node):
        yield Region(node.test, _KIND, ["boundary"])
    if _only_spares_a_conversion(node):
        yield Region(node.test, _KIND, replacement="True")


def _picks_the_same_on_a_tie(node: ast.If | ast.IfExp) -> bool:
    """A `min` or a `max` that is written out: `a if a > b else b`, or `if a > b: a = b`."""
    match node:
        case ast.IfExp(test=ast.Compare(left=left, comparators=[right]), body=one, orelse=other):
            pass
        case ast.If(
            test=ast.Compare(left=left, comparators=[right]),
            body=[ast.Assign(targets=[one], value=other)],
            orelse=[],
        ):
            pass
        case _:
            return False
    plain = ast.Name | ast.Attribute | ast.Constant
    parts = (left, right, one, other)
    return all(isinstance(part, plain) for part in parts) and (
        {ast.unparse(left), ast.unparse(right)} == {ast.unparse(one), ast.unparse(other)}
    )


def _only_spares_a_conversion(node: ast.AST) -> bool:
    """`if not isinstance(a, str): a = str(a)`, with a type whose values cannot be altered."""
    match node:
        case ast.If(
            body=[ast.Assign(targets=[target], value=ast.Call(func=ast.Name(id=kind)) as call)], orelse=[]
        ):
            name = ast.unparse(target)
            written = ast.unparse(node.test), ast.unparse(call)
            return kind in _IMMUTABLE and written == (f"not isinstance({name}, {kind})", f"{kind}({name})")
    return False


def _breaks_of_last_loop(last: ast.stmt) -> Iterator[Region]:
    """Nothing follows that loop, so to leave it is to return."""
    pending = list(last.body) if isinstance(last, ast.For | ast.AsyncFor | ast.While) else []
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Break):
            yield Region(node, _KIND, replacement="return")
        elif isinstance(node, ast.If):
            pending += [*node.body, *node.orelse]


def _unbound_static_methods(module: ast.Module) -> Iterator[Region]:
    """A private one that is only ever reached through its class works as well without the decorator."""
    nodes = list(ast.walk(module))
    for owner in (node for node in nodes if isinstance(node, ast.ClassDef)):
        for method in (
            m for m in owner.body if isinstance(m, ast.FunctionDef) and re.match(r"_(?!_.*__$)", m.name)
        ):
            for decorator in (each for each in method.decorator_list if name_of(each) == "staticmethod"):
                through = {
                    getattr(n.value, "id", "")
                    for n in nodes
                    if isinstance(n, ast.Attribute) and n.attr == method.name
                }
                if through and through <= {"cls", owner.name}:
                    yield Region(decorator, _KIND)
