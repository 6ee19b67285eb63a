import ast

import pytest

from pytest_xcb.gate.statements import CodeChange
from pytest_xcb.mutants import generate
from tests.support.programs import PROGRAMS

BEFORE = """\
def fee(amount, unit='EUR'):
    if amount > 100: charge(amount, u'big')
    check(amount)
    total = 0x10
    return total

def other():
    return None
"""
REFORMATTED = '''\
def other() -> None:
    """Nothing."""
    return None


def fee(
    amount: int,
    unit: str = "EUR",
):
    if (amount > 100):  # euros
        charge(
            amount,
            "b" "ig",
        )
    check(amount)
    total: int = 16
    return total
'''


def test_layout_comments_quotes_annotations_and_the_order_of_functions_are_no_change():
    change = CodeChange(BEFORE, REFORMATTED)
    assert (change.new_lines, change.is_cosmetic) == (set(), True)


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("> 100", ">= 100", {2}),
        ("'EUR'", "'eur'", {1}),
        ("0x10", "16.0", {4}),
        ("    check(amount)\n    total = 0x10\n", "    total = 0x10\n    check(amount)\n", {3, 4}),
        ("    check(amount)\n", "    check(amount)\n" * 2, {3, 4}),
        ("    check(amount)\n", "    if unit:\n        check(amount)\n", {3, 4}),
        ("return total", "return None", {5}),
        ("    check(amount)\n", "", set()),
    ],
    ids=["operator", "default", "type", "swap", "repeat", "indent", "copied from elsewhere", "removal"],
)
def test_a_change_of_code_is_found(old, new, lines):
    change = CodeChange(BEFORE, BEFORE.replace(old, new))
    assert (change.new_lines, change.is_cosmetic) == (lines, False)


def test_a_mutant_has_a_twin_in_a_reformatted_or_renamed_function():
    then = [mutant for mutant in generate("m.py", BEFORE) if mutant.line in (2, 3)]
    after = REFORMATTED.replace("def fee", "def cost")
    twins = CodeChange(BEFORE, after).twins(then, generate("m.py", after))
    assert twins.keys() >= {mutant.id for mutant in then if mutant.operator != "string"}
    assert {twin.function for twin in twins.values()} == {"cost"}


@pytest.mark.parametrize("name", PROGRAMS)
def test_twins_are_the_same_program(name):
    before = PROGRAMS[name]
    after = ast.unparse(ast.parse(before))
    then = {mutant.id: mutant for mutant in generate("m.py", before)}
    change = CodeChange(before, after)
    twins = change.twins(then.values(), generate("m.py", after))
    assert change.is_cosmetic and twins
    for old, twin in twins.items():
        assert CodeChange(then[old].apply(before), twin.apply(after)).is_cosmetic, twin
