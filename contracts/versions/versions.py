"""The precedence of semantic versions."""

import re

_NUMBER = re.compile(r"0|[1-9][0-9]*")
_IDENTIFIER = re.compile(r"[0-9A-Za-z-]+")


def compare(left: str, right: str) -> int:
    """-1, 0 or 1 as `left` comes before, with or after `right`."""
    first, second = _key(left), _key(right)
    return (first > second) - (first < second)


def _key(version: str) -> tuple[list[int], bool, list[tuple[int, int, str]]]:
    rest, plus, build = version.partition("+")
    core, dash, prerelease = rest.partition("-")
    if plus:
        _identifiers(build)
    numbers = [_number(part) for part in core.split(".")]
    if len(numbers) != 3:
        raise ValueError("a version has three numbers")
    labels = _identifiers(prerelease) if dash else []
    ranks = [(0, _number(label), "") if label.isdigit() else (1, 0, label) for label in labels]
    return numbers, not labels, ranks


def _number(text: str) -> int:
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"bad number {text!r}")
    return int(text)


def _identifiers(text: str) -> list[str]:
    parts = text.split(".")
    if not all(_IDENTIFIER.fullmatch(part) for part in parts):
        raise ValueError(f"bad identifier in {text!r}")
    return parts
