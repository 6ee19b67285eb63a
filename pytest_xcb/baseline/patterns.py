"""Strings that a regular expression is likely to match."""

import importlib
import random
import re
import warnings
from typing import Any

_CATEGORIES = {"DIGIT": "0123456789", "SPACE": " \t", "WORD": "abzAZ_09"}
_FILLER = "abxyAZ019 -_."


def samples(pattern: str, rng: random.Random) -> list[str]:
    """A few guesses, more for a longer pattern; none if it is no pattern."""
    # The standard library has no public parser. A wrong guess costs only one useless input.
    parser = importlib.import_module("re._parser")
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = parser.parse(pattern, re.VERBOSE if "\n " in pattern else 0)
    except (re.error, OverflowError, RecursionError):
        return []
    return list(dict.fromkeys(_sequence(parsed, rng) for _ in range(min(3 + len(pattern) // 3, 24))))


def _sequence(items: Any, rng: random.Random) -> str:
    return "".join(_item(str(code), argument, rng) for code, argument in items)


def _item(code: str, argument: Any, rng: random.Random) -> str:
    if code == "LITERAL":
        return chr(argument)
    if code == "RANGE":
        return chr(rng.choice([*argument, rng.randint(*argument)]))
    if code == "CATEGORY":
        return rng.choice(_CATEGORIES.get(str(argument).removeprefix("CATEGORY_"), _FILLER))
    if code in ("ANY", "NOT_LITERAL") or (code == "IN" and str(argument[0][0]) == "NEGATE"):
        return rng.choice(_FILLER)
    if code == "IN":
        return _sequence([rng.choice(argument)], rng)
    if code == "BRANCH":
        return _sequence(rng.choice(argument[1]), rng)
    if code == "SUBPATTERN":
        return _sequence(argument[-1], rng)
    if code.endswith("_REPEAT"):
        least, most, body = argument
        return "".join(_sequence(body, rng) for _ in range(min(rng.randint(least, min(most, least + 2)), 40)))
    return ""
