"""`xcb doctor --project`."""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pytest_xcb.authoring.selection import run_limits
from pytest_xcb.cli._common import print_json
from pytest_xcb.diagnostics import printable
from pytest_xcb.project.catalog import find_project
from pytest_xcb.project.model import Project
from pytest_xcb.runner.pool import Runner
from pytest_xcb.scan.comparison import PlainComparison, compare

_OUTPUTS_SHOWN = 5


def check_project(arguments: argparse.Namespace) -> int:
    project = Project.read(find_project(Path.cwd()))  # Before the plain run can change it.
    with Runner(jobs=1, limits=run_limits(project.root)) as runner:
        comparison = compare(project, arguments.pytest_arguments, runner, _say)
    if arguments.json:
        print_json(comparison)
    else:
        print("\n".join(map(printable, _lines(comparison))))
    return 1 if comparison.differences else 0


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _lines(comparison: PlainComparison) -> Iterator[str]:
    settings: dict[str, dict[str, None]] = defaultdict(dict)
    for number, difference in enumerate(comparison.differences):
        yield ""
        yield f"{difference.test}: {difference.plain} under plain pytest, {difference.here} here"
        output = difference.output.expandtabs().splitlines()
        if number >= _OUTPUTS_SHOWN:
            output = [line for line in output if line.startswith("E ")][:1] or output[:1]
        yield from (f"    {line}" for line in output)
        yield from (f"  Cause: {advice.cause}" for advice in difference.advice)
        if not difference.advice:
            yield "  Cause: not known. docs/applications.md lists what tests cannot reach."
        for advice in difference.advice:
            if advice.setting:
                settings[advice.setting][advice.value] = None
    if settings:
        yield from ("", "Add to [tool.pytest.ini_options] in pyproject.toml:")
        for name, values in settings.items():
            first = next(iter(values))
            yield f"  {name} = {first if first.isdecimal() else json.dumps(list(values), ensure_ascii=False)}"
        yield "Or to [pytest] in pytest.ini:"
        for name, values in settings.items():
            yield from [f"  {name} =", *(f"      {value}" for value in values)]
    yield ""
    if failing := comparison.failing_anyway:
        yield f"Failing under plain pytest: {len(failing)}, such as {failing[0]}."
    yield f"Tests that differ: {len(comparison.differences) or 'none'} of {comparison.tests}."
