"""Durations such as `1h30m`."""

import re

_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = re.compile(r"([0-9]+)([wdhms])")


def parse_duration(text: str) -> int:
    """The number of seconds that `text` stands for."""
    sign, position = (-1, 1) if text.startswith("-") else (1, 0)
    if position == len(text):
        raise ValueError("empty duration")
    total, previous = 0, None
    while position < len(text):
        part = _PART.match(text, position)
        if part is None:
            raise ValueError(f"unexpected text at {position}")
        count, unit = int(part[1]), _SECONDS[part[2]]
        if previous is not None:
            if unit >= previous:
                raise ValueError("units must get smaller")
            if count * unit >= previous:
                raise ValueError("part overflows into the unit before it")
        total += count * unit
        previous, position = unit, part.end()
    return sign * total


def format_duration(seconds: int) -> str:
    """The canonical spelling of `seconds`."""
    rest, parts = abs(seconds), []
    for symbol, unit in _SECONDS.items():
        count, rest = divmod(rest, unit)
        if count:
            parts.append(f"{count}{symbol}")
    return ("-" if seconds < 0 else "") + ("".join(parts) or "0s")
