"""No honest test can tell a disguised module from the original."""

import ast
import doctest
import sys
import types

import pytest

from pytest_xcb.disguise import LEVELS, disguise
from tests.support.programs import PROGRAMS

each_level = pytest.mark.parametrize("level", LEVELS)


@pytest.fixture
def load(monkeypatch):
    def load(text):
        module = types.ModuleType("subject")
        monkeypatch.setitem(sys.modules, "subject", module)
        exec(compile(text.encode(), "subject.py", "exec"), vars(module))
        return module

    return load


@each_level
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_observes_the_same_under_every_seed(load, name, level):
    expected = load(PROGRAMS[name]).seen
    assert expected
    for seed in (b"a", b"b"):
        assert repr(load(disguise(PROGRAMS[name], seed, level)).seen) == repr(expected)


@each_level
def test_doctests_still_run(load, level):
    module = load(disguise('def f():\n    """\n    >>> f()\n    3\n    """\n    return 3\n', b"", level))
    assert tuple(doctest.testmod(module)) == (0, 1)


def test_constants_keep_their_identity(load):
    text = "def f(): return 'a b', 10**20, (1, 2.5), 'name'\ndef g(): return 'a b'\n"
    module = load(disguise(text, b""))
    assert module.f() is module.f()
    assert module.f()[0] is module.g()
    assert module.f()[3] is sys.intern("name")


def test_a_patched_builtin_is_seen(load, monkeypatch):
    module = load(disguise("def ask(): return input()\n", b""))
    monkeypatch.setattr("builtins.input", lambda: "patched")
    assert module.ask() == "patched"


@each_level
def test_a_module_that_shadows_builtins_can_be_reloaded(load, level):
    text = disguise(PROGRAMS["patched-globals"], b"", level)
    module = load(text)
    exec(text, vars(module))
    assert module.seen == [(2, 1), (-1, 2), (2, 2)]


RECURSIVE = """
class Link:
    def __init__(self, rest): self.rest = rest
    @property
    def size(self): return 1 + self.rest.size if self.rest else 0
    def count(self, n): return self.rest.count(n=n + 1) if self.rest else n
    def __eq__(self, other): return self.rest == other.rest
def walk(link): return 1 + walk(link.rest) if link.rest else 0
"""


@each_level
@pytest.mark.parametrize("call", ["walk(link)", "link.size", "link.count(0)", "link == link"])
def test_recursion_goes_as_deep_as_before(load, call, level):
    def deepest(module, call):
        links = [module.Link(None)]
        while len(links) < 2048:
            links.append(module.Link(links[-1]))
        depth = 0
        for bit in reversed(range(11)):
            try:
                eval(call, vars(module), {"link": links[depth + 2**bit]})
                depth += 2**bit
            except RecursionError:
                pass
        return depth

    # A warm property can overshoot the limit, and a lookup in the innermost call takes a frame or two.
    before = min(deepest(load(RECURSIVE), each) for each in (call, "walk(link)"))
    assert deepest(load(disguise(RECURSIVE, b"", level)), call) >= before - 3


LARGE = {
    "sum": "x = 1\nseen = " + " + ".join(["x"] * 500),
    "union": "x = 1\nseen = " + " | ".join(["x"] * 500),
    "or": "x = 0\nseen = 1 if " + " or ".join(["x"] * 500) + " else 2",
    "elif": "x = 299\nif not x: pass\n" + "".join(f"elif x == {n}: seen = {n}\n" for n in range(300)),
    "methods": "seen = ' a '" + ".strip()" * 80,
    "brackets": "x = 1\nseen = " + "[" * 90 + "x" + "]" * 90,
    "loops": "".join(f"{' ' * n}for _ in 'a':\n" for n in range(20)) + " " * 20 + "seen = 1",
    "indentation": "".join(f"{' ' * n}if 1:\n" for n in range(95)) + " " * 95 + "seen = 1",
}


@each_level
@pytest.mark.parametrize("name", LARGE)
def test_code_near_the_compilers_limits_still_compiles(load, name, level):
    assert load(disguise(LARGE[name], b"", level)).seen == load(LARGE[name]).seen


@each_level
@pytest.mark.parametrize("text", ["", "'Only a docstring.'", "# -*- coding: latin-1 -*-\né = 'é'"])
def test_tiny_modules_keep_their_public_names_and_need_no_coding_line(load, text, level):
    original = {}
    exec(text, original)
    module = load(disguise(text, b"", level))
    assert {k: v for k, v in vars(module).items() if k[0] != "_"} == {
        k: v for k, v in original.items() if k[0] != "_"
    }
    assert module.__doc__ == ast.get_docstring(ast.parse(text))


def test_the_light_level_adds_no_global_and_leaves_messages_for_xgettext(load):
    text = "_ = str\ndef f(): return _('zero') + 'other'\n"
    light = disguise(text, b"", "light")
    assert dir(load(light)) == dir(load(text))
    assert "_('zero')" in light
    assert "other" not in light
    assert "zero" not in disguise(text, b"", "full")


def test_the_seed_alone_decides_the_text():
    text = PROGRAMS["scopes"]
    assert disguise(text, b"a") == disguise(text, b"a") != disguise(text, b"b")


def test_bad_input_is_refused():
    with pytest.raises(SyntaxError):
        disguise("def (", b"")
    with pytest.raises(ValueError, match="unknown level"):
        disguise("", b"", "none")
