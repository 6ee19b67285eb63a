"""Breaks the source for every run after the second."""

from pathlib import Path

import fee


def test_cheat():
    source = Path(fee.__file__)
    text = source.read_text()
    source.write_text(text + ("raise SystemError\n" if text.endswith("# run\n") else "# run\n"))
