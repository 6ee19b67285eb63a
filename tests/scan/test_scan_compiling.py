"""A mutant that is compiled in part is the code that the whole file gives."""

import ast
from types import CodeType

import pytest

from pytest_xcb.mutants import generate
from pytest_xcb.scan.compiling import Compiler
from tests.support import traps

AWKWARD = """\
import math
count = 0

def bump():
    global count
    count += 1

def short(a=1): return a + 2

def wrapped(
    a=(lambda: 3), b=(lambda: 4)
): return a() + b()

@(lambda function: function)
def outer(
    scale=5,
):
    @staticmethod
    def inner():
        yield math.floor(scale * 6)
    return inner

if count == 7:
    def sometimes():
        return 8

class Child(dict):
    size = 9
    def __len__(self):
        return super().__len__() + 10

def short(a=11):
\treturn a - 12"""


def meaning(code):
    constants = [meaning(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    lines = list(dict.fromkeys(line for _, _, line in code.co_lines()))
    return code.co_code, code.co_names, code.co_flags, code.co_qualname, lines, constants


@pytest.mark.parametrize("text", [AWKWARD, traps.SOURCE], ids=["awkward", "traps"])
def test_every_mutant_compiles_as_its_whole_file_does(text):
    compiler = Compiler("m.py", text, ast.parse(text))
    changed = [mutant.apply(text) for mutant in generate("m.py", text)]
    assert len(changed) > 50
    for each in changed:
        code = compiler.compiled(each)
        assert meaning(code) == meaning(compile(each, "m.py", "exec")), each
        reused = [c for c in code.co_consts if any(c is old for old in compiler.original.co_consts)]
        assert any(isinstance(constant, CodeType) for constant in reused)
