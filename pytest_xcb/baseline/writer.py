"""Writes cases as a pytest file: tables where calls are alike, plain functions for the rest."""

import ast
import builtins
import re
import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from pytest_xcb.baseline.cases import SUBJECT, Case, Seen, Step, StepResult
from pytest_xcb.baseline.literals import STANDARD_NAMES
from pytest_xcb.baseline.probing import own_text
from pytest_xcb.baseline.surface import RESERVED, Surface

_HEADER = (
    '"""What the code did when these tests were recorded, by pytest-xcb\'s model-free baseline author."""'
)
_SEPARATE_ROWS = 6
_TABLE_NAMES = {*STANDARD_NAMES, "float", "set", "frozenset", "bytes", "bytearray", "range"}


@dataclass(frozen=True)
class Written:
    """A generated test file, and which cases each of its tests stands for."""

    text: str
    cases: dict[str, list[list[Case]]]
    """For each test function, the cases of each test that it is collected as."""


def write(surface: Surface, found: Mapping[Case, Seen], *, backwards: bool = False) -> Written:
    groups: dict[Hashable, list[Case]] = {}
    for case in sorted(found, key=lambda case: surface.targets.index(case.target)):
        groups.setdefault(_table_key(case, found[case]), []).append(case)
    tests, cases = [], {}
    numbers: Counter[str] = Counter()
    for group, looped in _split(groups.values(), surface):
        rows = {case: found[case] for case in (reversed(group) if backwards else group)}
        name = _name(group[0], found[group[0]])
        numbers[name] += 1
        name += f"_{numbers[name]}" if numbers[name] > 1 else ""
        while name in cases:
            name += "_"
        cases[name] = [list(rows)] if looped else [[case] for case in rows]
        tests.append(
            _table(name, rows, surface, looped) if group[1:] else _function(name, *rows.popitem(), surface)
        )
    body = "\n\n\n".join(reversed(tests) if backwards else tests)
    return Written(f"{_HEADER}\n\n{_preamble(body, surface)}\n\n\n{body}\n", cases)


def _split(groups: Iterable[list[Case]], surface: Surface) -> Iterator[tuple[list[Case], bool]]:
    """Each group, and whether one test loops over it.

    A fault that hangs costs each test its whole time limit, so code that could hang gets few tests.
    """
    for group in groups:
        if surface.hints[group[0].target].may_hang and len(group) > _SEPARATE_ROWS + 1:
            yield group[:_SEPARATE_ROWS], False
            yield group[_SEPARATE_ROWS:], True
        else:
            yield group, False


def _table_key(case: Case, seen: Seen) -> Hashable:
    """Equal for cases that can share a table.

    A table is built at import, where a fault would only stop the collection, so it holds no project code.
    """
    step, outcome = case.steps[0], seen.outcomes[0]
    if len(seen.outcomes) > 1 or seen.changed or not step.passed:
        return case
    if any("lambda" in text or _names(text) - _TABLE_NAMES for text in step.passed.values()):
        return case
    # NaN is unequal to its own copy, so it stays out of tables that check for changed arguments.
    with_nan = "nan')" in case.code.lower()
    return step.operation, tuple(step.passed), outcome.awaited, outcome.error, with_nan


def _name(case: Case, seen: Seen) -> str:
    words = ["test", case.target.name]
    pairs = list(zip(case.steps, seen.outcomes, strict=False))
    acting = [pair for pair in pairs[1:] if pair[0].operation not in case.target.observers]
    step, outcome = acting[-1] if acting else pairs[0]
    words += [step.operation.name] if acting else []
    words += ["raises", outcome.error] if outcome.error else []
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", "_".join(words))).lower().strip("_")


def _variable(name: str, surface: Surface) -> str:
    while name in surface.names or name in RESERVED or name == "request" or hasattr(builtins, name):
        name += "_"
    return name


