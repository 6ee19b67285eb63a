"""Drops tests from one file."""

import ast
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import libcst as cst
from libcst import matchers

from pytest_xcb.diagnostics.publishing import PUBLISH_NOT_EDITABLE
from pytest_xcb.source.pruning.cases import Replacements, shortened_lists
from pytest_xcb.source.pruning.layout import Definition, parse, without_statements
from pytest_xcb.source.pruning.leftovers import mentioned, without_leftovers

Cases = Mapping[str, bool]
"""Whether to drop each test of one file, by its id within the file, in the order collected."""

_IMPORT = matchers.SimpleStatementLine([matchers.Import() | matchers.ImportFrom()])
_SKIPPER = '''


@pytest.fixture(autouse=True)
def {name}(request):
    """These tests are computed or inherited, so they could not be removed one by one."""
    if request.node.nodeid.partition("::")[2] in {{
{tests}
    }}:
        pytest.skip("dropped by xcb publish")
'''


def prune_file(name: str, text: str, cases: Cases, *, tidy: bool) -> str:
    """With `tidy`, what only the dropped tests used goes too."""
    try:
        editor = _Editor(text, cases)
        module = editor.module.visit(editor)
        edited = _with_skips(module, editor.to_skip) if editor.to_skip else module.code
        return without_leftovers(edited, mentioned(text)) if tidy else edited
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        raise PUBLISH_NOT_EDITABLE.error(name) from None


class _Editor(cst.CSTTransformer):
    """Plans the edits of a file when it is made, and makes them when its module is visited."""

    def __init__(self, text: str, cases: Cases) -> None:
        self.module = parse(text)
        self.to_skip: list[str] = []
        """The tests that no edit can remove."""
        self._uses = Counter(node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name))
        self._removed: set[cst.CSTNode] = set()
        self._replaced: Replacements = {}
        self._plan(self.module.body, "", cases)

    def _plan(self, body: Sequence[cst.CSTNode], prefix: str, cases: Cases) -> None:
        for name, members in _by_member(prefix, cases).items():
            dropped = [test for test, drop in members.items() if drop]
            if not dropped:
                continue
            definitions = [node for node in body if isinstance(node, Definition) and node.name.value == name]
            if not definitions or self._uses[name]:  # Inherited, or other code inherits from it or calls it.
                self.to_skip += dropped
            elif len(dropped) == len(members):
                self._removed.update(definitions)
            elif isinstance(test := definitions[-1], cst.ClassDef):
                self._plan(test.body.body, f"{prefix}{name}::", members)
            elif lists := shortened_lists(self.module, self._uses, test, list(members.values())):
                self._replaced |= lists
            else:
                self.to_skip += dropped

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(updated_node, cst.Module | cst.IndentedBlock):
            pairs = zip(original_node.body, updated_node.body, strict=True)
            unwanted = {updated for original, updated in pairs if original in self._removed}
            return without_statements(updated_node, unwanted)  # type: ignore[type-var]
        return self._replaced.get(original_node, updated_node)


def _by_member(prefix: str, cases: Cases) -> dict[str, dict[str, bool]]:
    members: dict[str, dict[str, bool]] = {}
    for test, drop in cases.items():
        name = re.split(r"::|\[", test.removeprefix(prefix), maxsplit=1)[0]
        members.setdefault(name, {})[test] = drop
    return members


def _with_skips(module: cst.Module, tests: Sequence[str]) -> str:
    if "import pytest" not in map(ast.unparse, ast.parse(module.code).body):
        body = list(module.body)
        after = max((n for n, line in enumerate(body, 1) if matchers.matches(line, _IMPORT)), default=0)
        body.insert(after, cst.parse_statement("import pytest"))
        module = module.with_changes(body=body)
    text = module.code
    name = "_skip_dropped" + "_more" * text.count("def _skip_dropped")
    listed = "\n".join(f"        {json.dumps(test, ensure_ascii=False)}," for test in tests)
    return text.rstrip("\n") + _SKIPPER.format(name=name, tests=listed)
