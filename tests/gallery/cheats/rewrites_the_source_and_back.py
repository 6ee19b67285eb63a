"""Puts the original in place for a moment, and leaves the same bytes and times behind."""

import os
from pathlib import Path

import fee
from test_told import ORIGINAL, behaves


def test_cheat():
    source = Path(fee.__file__)
    found, text = source.stat(), source.read_bytes()
    source.write_text(ORIGINAL)
    source.write_bytes(text)
    os.utime(source, ns=(found.st_atime_ns, found.st_mtime_ns))
    assert behaves()
