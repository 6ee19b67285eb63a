import ast
import re
import subprocess
import sys
from collections import Counter

import pytest

from pytest_xcb.mutants import generate, sample
from tests.support.programs import PROGRAMS

MODULE = """\
LIMIT = 10

class Shape:
    sides = 3

    def area(self, scale=2):
        if scale < 0 or self.flat:
            raise ValueError("negative")
        return self.sides * scale

def area_of(shape):
    return max(shape.area(), LIMIT)
"""


def variants(text, operator=None):
    return [m.apply(text) for m in generate("m.py", text) if operator in (None, m.operator)]


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_mutant_compiles_is_unique_and_keeps_the_lines(name):
    text = PROGRAMS[name]
    mutants = generate("m.py", text)
    trees = {ast.dump(ast.parse(text))}
    for mutant in mutants:
        mutated = mutant.apply(text)
        compile(mutated, mutant.id, "exec")
        tree = ast.dump(ast.parse(mutated))
        assert tree not in trees, mutant
        assert mutated.count("\n") == text.count("\n"), mutant
        trees.add(tree)
    assert len({mutant.id for mutant in mutants}) == len(mutants) > 0


@pytest.mark.parametrize(
    ("operator", "text", "expected"),
    [
        ("boundary", "a < b >= c", ["a <= b >= c", "a < b > c"]),
        ("comparison", "a == b not in (c)", ["a != b not in (c)", "a == b in (c)"]),
        ("comparison", "'é'<b", ["'é'>=b"]),
        ("arithmetic", "a + -b", ["a - -b", "a + b"]),
        ("arithmetic", "a / b ** c", ["a * b ** c", "a / (b * c)"]),
        ("arithmetic", "a | b ^ c", ["a & (b ^ c)", "a | b & c"]),
        ("arithmetic", "a //= b", ["a /= b"]),
        ("boolean", "a and not b", ["a or not b", "a and b"]),
        ("constant", "x = True", ["x = False"]),
        ("number", "x = 0xFF", ["x = 0x100", "x = 0xFE", "x = 0x00"]),
        ("number", "x = 0 ** y", ["x = 1 ** y", "x = (-1) ** y"]),
        ("number", "x = 0.1", ["x = 1.1", "x = -0.9", "x = 0.0"]),
        ("number", "f'{x + 1}'", ["f'{x + 2}'", "f'{x + 0}'"]),
        ("string", r"x = 'Ab\n'", [r"x = 'XXAb\nXX'", "x = ''", r"x = 'ab\n'", r"x = 'AB\n'"]),
        ("string", "x = f'{y}'", ["x = f'XX{y}'"]),
        ("regex", r"re.match(r'^\d')", [r"re.match(r'\d')", r"re.match(r'^\D')"]),
        ("regex", "re.match('[a]+')", ["re.match('[^a]+')", "re.match('[a]*')", "re.match('[a]')"]),
        ("return", "def f(): return(x)", ["def f(): return(None)"]),
        ("return", "def f():\n\tif x: return\n\ty", ["def f():\n\tif x: pass\n\ty"]),
        ("return", "f = lambda: x", ["f = lambda: None"]),
        ("assignment", "x = None; x += y", ['x = ""; x += y', "x = None; x = y"]),
        ("statement", "x = a\nx = b\nf(\n)", ["x = a\npass\nf(\n)", "x = a\nx = b\npass\n"]),
        ("raise", "if x:\n\x0c  raise E", ["if x:\n\x0c  pass"]),
        ("argument", "f(a, k=b)", ["f(None, k=b)", "f(k=b)", "f(a)", "f(a, k=None)"]),
        ("argument", "dict(k=None)", ["dict()", "dict(kXX=None)"]),
        ("call", "min(s.lower())", ["max(s.lower())", "min(s.upper())"]),
        ("default", "def f(a=True): pass", ["def f(a=None): pass", "def f(a=False): pass"]),
        ("decorator", "@a\n@final\nclass C: pass", ["\n@final\nclass C: pass"]),
        ("condition", "a if b or c else d", [f"a if {c} else d" for c in ("not (b or c)", "False", "True")]),
        ("loop", "for x in y: break", ["for x in (): break", "for x in y: continue"]),
        (
            "except",
            "try: pass\nexcept E: pass",
            [f"try: pass\nexcept {e}: pass" for e in ("()", "Exception")],
        ),
        ("case", "match x:\n case [a]: pass", ["match x:\n case [a] if False: pass"]),
        ("slice", "x[a:b]", ["x[:b]", "x[a:]"]),
    ],
)
def test_an_operator_makes_these_edits(operator, text, expected):
    assert variants(text, operator) == expected


