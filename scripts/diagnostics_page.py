"""Writes docs/diagnostics.md from the table of codes. Run it with `make docs`."""

import re
from pathlib import Path

from pytest_xcb.diagnostics import table

PAGE = Path(__file__).parents[1] / "docs" / "diagnostics.md"
INTRODUCTION = """\
# Diagnostics

<!-- Generated from pytest_xcb/diagnostics/ by `make docs`. -->

Every failure has a fixed code and a next action, and names the files, tests or faults concerned. A code keeps
its meaning for good, and a stored outcome keeps its code. No diagnostic quotes a provider or a secret.

Where a code ends an attempt, reports count the failure under its cause. `--xcb-fail-under` never excuses the
causes `setup`, `drift` and `interrupted`.
"""


def render() -> str:
    lines = [INTRODUCTION]
    for area, codes in sorted(table().items()):
        lines += [f"## {area}", "", "| Code | Meaning | Next action | Cause |", "|---|---|---|---|"]
        lines += [f"| `{c.name}` | {_cell(c.message)} | {_cell(c.next_action)} | {c.cause} |" for c in codes]
        lines.append("")
    return "\n".join(lines)


def _cell(text: str) -> str:
    parts = text.split("`")
    parts[::2] = [re.sub(r"([*<])", r"\\\1", prose) for prose in parts[::2]]
    return "`".join(parts).replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(render())
