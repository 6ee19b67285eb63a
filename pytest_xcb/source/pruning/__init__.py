"""Drops tests from a candidate's files, as a person would edit them.

Nothing here has to be right for a verdict to be right: the edited files are judged again.
"""

import ast
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from pytest_xcb.source.pruning.cases import case_cuts
from pytest_xcb.source.pruning.leftovers import mentioned, without_leftovers
from pytest_xcb.source.pruning.source import Definition, EditableFile, Splice

Cases = Mapping[str, bool]
"""Whether to drop each test of one file, by its id within the file, in the order collected."""

_SKIPPER = '''


@pytest.fixture(autouse=True)
def {name}(request):
    """These tests are computed or inherited, so they could not be removed one by one."""
    if request.node.nodeid.partition("::")[2] in {{
{tests}
    }}:
        pytest.skip("dropped by xcb publish")
'''


def prune(files: Mapping[str, str], collected: Sequence[str], unwanted: Collection[str]) -> dict[str, str]:
    """The files without the `unwanted` tests, which may name whole files too."""
    pruned = {}
    for name, text in files.items():
        cases = {
            test.partition("::")[2]: test in unwanted for test in collected if test.startswith(f"{name}::")
        }
        module = re.compile(rf"\b{re.escape(PurePosixPath(name).stem)}\b")
        importers = [other for key, other in files.items() if key != name and module.search(other)]
        if name in unwanted or (cases and all(cases.values()) and not importers):
            continue
        pruned[name] = _prune_file(text, cases, tidy=not importers) if any(cases.values()) else text
    return pruned


def _prune_file(text: str, cases: Cases, *, tidy: bool) -> str:
    source = EditableFile(text)
    stubborn: list[str] = []
    edited = source.spliced(list(_cuts(source, source.tree.body, "", cases, stubborn)))
    if stubborn:
        edited = _with_skips(edited, stubborn)
    return without_leftovers(edited, mentioned(text)) if tidy else edited


def _cuts(
    source: EditableFile, body: list[ast.stmt], prefix: str, cases: Cases, stubborn: list[str]
) -> Iterator[Splice]:
    """The edits of one module or class. What no edit can drop is added to `stubborn`."""
    removed: list[ast.stmt] = []
    for name, members in _by_member(prefix, cases).items():
        dropped = [test for test, drop in members.items() if drop]
        if not dropped:
            continue
        definitions = [node for node in body if isinstance(node, Definition) and node.name == name]
        if not definitions or source.names[name]:  # Inherited, or other code inherits from it or calls it.
            stubborn += dropped
        elif len(dropped) == len(members):
            removed += definitions
        elif isinstance(definitions[-1], ast.ClassDef):
            yield from _cuts(source, definitions[-1].body, f"{prefix}{name}::", members, stubborn)
        elif cuts := case_cuts(source, definitions[-1], list(members.values())):
            yield from cuts
        else:
            stubborn += dropped
    if prefix and len(removed) == len(body):  # The class lives on through tests that it inherits.
        yield source.emptied(body)
    else:
        yield from source.cuts(body, removed)


def _by_member(prefix: str, cases: Cases) -> dict[str, dict[str, bool]]:
    members: dict[str, dict[str, bool]] = {}
    for test, drop in cases.items():
        name = re.split(r"::|\[", test.removeprefix(prefix), maxsplit=1)[0]
        members.setdefault(name, {})[test] = drop
    return members


def _with_skips(text: str, tests: Sequence[str]) -> str:
    source = EditableFile(text)
    if "import pytest" not in map(ast.unparse, source.tree.body):
        imports = [node for node in source.tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        position = text.find("\n", source.span(imports[-1])[1]) + 1 if imports else 0
        text = source.spliced([Splice(position, position, "import pytest\n")])
    name = "_skip_dropped" + "_more" * text.count("def _skip_dropped")
    listed = "\n".join(f"        {json.dumps(test, ensure_ascii=False)}," for test in tests)
    return text.rstrip("\n") + _SKIPPER.format(name=name, tests=listed)
