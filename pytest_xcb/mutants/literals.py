"""Changes to numbers, strings, regular expressions and truth values."""

import ast
import math
import re
from collections.abc import Callable, Iterator

from pytest_xcb.mutants.patterns import regex_variants
from pytest_xcb.mutants.sites import Site, name_of
from pytest_xcb.mutants.source import Mutation

_OPENING = re.compile(r"""([A-Za-z]*)('''|\"\"\"|'|")""")
_ESCAPE_OR_TEXT = re.compile(r"\\(?:N\{[^}]*\}|.)|([^\\]+)", re.DOTALL)
_TAKES_A_REGEX = frozenset(
    {"compile", "search", "match", "fullmatch", "split", "findall", "finditer", "sub", "subn"}
)


def constant(site: Site) -> Iterator[Mutation]:
    value = site.node.value
    if isinstance(value, bool):
        yield site.replace("constant", site.node, str(not value))
    elif isinstance(value, int | float | complex):
        yield from _numbers(site, value)
    elif isinstance(value, str | bytes):
        yield from _strings(site, value)
        yield from _regexes(site)


def singleton_pattern(site: Site) -> Iterator[Mutation]:
    if isinstance(site.node.value, bool):
        yield site.replace("constant", site.node, str(not site.node.value))


def f_string(site: Site) -> Iterator[Mutation]:
    text = site.source.segment(site.node)
    if opening := _OPENING.match(text):
        start = site.source.start(site.node) + opening.end()
        yield Mutation("string", start, start, "XX")


def _numbers(site: Site, value: complex) -> Iterator[Mutation]:
    if isinstance(value, float | complex) and math.isinf(abs(value)):
        return
    step = 1j if isinstance(value, complex) else 1
    original = site.source.segment(site.node)
    for other in dict.fromkeys((value + step, value - step, value * 0)):
        if other == value or (other.real < 0 and isinstance(site.holder, ast.UnaryOp)):
            continue
        if other.imag >= 0 and (other or not isinstance(site.holder, ast.UnaryOp) or value == 1):
            text = _spell_number(other, original)
            binds_tighter = isinstance(site.holder, ast.Attribute | ast.Subscript | ast.Await) or (
                isinstance(site.holder, ast.BinOp) and isinstance(site.holder.op, ast.Pow)
            )
            needs_parentheses = text.startswith("-") and binds_tighter and site.role in ("value", "left")
            yield site.replace("number", site.node, f"({text})" if needs_parentheses else text)


def _spell_number(value: complex, original: str) -> str:
    """In the original's base, and without the noise of binary fractions."""
    base = original[1:2].lower()
    if isinstance(value, int):
        if base not in ("x", "o", "b") or value < 0:
            return f"{value:_}" if "_" in original else str(value)
        upper = base == "x" and not original[2:].islower()
        return original[:2] + format(value, f"0{len(original[2:].replace('_', ''))}{'X' if upper else base}")
    if isinstance(value, float) and abs(value) < 1000:
        return repr(round(value, 12))
    return repr(value)


def _strings(site: Site, value: str | bytes) -> Iterator[Mutation]:
    text = site.source.segment(site.node)
    opening = _OPENING.match(text)
    if not opening:
        return
    head, quote = opening[0], opening[2]
    inside = text[len(head) : -len(quote)]
    tail = text[len(head) + len(inside) :]
    spellings = {
        b"XX%bXX" % value if isinstance(value, bytes) else f"XX{value}XX": f"{head}XX{inside}XX{tail}",
        value[:0]: head + quote,
        value.lower(): head + _recased(inside, str.lower) + tail,
        value.upper(): head + _recased(inside, str.upper) + tail,
    }
    seen = {value}
    for wanted, spelling in spellings.items():
        # Escapes keep their case, so the spelling decides the value. Joined literals may need a new one.
        if (actual := _value_of(spelling)) is None:
            actual, spelling = wanted, repr(wanted)
        if actual not in seen:
            seen.add(actual)
            yield site.replace("string", site.node, spelling)


def _recased(text: str, change: Callable[[str], str]) -> str:
    return _ESCAPE_OR_TEXT.sub(lambda found: change(found[1]) if found[1] else found[0], text)


def _value_of(spelling: str) -> str | bytes | None:
    try:
        value: str | bytes = ast.literal_eval(f"({spelling})")
    except (SyntaxError, ValueError):
        return None
    return value


def _regexes(site: Site) -> Iterator[Mutation]:
    call, value, text = site.holder, site.node.value, site.source.segment(site.node)
    if not (
        isinstance(call, ast.Call) and call.args and call.args[0] is site.node and isinstance(value, str)
    ):
        return
    if name_of(call.func) not in _TAKES_A_REGEX or name_of(getattr(call.func, "value", None)) != "re":
        return
    opening = _OPENING.match(text)
    as_written = opening is not None and text == opening[0] + value + opening[2]
    for variant in regex_variants(value):
        spelling = opening[0] + variant + opening[2] if opening and as_written else repr(variant)
        yield site.replace("regex", site.node, spelling if _value_of(spelling) == variant else repr(variant))
