"""The numbers, words and example calls that the code and its requirements mention."""

import ast
import builtins
import contextlib
import math
import random
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pytest_xcb.baseline.patterns import samples

_QUOTED = re.compile(r"""`"([^"`\n]*)"`|`'([^'`\n]*)'`|`([^`\n]+)`|"([^"\n]+)"|(?<!\w)'([^'\n]+)'(?!\w)""")
_NUMBER = re.compile(r"(?<![\w.])-?\d{1,20}(?:\.\d{1,9})?(?!\w)")
_LONGEST_WORD = 60


@dataclass(frozen=True)
class Hints:
    """Constants from one target's code and requirements, from which its arguments are made."""

    numbers: tuple[int | float, ...]
    """Those of the code first."""
    words: tuple[str, ...]
    blobs: tuple[bytes, ...]
    errors: tuple[str, ...]
    """The built-in exceptions that the code may catch."""
    may_hang: bool
    """Whether it has a `while` loop, which a fault can make endless."""


def gather(root: ast.AST, scope: Mapping[str, ast.AST], requirements: str) -> Hints:
    """The constants of `root` and of all in `scope` that it refers to, then those of the requirements."""
    constants: list[object] = []
    errors = []
    prose = [requirements]
    reached = [root]
    for definition in reached:
        for node in _walk(definition, prose):
            if isinstance(node, ast.Name) and node.id in scope and scope[node.id] not in reached:
                reached.append(scope[node.id])
            if isinstance(node, ast.Name) and node.id.endswith("Error") and hasattr(builtins, node.id):
                errors.append(node.id)
            constants.append(_constant(node))
    text = "\n".join(prose)
    numbers = [each for each in constants if isinstance(each, int | float) and not isinstance(each, bool)]
    numbers += [float(each) if "." in each else int(each) for each in _NUMBER.findall(text)]
    words = [word for each in constants if isinstance(each, str) for word in _spellings(each)]
    words += ["".join(groups) for groups in _QUOTED.findall(text)]
    return Hints(
        tuple(dict.fromkeys(each for each in numbers if abs(each) < 1e120 and math.isfinite(each))),
        tuple(dict.fromkeys(word for word in words if len(word) <= _LONGEST_WORD)),
        tuple(dict.fromkeys(each for each in constants if isinstance(each, bytes))),
        tuple(dict.fromkeys(errors)),
        any(isinstance(node, ast.While) for definition in reached for node in ast.walk(definition)),
    )


def _walk(node: ast.AST, prose: list[str]) -> Iterator[ast.AST]:
    """Every node but those of error messages and docstrings, which are added to `prose`."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        prose.append(str(node.value.value))
    elif not isinstance(node, ast.Raise):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _walk(child, prose)


def _constant(node: ast.AST) -> object:
    """The value of a literal, or of simple arithmetic such as `1 << 16`."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        operand = _constant(node.operand)
        return -operand if isinstance(operand, int | float) else None
    if isinstance(node, ast.BinOp):
        left, right = _constant(node.left), _constant(node.right)
        if isinstance(left, int) and isinstance(right, int) and abs(left) < 1 << 64:
            results = {ast.Add: left + right, ast.Sub: left - right, ast.Mult: left * right}
            if 0 <= right <= 128:
                results |= {ast.Pow: left**right, ast.LShift: left << right}
            return results.get(type(node.op))
    return None


def _spellings(constant: str) -> list[str]:
    """What a string constant suggests: its matches if it looks like a pattern, or else itself."""
    if len(constant) > 2 and re.search(r"[\\\[(|^$]", constant):
        return samples(constant, random.Random(constant.encode(errors="replace"))) or [constant]
    return [constant]


def calls_in(prose: str, name: str) -> Iterator[ast.Call]:
    for start in re.finditer(rf"(?<!\w){re.escape(name)}\(", prose):
        window = prose[start.start() : start.start() + 600]
        for end in re.finditer(r"\)", window):
            if isinstance(call := _parsed(window[: end.end()]), ast.Call):
                yield call
                break


def _parsed(text: str) -> ast.expr | None:
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return ast.parse(text, mode="eval").body
    return None
