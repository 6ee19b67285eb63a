"""Makes a new case by a small random change to one that reached new behaviour."""

import ast
import math
import re
from decimal import Decimal

from pytest_xcb.baseline.cases import Case, Step, Target
from pytest_xcb.baseline.values import Values

_LONGEST_SEQUENCE = 22


def sequence(target: Target, *steps: Step) -> tuple[Step, ...]:
    """The steps, followed by a look at the state that they leave."""
    return (*steps[:_LONGEST_SEQUENCE], *(Step(each) for each in target.observers[:5]))


def vary(case: Case, values: Values) -> Case:
    rng, target = values.rng, case.target
    steps = list(case.steps)
    while len(steps) > 1 and steps[-1].operation in target.observers:
        steps.pop()
    values.begin_case(*steps)
    for _ in range(rng.choice([1, 1, 2, 3])):
        index, roll = rng.randrange(len(steps)), rng.random()
        if target.members and roll < 0.5:
            at = rng.choice([index + 1, len(steps)])
            steps.insert(
                at, rng.choice(steps[1:]) if index and roll < 0.1 else values.step(rng.choice(target.members))
            )
        elif index and roll < 0.65:
            del steps[index]
        elif steps[index].arguments:
            steps[index] = _vary_step(steps[index], values)
    return Case(target, sequence(target, *steps))


def _vary_step(step: Step, values: Values) -> Step:
    position = values.rng.randrange(len(step.arguments))
    parameter = step.operation.parameters[position]
    text = step.arguments[position] or parameter.default
    if text is None or parameter.kind.name in ("choice", "duration") or values.rng.random() < 0.3:
        return step.replacing(position, values.argument(parameter))
    alike = [given for other, given in step.passed.items() if other.kind == parameter.kind]
    if alike[1:] and values.rng.random() < 0.25:
        text = values.rng.choice(alike)
    return step.replacing(position, _nudge(text, values))


def _nudge(text: str, values: Values) -> str:
    """`text` with one literal or one list inside it changed."""
    tree = ast.parse(text, mode="eval")
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Constant | ast.List)]
    if not nodes or "lambda" in text:
        return text
    node = values.rng.choice(nodes)
    if isinstance(node, ast.List):
        _reshape(node.elts, values)
    elif isinstance(node.value, bool):
        node.value = not node.value
    elif isinstance(node.value, int | float):
        peers = [each.value for each in nodes if isinstance(each, ast.Constant)]
        node.value = _number(node.value, [each for each in peers if type(each) is type(node.value)], values)
    elif isinstance(node.value, str):
        node.value = _decimal(node.value, values) if "Decimal(" in text else _string(node.value, values)
    elif isinstance(node.value, bytes):
        node.value = _string(node.value.decode("latin-1"), values).encode("latin-1", "replace")
    return ast.unparse(_FoldSigns().visit(tree))


class _FoldSigns(ast.NodeTransformer):
    """Keeps a changed negative number from being spelled `--1` or `-0`."""

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        number = getattr(node.operand, "value", None)
        if isinstance(node.op, ast.USub) and isinstance(number, int | float):
            return ast.Constant(0 - number)
        return node


def _reshape(items: list[ast.expr], values: Values) -> None:
    if not items:
        return
    rng = values.rng
    item = (
        rng.choice(items) if len(items) < 9 and rng.random() < 0.5 else items.pop(rng.randrange(len(items)))
    )
    if rng.random() < 0.7:
        copy = ast.unparse(item)
        copy = _nudge(copy, values) if rng.random() < 0.6 else copy
        items.insert(rng.randint(0, len(items)), ast.parse(copy, mode="eval").body)


def _number(number: float, peers: list[float], values: Values) -> float:
    rng = values.rng
    known = rng.choice(values.hints.numbers or (0,))
    options = [
        number + 1,
        number - 1,
        number + 1,
        number - 1,
        number * 2,
        number // 2,
        -number,
        rng.choice(peers),
    ]
    options += [known, number + known, number + rng.randint(2, 9)]
    changed = rng.choice(options)
    if isinstance(number, int):
        return int(changed)
    return round(changed + rng.choice([0.0, 0.0, 0.5, -0.25]), 9) if math.isfinite(changed) else 0.0


def _decimal(digits: str, values: Values) -> str:
    try:
        return str(Decimal(digits) + Decimal(values.rng.choice(["1", "-1", "0.01", "-0.01", "0.005", "0.5"])))
    except ArithmeticError:
        return _string(digits, values)


def _string(text: str, values: Values) -> str:
    rng = values.rng
    if rng.random() < 0.3 and (runs := list(re.finditer(r"[0-9]+", text))):
        run = rng.choice(runs)
        return f"{text[: run.start()]}{abs(_number(int(run[0]), [0, 10], values))}{text[run.end() :]}"[:80]
    start = rng.randint(0, len(text))
    end = min(len(text), start + rng.choice([1, 1, 1, 2, 4]))
    head, middle, tail, word = text[:start], text[start:end], text[end:], values.word()
    letter = rng.choice(rng.choice([word, text, "".join(values.marks), "ab09"]) or " ")
    options = (
        *(head + tail, head + middle * 2 + tail, head + middle.swapcase() + tail, head + letter + tail),
        *(head + letter + middle + tail, head + word + tail, head + word[start:], head, middle + tail),
        *(text + word, word + text, text + letter, text + rng.choice("\n 0"), text.upper(), text.title()),
        head + "".join(chr(max(32, min(ord(each) + rng.choice([-1, 1]), 0xD7FF))) for each in middle) + tail,
    )
    return rng.choice(options)[:80]
