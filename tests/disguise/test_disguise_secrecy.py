"""No look at the text, the tree or the bytecode tells a disguised fault from a control."""

import ast
import dis
import re
import types
from collections import Counter
from functools import cache

import pytest

from pytest_xcb.disguise import disguise

SOURCE = """\
import functools

@functools.cache
def encode(value, label="word"):  # a remark
    if not 0 <= value <= 65535 or isinstance(value, bool):
        raise ValueError("out of range")
    ordered = sorted(label.lower(), key=lambda x: x[0], reverse=True)
    encode.calls += 1
    match label:
        case "swapped":
            return value.to_bytes(2, "little")
    return bytes([value >> 8, value & 255]) if ordered else None
"""
FAULTS = [
    ("<= 65535", "< 65535"),
    ("65535", "70000"),
    (" or ", " and "),
    ("not 0", "0"),
    (">> 8", "<< 8"),
    ('raise ValueError("out of range")', "pass"),
    ("ValueError", "KeyError"),
    (".lower()", ""),
    (", reverse=True", ""),
    ("key=lambda x: x[0], ", ""),
    ("encode.calls += 1", "pass"),
    ('"swapped"', '"other"'),
    ('"word"', "None"),
    ("@functools.cache", ""),
    ("    match", "    while value: break\n    match"),
]


@cache
def features(text):
    """How often each token, kind of node, opcode, name and constant occurs, and a few sizes."""
    found = Counter(("token", token) for token in re.findall(r"\w+|[^\w\s]+", text))
    found.update({"lines": text.count("\n"), "characters": len(text)})
    (function,) = (node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef))
    found.update(("node", type(node).__name__) for node in ast.walk(function))
    found["decorators"] = len(function.decorator_list)
    codes = [code for code in compile(text, "", "exec").co_consts if getattr(code, "co_name", "") == "encode"]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
        found.update(("opcode", dis.opname[opcode]) for opcode in code.co_code[::2])
        found.update(("name", name) for name in (*code.co_names, *code.co_varnames))
        found.update(("constant", c) for c in code.co_consts if not isinstance(c, types.CodeType))
        found["code size"] += len(code.co_code)
    return found


def telling_features(rewrite, faulted):
    """Those for which "at least" or "at most as many as in the original" passes the controls only."""
    original, plain = features(SOURCE), features(faulted)
    controls = [features(rewrite(SOURCE, bytes([seed]))) for seed in range(8)]
    faults = [features(rewrite(faulted, bytes([seed]))) for seed in range(8, 11)]
    return {
        key
        for key in original.keys() | plain.keys()
        for sign in (1, -1)
        if all(sign * (control[key] - original[key]) >= 0 for control in controls)
        and all(sign * (fault[key] - original[key]) < 0 for fault in faults)
        and plain[key] != original[key]
    }


@pytest.mark.parametrize(("old", "new"), FAULTS)
def test_no_count_that_holds_on_the_controls_fails_on_a_fault(old, new):
    faulted = SOURCE.replace(old, new)
    assert telling_features(lambda text, seed: text, faulted)
    assert not telling_features(disguise, faulted)


def test_the_full_level_shows_no_literal_attribute_global_local_or_comment():
    words = set(re.findall(r"\w+", disguise(SOURCE, b"")))
    hidden = (
        "65535 255 range word swapped little lower calls to_bytes reverse ValueError sorted ordered remark"
    )
    assert words.isdisjoint(hidden.split())


def test_the_light_level_shows_no_literal():
    found = features(disguise(SOURCE, b"", "light"))
    assert not any(found["constant", value] for value in (65535, 255, "out of range", "little"))


def test_the_modules_globals_do_not_list_its_constants():
    namespace = {}
    exec(disguise(SOURCE, b""), namespace)
    del namespace["__builtins__"]
    contents = [repr(value) + repr(getattr(value, "__dict__", "")) for value in namespace.values()]
    assert not re.search("65535|out of range|swapped", "".join(contents))


def test_sizes_vary_between_seeds_by_far_more_than_a_fault_changes_them():
    controls = [features(disguise(SOURCE, bytes([seed]))) for seed in range(8)]
    for size in ("lines", "characters", "code size"):
        values = [control[size] for control in controls]
        assert max(values) - min(values) > features(SOURCE)[size]
