"""Signs, in a file's name or content, that it holds what tests expect."""

import ast
import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.source.bindings import Function, bound_by
from pytest_xcb.source.text import decode_source, parse_source

_RECORDED = re.compile(
    r"(?:^|/)(?:_*(?:image_)?snapshots?_*|cassettes?|goldens?|approved_files|baseline_images|test_?data)/"
    r"|(?:^|[/._-])(?:golden|expected|approved|received)[._-][^/]*$|(?:^|/)expected/|\.(?:ambr|snap|golden)$"
)
_HELPER_NAME = re.compile(
    r"(?:^|_)(?:test\w*|\w*cases|expected|golden|answers|oracle|vectors|fixtures)(?:_|$)"
)


def looks_recorded(path: str, test_stems: Collection[str]) -> bool:
    """As the plugins for snapshots, approvals, regressions and cassettes name their files."""
    by_test = (part.partition(".")[0] in test_stems or part.startswith("test_") for part in path.split("/"))
    return bool(_RECORDED.search(path)) or any(by_test)


def is_named_as_helper(path: str) -> bool:
    return bool(_HELPER_NAME.search(PurePosixPath(path).stem))


def only_holds_data(data: bytes, path: str) -> bool:
    """Assignments of literals, and functions that take nothing and return one."""

    def values(body: list[ast.stmt]) -> Iterator[ast.AST | None]:
        for statement in body:
            if isinstance(statement, Function) and not statement.args.args:
                yield from values(statement.body)
            elif not isinstance(statement, ast.Import | ast.ImportFrom):
                yield getattr(statement, "value", None)

    found = list(values(parsed(data, path).body))
    literals = ast.Constant | ast.List | ast.Tuple | ast.Dict | ast.Set
    return bool(found) and all(isinstance(value, literals) for value in found)


def defines_any(data: bytes, path: str, names: Collection[str], *, only_data: bool) -> bool:
    own = (s for s in parsed(data, path).body if not isinstance(s, ast.Import | ast.ImportFrom))
    own = (s for s in own if not (only_data and isinstance(s, Function | ast.ClassDef)))
    return any(not bound_by(statement).isdisjoint(names) for statement in own)


def parsed(data: bytes, path: str) -> ast.Module:
    """Empty for a module that does not compile."""
    try:
        return parse_source(decode_source(data, path), path)
    except XcbError:
        return ast.Module([], [])