def _table(name: str, rows: Mapping[Case, Seen], surface: Surface, looped: bool) -> str:
    step, outcomes = next(iter(rows)).steps[0], [seen.outcomes[0] for seen in rows.values()]
    columns = [_variable(parameter.name, surface) for parameter in step.passed]
    cells = [list(case.steps[0].passed.values()) for case in rows]
    simplified = any(outcome.simplified for outcome in outcomes)
    call = _wrapped(step.code(columns), outcomes[0].awaited, simplified)
    if outcomes[0].error:
        body = [f"with pytest.raises({outcomes[0].error}):", f"    {call}"]
    else:
        body = [f"result = {call}", "assert result == expected", "assert type(result) is type(expected)"]
        if mutable := [each for at, each in enumerate(columns) if any(row[at][0] in "[{" for row in cells)]:
            kept = mutable[0] if len(mutable) == 1 else f"[{', '.join(mutable)}]"
            body = [f"before = copy.deepcopy({kept})", *body, f"assert {kept} == before"]
        columns.append("expected")
        cells = [[*row, str(outcome.value)] for row, outcome in zip(cells, outcomes, strict=True)]
    texts = [row[0] if len(row) == 1 else f"({', '.join(row)})" for row in cells]
    if looped:
        lines = [f"for {', '.join(columns)} in [", *(f"    {text}," for text in texts), "]:"]
        lines += [f"    {line}" for line in body]
        return "\n".join([f"def {name}():", *(f"    {line}" for line in lines)])
    # The `repr` of a set follows the hash seed, and a long one makes no useful id.
    ids = "repr" if all(len(text) < 60 and not re.search(r"\{|set\(", text) for text in texts) else ""
    return "\n".join(
        [
            f'@pytest.mark.parametrize("{", ".join(columns)}", [',
            *(f"    {text}," for text in texts),
            f"], ids={ids or f'range({len(texts)})'})",
            f"def {name}({', '.join(columns)}):",
            *(f"    {line}" for line in body),
        ]
    )


def _function(name: str, case: Case, seen: Seen, surface: Surface) -> str:
    body = ["clock = Clock()"] if "clock" in _names(case.code) else []
    changed = {(index, position): value for index, position, value in seen.changed}
    afterwards: dict[str, str] = {}
    for index, (step, outcome) in enumerate(zip(case.steps, seen.outcomes, strict=False)):
        texts = list(step.passed.values())
        for position, parameter in enumerate(step.passed):
            if (index, position) in changed:
                variable = _variable(parameter.name, surface)
                variable += f"_{len(afterwards) + 1}" if variable in afterwards else ""
                body.append(f"{variable} = {texts[position]}")
                texts[position], afterwards[variable] = variable, changed[index, position]
        body += _statements(step, texts, outcome)
    body += [f"assert plain({variable}) == {value}" for variable, value in afterwards.items()]
    return "\n".join([f"def {name}():", *(f"    {line}" for line in body)])


def _statements(step: Step, texts: list[str], outcome: StepResult) -> list[str]:
    code = _wrapped(step.code(texts), outcome.awaited, outcome.simplified)
    if outcome.error:
        return [f"with pytest.raises({outcome.error}):", f"    {ast.unparse(ast.parse(code))}"]
    if step.operation.binds:
        return [f"{SUBJECT} = {code}"]
    if step.operation.statement:
        return [code]
    return [f"assert {code} {'is' if outcome.value in ('None', 'True', 'False') else '=='} {outcome.value}"]


def _wrapped(code: str, awaited: bool, simplified: bool) -> str:
    code = f"wait({code})" if awaited else code
    return ast.unparse(ast.parse(f"plain({code})")) if simplified else code


def _names(code: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}


def _preamble(body: str, surface: Surface) -> str:
    """The imports and helpers that `body` uses."""
    used, kit = _names(body), own_text("kit")
    helpers: list[str] = []
    origins = {"copy": ("copy", ""), "pytest": ("pytest", ""), **surface.names}
    for node in reversed(ast.parse(kit).body):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name in used:
            helpers.insert(0, "\n".join(kit.split("\n")[node.lineno - 1 : node.end_lineno]))
            used |= _names(helpers[0])
        elif isinstance(node, ast.Import):
            origins |= {each.name: (each.name, "") for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            origins |= {each.name: (str(node.module), each.name) for each in node.names}
    return "\n\n\n".join([_imports({alias: origins[alias] for alias in used & origins.keys()}), *helpers])


def _imports(origins: Mapping[str, tuple[str, str]]) -> str:
    members: dict[str, list[str]] = {}
    for alias, (module, name) in sorted(origins.items(), key=lambda item: (bool(item[1][1]), item[1])):
        members.setdefault(module, []).append(alias if name in ("", alias) else f"{name} as {alias}")
    sections: dict[int, list[str]] = {0: [], 1: [], 2: []}
    for module, names in members.items():
        whole = origins.get(module) == (module, "")
        section = 0 if module.partition(".")[0] in sys.stdlib_module_names else 1 if module == "pytest" else 2
        sections[section].append(f"import {module}" if whole else f"from {module} import {', '.join(names)}")
    return "\n\n".join("\n".join(lines) for lines in sections.values() if lines)
