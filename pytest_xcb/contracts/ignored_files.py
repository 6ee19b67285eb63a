"""Which of the files that Git ignores the code needs in order to import."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.project.mentions import PathMentions
from pytest_xcb.source.bindings import Function, bound_by, used_by
from pytest_xcb.source.text import decode_source, parse_source

_BUILT = re.compile(r"\.(?:so(?:\.\d+)*|pyd|dylib|mo)$|\.(?:egg|dist)-info/|(?:^|/)_*version_*\.py$")
_MAKES_A_PATH = {"Path", "join", "joinpath", "dirname", "abspath", "realpath", "resolve", "with_name", "str"}
_CALL_AT_TOP_LEVEL = re.compile(rb"^(?!def |class |async )[^\s#].*", re.MULTILINE)


def needed_to_import(ignored: Collection[str], code: Mapping[str, bytes]) -> set[str]:
    """Build products, the modules among `code`, and the data that `code` names as it is imported."""
    needed = {path for path in ignored if path in code or _BUILT.search(path)}
    names = {posixpath.basename(path) for path in ignored if path not in needed}
    readers = {path: data for path, data in code.items() if names and names & PathMentions.of([data]).parts}
    if readers:
        lines = b"\n".join(line for data in code.values() for line in _CALL_AT_TOP_LEVEL.findall(data))
        called = {name.decode() for name in re.findall(rb"(\w+)\(", lines)}
        strings = (s for path, data in readers.items() for s in _strings_at_import(path, data, called))
        needed.update(filter(PathMentions(strings).names, ignored))
    return needed


def _strings_at_import(path: str, data: bytes, called: Iterable[str]) -> Iterator[str]:
    """`called` are the functions that some module calls at its top level."""
    try:
        body = parse_source(decode_source(data, path), path).body
    except XcbError:
        return
    idle = [statement for statement in body if _only_defines(statement)]
    running = [statement for statement in body if not _only_defines(statement)]
    wanted = set(called)
    while True:
        wanted.update(*map(used_by, running))
        yield from (
            node.value
            for statement in running
            for node in ast.walk(statement)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        )
        running = [statement for statement in idle if bound_by(statement) & wanted]
        idle = [statement for statement in idle if statement not in running]
        if not running:
            return


def _only_defines(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ClassDef):
        return all(map(_only_defines, statement.body))
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr):
        calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
        return all(ast.unparse(call.func).rpartition(".")[2] in _MAKES_A_PATH for call in calls)
    return isinstance(statement, Function | ast.Pass)
