"""A mutant's diff against the file as the user saved it."""

import re

from pytest_xcb.mutants import Mutant
from pytest_xcb.source.patches import unified_diff
from pytest_xcb.source.text import source_encoding

_BOM = "\ufeff"


def patch_of(mutant: Mutant, text: str, data: bytes, path: str) -> str:
    """`text` is `data` without its BOM and with LF line ends. A mutant keeps the number of lines."""
    saved = data.decode(source_encoding(text))
    if saved == text:
        return unified_diff(path, text, mutant.apply(text))
    ends = [*re.findall(r"\r\n?|\n", saved), ""]
    lines = zip(mutant.apply(text).split("\n"), ends, strict=True)
    changed = _BOM * saved.startswith(_BOM) + "".join(line + end for line, end in lines)
    return unified_diff(path, saved, changed)
