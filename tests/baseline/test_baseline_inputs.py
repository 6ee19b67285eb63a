"""What the baseline reads from the source, and what it lets into a test."""

import random
import re

import pytest

from pytest_xcb.baseline.literals import literal
from pytest_xcb.baseline.patterns import samples
from pytest_xcb.baseline.surface import Surface
from tests.support.baseline import role_request


def surface_of(source, **options):
    return Surface(role_request({"m.py": source}, **options))


def spelled(kind):
    inner = ", ".join([*map(spelled, kind.parts), *kind.texts])
    return f"{kind.name}({inner})" if inner else kind.name


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("def f(x: 'list[int] | None'): ...", "union(list(int), choice(None))"),
        ("Pair = tuple[int, str]\ndef f(x: t.Mapping[str, Pair]): ...", "dict(str, tuple(int, str))"),
        ("def f(x: Literal['r', 'w']): ...", "choice('r', 'w')"),
        ("def f(x=2.5): ...", "float"),
        ("def f(x): return x.upper()", "str"),
        ("def f(x): return list(range(x))", "int"),
        ("def f(x):\n    '>>> f([1.5])'", "list(float)"),
        ("def f(timer=time.monotonic): ...", "clock"),
    ],
)
def test_a_parameters_kind_comes_from_annotation_default_usage_or_example(source, kind):
    assert spelled(surface_of(source).targets[0].entries[0].parameters[0].kind) == kind


def test_examples_are_taken_only_if_they_are_made_of_literals():
    prose = "`f(-1, y=dt.date(2020, 1, 2))`, `f('a)b')`, `f(open('x'))`, `f(().__class__)`, `f(*x)`, `f()`"
    surface = surface_of("def f(x, y=None): ...", requirements=prose)
    assert surface.examples(surface.targets[0].entries[0]) == [("-1", "date(2020, 1, 2)"), ("'a)b'", None)]


def test_constants_are_followed_through_names_and_arithmetic_but_not_into_messages():
    surface = surface_of("TOP = 1 << 12\nOTHER = 77\ndef f(x):\n    if x > TOP: raise ValueError('too big')")
    hints = surface.hints[surface.targets[0]]
    assert 4096 in hints.numbers
    assert 77 not in hints.numbers
    assert not hints.words


@pytest.mark.parametrize(
    ("functions", "targets"),
    [((), ["f", "C"]), (("_g",), ["_g"]), (("C.one",), ["C"]), (("absent",), [])],
)
def test_public_names_are_tested_unless_the_contract_lists_others(functions, targets):
    source = "def f(): ...\ndef _g(): ...\nclass C:\n    def one(self): ...\nclass E(ValueError): ..."
    assert [target.name for target in surface_of(source, functions=functions).targets] == targets


@pytest.mark.parametrize("pattern", [r"(\d+)([wdh])", r"(?i)(quiz|ox)(es)?$", r"[A-Z]\w{2,3}-[^,]"])
def test_a_pattern_in_the_source_suggests_strings_that_match_it(pattern):
    found = samples(pattern, random.Random(0))
    assert len(found) > 1
    assert all(re.fullmatch(pattern, text) for text in found)


def test_a_literal_is_spelled_afresh():
    assert literal('{"a" : (0x10, b"\\n")}  # note') == "{'a': (16, b'\\n')}"


@pytest.mark.parametrize(
    "text", ["f()", "1\nimport os", "...", "1e999", "{1, 2}", "{[]: 1}", "(" * 300, "1" * 500]
)
def test_anything_but_short_plain_data_is_refused(text):
    with pytest.raises(ValueError):
        literal(text)
