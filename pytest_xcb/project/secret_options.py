"""The secrets on a command line, such as `--api-key X` or the password in `--db-url`."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from pytest_xcb.masking import MASK, SHORTEST_SECRET, is_secret_name
from pytest_xcb.project.secret_values import PLAIN_WORD, Secret, url_credentials

_SETTING = re.compile(r"([\w.-]+)(?:=|: )(.+)", re.DOTALL)


def secret_parts(previous: str, word: str) -> Iterator[str]:
    """The parts of a word that look secret. The word before it may be the option whose value it is."""
    yield from url_credentials(word)
    is_value = previous.startswith("--") and "=" not in previous and not word.startswith("-")
    rest = f"{previous}={word}" if is_value else word
    # A value may be a setting in its turn, as in `--env=TOKEN=x` or `--header "Cookie: x"`.
    while setting := _SETTING.fullmatch(rest):
        name, rest = setting.groups()
        if is_secret_name(name):
            yield rest
            return


def secrets_in_options(options: Sequence[str], files: Mapping[str, bytes]) -> Iterator[Secret]:
    """Not a path, nor a plain word that the project has too, as with `--auth=session`."""
    for previous, word in pairwise(("", *options)):
        for value in secret_parts(previous, word):
            is_path = value in files or os.path.exists(value)
            is_known = PLAIN_WORD.fullmatch(value) and any(value.encode() in data for data in files.values())
            if len(value) >= SHORTEST_SECRET and not (is_path or is_known or MASK in value):
                yield Secret(value, "the command line", certain=True)
