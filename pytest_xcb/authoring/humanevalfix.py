"""`xcb import humanevalfix`: one contract for each record of HumanEvalPack's Python part."""

import ast
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pytest_xcb import limits
from pytest_xcb.authoring.writing import write_files
from pytest_xcb.contracts.load import definitions
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.project import catalog
from pytest_xcb.source.patches import unified_diff
from pytest_xcb.source.text import decode_text, digest, parse_source, read_file

_MODULE = "solution"
_CREDIT = (
    "From HumanEvalPack (Muennighoff et al., OctoPack), which builds on OpenAI's HumanEval. MIT licence."
)
_SEEDING = """\
@pytest.fixture(autouse=True)
def same_draws_every_run():
    random.seed(0)"""


class _Record(msgspec.Struct):
    task_id: str
    prompt: str
    canonical_solution: str
    buggy_solution: str
    test: str
    entry_point: str
    docstring: str = ""


def import_humanevalfix(project: Path, file: Path) -> list[str]:
    """Returns the contracts' names. Importing again is harmless, and no differing file is written over."""
    contracts: dict[str, dict[str, str]] = {}
    text = decode_text(read_file(file, file.name, limits.LOCKED_BYTES), file.name)
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = msgspec.json.decode(line, type=_Record)
            if (name := _name(record)) in contracts:
                raise ValueError("its `task_id` is used twice")
            contracts[name] = _files(record, name)
        except (msgspec.MsgspecError, ValueError, RecursionError) as error:
            raise codes.DATASET_INVALID.error(file.name, detail=f"Line {number}: {error}.") from None
    if not contracts:
        raise codes.DATASET_INVALID.error(file.name, detail="It has no records.")
    files = {path: text.encode() for contract in contracts.values() for path, text in contract.items()}
    present = [path for path in files if (project / path).exists()]
    if taken := [path for path in present if digest(read_file(project / path, path)) != digest(files[path])]:
        raise codes.CONTRACT_EXISTS.error(*taken)
    write_files(project, {path: files[path] for path in sorted(files.keys() - present)})
    return list(contracts)


def _name(record: _Record) -> str:
    if not (task := re.fullmatch(r"(?:Python|HumanEval)/(\d{1,6})", record.task_id)):
        raise ValueError("its `task_id` is not like Python/12")
    return f"humanevalfix-{int(task[1]):03}"


def _files(record: _Record, name: str) -> dict[str, str]:
    correct, buggy = (_module(record, body) for body in (record.canonical_solution, record.buggy_solution))
    defined = dict(definitions(_parse(correct, "canonical_solution")))
    if not isinstance(function := defined.get(record.entry_point), ast.FunctionDef):
        raise ValueError("its source does not define its `entry_point`")
    behaviour = record.docstring or ast.get_docstring(function) or ""
    signature = f"{function.name}({ast.unparse(function.args)})"
    folder = f"{catalog.CONTRACTS}/{name}"
    return {
        f"{folder}/{catalog.SETTINGS}": f'# {_CREDIT}\nsources = ["{_MODULE}.py"]\n',
        f"{folder}/{catalog.REQUIREMENTS}": f"# `{signature}` in the module `{_MODULE}`\n\n{behaviour}\n",
        f"{folder}/{_MODULE}.py": correct,
        f"{catalog.FAULTS}/{name}/bug.patch": unified_diff(f"{_MODULE}.py", correct, buggy),
        f"{catalog.REFERENCE_TESTS}/{name}/test_{name.replace('-', '_')}.py": _tests(record, set(defined)),
    }


def _module(record: _Record, body: str) -> str:
    return (record.prompt + body).replace("\r\n", "\n").strip("\n") + "\n"


def _parse(text: str, field: str) -> ast.Module:
    try:
        return parse_source(text, field)
    except XcbError:
        raise ValueError(f"its `{field}` is not Python") from None


def _tests(record: _Record, defined: set[str]) -> str:
    module = _parse(record.test, "test")
    check = next((n for n in module.body if isinstance(n, ast.FunctionDef) and n.name == "check"), None)
    if check is None or len(check.args.args) != 1:
        raise ValueError("its `test` defines no `check` with one parameter")
    around = [n for n in module.body if n is not check and "check" not in _names(n)]
    parameter = check.args.args[0].arg
    alias = [f"{parameter} = {record.entry_point}"] if parameter != record.entry_point else []
    imports = f"from {_MODULE} import {', '.join(sorted(_names(module) & defined | {record.entry_point}))}"
    head = [f"import random\n\nimport pytest\n{imports}", _SEEDING] if "random" in record.test else [imports]
    tests = [
        f"def test_{number:02}():\n{textwrap.indent(ast.unparse(ast.Module(body, [])), '    ')}"
        for number, body in enumerate(_cases(check.body), 1)
    ]
    if not tests:
        raise ValueError("its `test` asserts nothing")
    return "\n\n\n".join([*head, *alias, *map(ast.unparse, around), *tests]) + "\n"


def _cases(statements: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """Each assertion, or loop of them, with the earlier statements that prepare for it."""
    preparation: list[ast.stmt] = []
    for statement in statements:
        if _does_nothing(statement):
            continue
        if any(isinstance(node, ast.Assert) for node in ast.walk(statement)):
            yield [*preparation, statement]
        else:
            preparation.append(statement)


def _does_nothing(statement: ast.stmt) -> bool:
    """Such as `assert True`, or a bare `print`."""
    if isinstance(statement, ast.Assert):
        return not _names(statement.test)
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Name | ast.Constant)


def _names(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}
