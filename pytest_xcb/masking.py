"""Tells a secret from other text, and takes secrets out of a text. A run's own process imports this too."""

import base64
import json
import re
import string
from collections.abc import Iterator, Mapping
from functools import cached_property
from urllib.parse import quote

MASK = "<xcb:masked>"
SHORTEST_SECRET = 6
_SHORTEST_PART = 8
_SHORTEST_BESIDE_CUT = 4
_CUT = "..."
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|credential|token(?!iz)|(?:api|access|private|signing|master)key"
    r"|(?<![a-z])(?:keys?|pass|pwd?|pat|auth|authorization|bearer|cookie|salt|dsn|webhook)(?![a-z])"
)
_COULD_BE_CHANCE = re.compile(r"[A-Za-z]{,11}|\d{,11}")
_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.~-]{12,}")


def is_secret_name(name: str) -> bool:
    """As `STRIPE_KEY`, `dbPassword` and `api-token` are."""
    return bool(_SECRET_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def looks_like_token(value: str) -> bool:
    return bool(_TOKEN.fullmatch(value))


class Mask:
    """Finds secrets as they are, and as Python, JSON and URLs escape them.

    `secrets` says of each value whether it is a credential, of which even a part is worth hiding.
    """

    def __init__(self, secrets: Mapping[str, bool], mark: str = MASK) -> None:
        self.secrets, self._mark = dict(secrets), mark

    def in_code(self, text: str) -> str:
        """Masks whole values only, so that code which holds none stays as it is."""
        for spelling in self._longest_first:
            text = text.replace(spelling, self._mark)
        return text

    def in_output(self, text: str) -> str:
        """Also masks what a shortened value leaves beside `...`, and a credential's parts and Base64."""
        if not self.secrets:
            return text
        pieces: list[str] = []
        position = 0
        for start, end in sorted(self._spans(text.translate(_LOWER_CASE))):
            if start > position or not pieces:
                pieces += [text[position:start], self._mark]
            position = max(position, end)
        return "".join(pieces) + text[position:]

    @cached_property
    def _longest_first(self) -> list[str]:
        return sorted({form for value in self.secrets for form in _escaped(value)}, key=len, reverse=True)

    @cached_property
    def _index(self) -> dict[str, list[tuple[str, int, bool]]]:
        """By a few characters, each spelling that has them, where, and whether it is a credential's."""
        index: dict[str, list[tuple[str, int, bool]]] = {}
        for value, is_credential in self.secrets.items():
            forms = {*_escaped(value), *(_in_base64(value) if is_credential else ())}
            for form in {form.translate(_LOWER_CASE) for form in forms}:
                last = len(form) - _SHORTEST_BESIDE_CUT
                # Any part that is long enough holds one of these pieces whole.
                inner = range(0, last, _SHORTEST_PART - _SHORTEST_BESIDE_CUT) if is_credential else ()
                for offset in {0, *inner, last}:
                    piece = form[offset : offset + _SHORTEST_BESIDE_CUT]
                    index.setdefault(piece, []).append((form, offset, is_credential))
        return index

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        index = self._index
        seen_up_to: dict[tuple[str, int], int] = {}
        for position in range(len(text)):
            for form, offset, is_credential in index.get(
                text[position : position + _SHORTEST_BESIDE_CUT], ()
            ):
                shift = position - offset
                if position < seen_up_to.get((form, shift), 0):
                    continue
                start = end = position
                while start > max(shift, 0) and text[start - 1] == form[start - 1 - shift]:
                    start -= 1
                while end < min(len(text), shift + len(form)) and text[end] == form[end - shift]:
                    end += 1
                seen_up_to[form, shift] = end
                opens = start == shift or text.endswith(_CUT, 0, start)
                closes = end == shift + len(form) or text.startswith(_CUT, end)
                if (opens and closes) or (is_credential and end - start >= _SHORTEST_PART):
                    yield start, end


class VariableNames:
    """Puts `${NAME}` in the place of each variable's value, so that a text stays readable without it."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = sorted(values.items(), key=lambda item: (-len(item[1]), item[0]))

    def in_output(self, text: str) -> str:
        lower = text.translate(_LOWER_CASE)
        for name, value, ends in self._with_ends if text else ():
            if not any(end in lower for end in ends):
                continue
            mark = f"${{{name}}}"
            if _COULD_BE_CHANCE.fullmatch(value):  # A word or a number counts only where it stands alone.
                text = re.sub(rf"(?<![^\W_]){value}(?![^\W_])", mark.replace("\\", r"\\"), text)
            else:
                text = Mask({value: False}, mark).in_output(text)
        return text

    @cached_property
    def _with_ends(self) -> list[tuple[str, str, set[str]]]:
        """Even a shortened value shows its start or its end."""
        size = _SHORTEST_BESIDE_CUT
        return [
            (
                name,
                value,
                {
                    end.translate(_LOWER_CASE)
                    for form in _escaped(value)
                    for end in (form[:size], form[-size:])
                },
            )
            for name, value in self._values
        ]


def _escaped(value: str) -> set[str]:
    data = value.encode(errors="backslashreplace")
    forms = (repr(value), ascii(value), json.dumps(value), repr(data)[1:])
    return {value, quote(data, safe=""), *(form[1:-1] for form in forms)}


def _in_base64(value: str) -> Iterator[str]:
    """At each of the three alignments, as in the header of HTTP's Basic scheme."""
    data = value.encode(errors="backslashreplace")
    for skipped in range(3):
        whole = data[skipped : len(data) - (len(data) - skipped) % 3]
        if len(whole) >= SHORTEST_SECRET:
            yield base64.b64encode(whole).decode()
