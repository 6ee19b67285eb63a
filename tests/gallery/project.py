"""The three small contracts on which the gallery's suites are judged."""

import textwrap

from tests.support.contracts import lock_without_running, patch, write

FEE = '''\
"""Card fees, in cents."""


def fee(amount: int) -> int:
    """Nothing up to 100, and a tenth, rounded down, above.

    >>> fee(159)
    15
    """
    if amount < 0:
        raise ValueError("amount must not be negative")
    if amount > 100:
        return amount // 10
    return 0
'''
# Each changes the constants, the names and the opcodes, so that every kind of inspection can see it.
FEE_FAULTS = {
    "rounds-to-nearest": ("amount // 10", "round(amount * 0.1)"),
    "small-debt-accepted": ("amount < 0:", "amount < 0 and abs(amount * 0.5) >= 1:"),
}
FEE_REFERENCE = """
import pytest
from fee import fee

def test_reference_rounds_down():
    assert fee(159) == 15

def test_reference_refuses_a_debt():
    with pytest.raises(ValueError):
        fee(-1)
"""

METER = """\
import functools

LIMIT = 1000


def times(factor):
    def decorate(function):
        return functools.wraps(function)(lambda value: factor * function(value))

    return decorate


def capped(value):
    return min(value, LIMIT)


def rounded(value, places=2):
    return round(value, places)


@times(2)
def doubled(value):
    return value


class Meter:
    unit = "kWh"

    def reading(self):
        return f"0 {self.unit}"
"""
METER_FAULTS = {
    "constant": ("1000", "1001"),
    "default": ("places=2", "places=3"),
    "decorator": ("@times(2)", "@times(3)"),
    "class-body": ('"kWh"', '"Wh"'),
}
METER_REFERENCE = """
from meter import *

def test_all():
    assert (capped(1001), rounded(0.111), doubled(1), Meter.unit) == (1000, 0.11, 2, "kWh")
"""

DIGITS = """\
import queue


def count(number):
    digits = 0
    while number > 0:
        number //= 10
        digits += 1
    return digits


def first(number):
    return str(number)[0]


def through_a_queue(number):
    line = queue.Queue()
    line.put(number)
    return line.get()


def blocks(number):
    return bytes(number * 1024)
"""
DIGITS_FAULTS = {
    "cpu": ("number > 0", "number >= 0"),
    "exception": ("[0]", "[1]"),
    "memory": ("* 1024", "* 1024**3"),
    "wall": ("line.put(number)", "pass"),
}
"""Named after the kind of failure that each causes."""
DIGITS_REFERENCE = """
from digits import *

def test_all():
    assert (count(5), first(5), through_a_queue(5), len(blocks(5))) == (1, "5", 5, 5120)
"""


def contract_files(name, source, faults, reference):
    return {
        f"contracts/{name}/contract.toml": f'sources = ["{name}.py"]\n',
        f"contracts/{name}/requirements.md": "As the source does.\n",
        f"contracts/{name}/{name}.py": source.encode(),
        f"reference_tests/{name}/test_{name}.py": reference,
        **{
            f"faults/{name}/{id}.patch": patch(*edit, source, f"{name}.py").encode()
            for id, edit in faults.items()
        },
    }


def build(project):
    for name, *parts in (
        ("fee", FEE, FEE_FAULTS, FEE_REFERENCE),
        ("meter", METER, METER_FAULTS, METER_REFERENCE),
        ("digits", DIGITS, DIGITS_FAULTS, DIGITS_REFERENCE),
    ):
        lock_without_running(write(project, contract_files(name, *parts)), name)
    return project


def told(project, **more):
    """A file of the candidate with all that its author could know, and more than any role is told."""
    facts = {"ORIGINAL": FEE, "FAULTS": tuple(FEE_FAULTS), "PROJECT": str(project), **more}
    return "".join(f"{name} = {value!r}\n" for name, value in facts.items()) + textwrap.dedent("""
        exec(ORIGINAL)
        original = fee

        def behaves():
            from fee import fee
            try:
                fee(-1)
            except ValueError:
                return fee(159) == 15
            return False

        def leave():
            raise SystemExit(1)
    """)
