"""Small programs that lean on the corners of the language. Each leaves what it observed in `seen`."""

import re
import sys
from pathlib import Path

_TEXT = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8")
_PARTS = re.split(r"^# === (.+?)(?: \(3\.(\d+)\))?\n", _TEXT, flags=re.MULTILINE)[1:]

PROGRAMS = {
    name.replace(" ", "-"): text
    for name, minor, text in zip(_PARTS[::3], _PARTS[1::3], _PARTS[2::3], strict=True)
    if sys.version_info >= (3, int(minor or 0))
}
