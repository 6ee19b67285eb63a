"""Changes inside a regular expression."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?(?:<?[=!]|.)|\{\d+(?:,\d*)?\}|.", re.DOTALL)
_REPLACEMENTS = {
    **dict.fromkeys(("^", "$", r"\A", r"\Z", r"\b", "?", "|"), ("",)),
    **{f"\\{letter}": (f"\\{letter.swapcase()}",) for letter in "dDsSwW"},
    "*": ("+", ""),
    "+": ("*", ""),
    "(?=": ("(?!",),
    "(?!": ("(?=",),
    "(?<=": ("(?<!",),
    "(?<!": ("(?<=",),
}


def regex_variants(pattern: str) -> Iterator[str]:
    """Each differs from `pattern` in one element, and is valid."""
    seen = {pattern, ""}
    for token in _TOKEN.finditer(pattern):
        for replacement in _replacements(token[0]):
            variant = pattern[: token.start()] + replacement + pattern[token.end() :]
            if variant not in seen and _is_valid(variant):
                seen.add(variant)
                yield variant


def _replacements(token: str) -> tuple[str, ...]:
    if token.startswith("[^"):
        return ("[" + token[2:],)
    if token.startswith("[") and len(token) > 1:
        return ("[^" + token[1:],)
    if token.startswith("{") and len(token) > 1:
        return ("", re.sub(r"\d+(?=,?\})", lambda bound: str(int(bound[0]) + 1), token))
    return _REPLACEMENTS.get(token, ())


def _is_valid(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except (re.error, OverflowError):
        return False
    return True