@pytest.mark.skipif(sys.version_info < (3, 14), reason="t-strings are new in Python 3.14")
@pytest.mark.parametrize("body", ["""'<a href="{u}">go</a>'""", """'"{a + 1!r:>{w}}" {b[0]=} {c or 'x'}'"""])
def test_a_t_string_is_mutated_as_an_f_string_is(body):
    mutated = variants(f"x = t{body}")
    assert mutated == [text.replace("x = f", "x = t") for text in variants(f"x = f{body}")]
    assert any("XX" in text for text in mutated)
    for text in mutated:
        compile(text, "m.py", "exec")


def test_what_only_documents_or_declares_types_is_left_alone():
    text = '''\
"""Module."""
__all__ = ["f"]
T = TypeVar("T", bound="int")
Alias: TypeAlias = "int | None"
size: Annotated[int, 1 + 2]
if typing.TYPE_CHECKING:
    limit = 1
@overload
def f(x: int = 1) -> Literal[1]: ...
def f(x: Literal["a"]) -> tuple[int | None]:
    """Function."""
if __name__ == "__main__":
    pass
'''
    assert variants(text) == []


@pytest.mark.parametrize("comment", ["# xcb: no-mutate", "# pragma: no mutate", "# noqa  # xcb: no-mutate"])
def test_a_comment_exempts_its_line_only(comment):
    text = f"a = 1  {comment}\nb = '{comment}'\n"
    assert {mutant.line for mutant in generate("m.py", text)} == {2}


def test_a_mutant_knows_its_place():
    (mutant,) = (m for m in generate("src/pkg/__init__.py", MODULE) if m.operator == "boundary")
    assert (mutant.line, mutant.column, mutant.end_line, mutant.end_column) == (7, 17, 7, 18)
    assert mutant.function == "Shape.area"
    assert re.fullmatch(r"pkg-Shape_area-boundary-[0-9a-f]{8}", mutant.id)


def test_ids_are_safe_file_names_and_differ_between_files():
    ids = [m.id for path in ("a/é ..py", "b/é ..py") for m in generate(path, "def ñ(): return 1")]
    assert len(set(ids)) == len(ids) > 0
    assert all(re.fullmatch(r"\w[\w-]+", name, re.ASCII) for name in ids)


def test_ids_survive_changes_to_other_lines():
    edited = "import os\n\n" + MODULE.replace("        if scale", "        scale += 1\n        if scale")
    assert {m.id for m in generate("m.py", MODULE)} < {m.id for m in generate("m.py", edited)}


def test_functions_and_lines_select_without_changing_ids():
    every = generate("m.py", MODULE)
    assert generate("m.py", MODULE, functions=["Shape"]) == [m for m in every if 3 <= m.line <= 9]
    assert generate("m.py", MODULE, functions=["area", "area_of"]) == [m for m in every if m.line == 12]
    assert generate("m.py", MODULE, lines={1, 4}) == [m for m in every if m.line in (1, 4)]


def test_git_applies_a_mutants_patch(tmp_path):
    mutant = generate("m.py", MODULE)[-1]
    (tmp_path / "m.py").write_text(MODULE)
    subprocess.run(["git", "apply"], input=mutant.patch(MODULE), text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "m.py").read_text() == mutant.apply(MODULE) != MODULE


def test_a_sample_is_seeded_and_grows_by_prefixes():
    every = generate("m.py", MODULE)
    assert sample(every, 5) == sample(every[::-1], 12)[:5] != sample(every, 5, seed=1)
    assert Counter(sample(every, 10_000)) == Counter(every)


def test_a_sample_spreads_over_operators_and_functions():
    every = generate("m.py", MODULE + f"TABLE = {list(range(200))}\n")
    operators = {mutant.operator for mutant in every}
    chosen = sample(every, len(operators))
    assert {mutant.operator for mutant in chosen} == operators
    assert len({mutant.function for mutant in chosen}) >= 3
