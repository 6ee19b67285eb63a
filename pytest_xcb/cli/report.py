"""`xcb report`: join runs, compare groups, and gate on a ratio or an earlier run."""

import argparse
import os
import sys
from contextlib import suppress
from pathlib import Path

from pytest_xcb.cli._common import Commands, add_command, print_json
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import reports as codes
from pytest_xcb.diagnostics.core import printable


def register(commands: Commands) -> None:
    parser = add_command(commands, "report", "Aggregate runs, counting each attempt once.", _report)
    parser.add_argument(
        "runs", nargs="+", type=Path, metavar="RUN_DIR", help="a run's folder or its report.json"
    )
    parser.add_argument(
        "--against",
        action="append",
        type=Path,
        metavar="RUN_DIR",
        help="fail on a regression from this earlier run (repeat it for shards)",
    )
    parser.add_argument(
        "--fail-under",
        type=_ratio,
        metavar="RATIO",
        help="fail if the joined ratio is under this, or a shard is missing or unfinished",
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="also write JSON, Markdown, HTML and the plot to a new folder",
    )


def _ratio(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError("give a ratio from 0 to 1, such as 0.9")


def _report(arguments: argparse.Namespace) -> int:
    from msgspec.structs import replace

    from pytest_xcb.reporting.aggregate import aggregate, load_report
    from pytest_xcb.reporting.files import render_files
    from pytest_xcb.reporting.lines import BLANK, diagnostic_lines, inert
    from pytest_xcb.reporting.ratio_gate import joined_problem
    from pytest_xcb.reporting.regression import find_regressions
    from pytest_xcb.reporting.terminal import print_lines, summary_lines

    report = aggregate(map(load_report, arguments.runs))
    if arguments.against:
        earlier = aggregate(map(load_report, arguments.against))
        report = replace(report, regressions=find_regressions(report, earlier))
    problem = None if arguments.fail_under is None else joined_problem(report, arguments.fail_under)
    if arguments.output:
        _write_folder(arguments.output, dict(render_files(report, None)))
    if arguments.json:
        print_json(report)
        for found in filter(None, (*report.regressions, problem)):
            print(found, file=sys.stderr)
    else:
        lines = summary_lines(report, statistics=True)
        if arguments.against and not report.regressions:
            lines += [("", ""), ("No regression from the earlier run.", "green")]
        if problem:
            lines += [BLANK, *((inert(text), colour) for text, colour in diagnostic_lines(problem))]
        if arguments.output:
            written = f"Report: {arguments.output / 'report.html'} (also report.json, report.md)"
            lines.append((printable(written), ""))
        print_lines(lines)
    return 1 if report.regressions or problem else 0


def _write_folder(folder: Path, files: dict[str, bytes]) -> None:
    """All or none, since a part of it would stop the next try."""
    from pytest_xcb.transaction import FileChange, commit, recover

    folder = Path(os.path.realpath(folder))
    recover(folder.parent)
    if os.path.lexists(folder):
        raise codes.REPORT_OUTPUT_EXISTS.error(folder.name)
    root = next(above for above in folder.parents if os.path.isdir(above))
    inside = folder.relative_to(root)
    try:
        commit(root, [FileChange(f"{inside}/{name}", None, data) for name, data in files.items()])
    except XcbError as error:
        raise codes.REPORT_UNWRITABLE.error(folder.name, detail=error.diagnostic.detail) from None
