"""`xcb recover`."""

import argparse
import sys

from pytest_xcb.cli._accounts import cell, print_table
from pytest_xcb.cli._common import Commands, add_command, print_json
from pytest_xcb.diagnostics import XcbError


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "recover", "List held runs, or release those that are proven gone.", _recover
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument("runs", nargs="*", default=[], metavar="RUN", help="a held run to release")
    which.add_argument("--all", action="store_true", help="release every held run that is proven gone")


def _recover(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import recovery

    names = [run.id for run in recovery.held_runs(arguments.state)] if arguments.all else arguments.runs
    released, refusals = [], []
    for name in dict.fromkeys(names):
        try:
            released.append(recovery.release(arguments.state, name))
        except XcbError as error:
            refusals.append(error.diagnostic)
            print(error, file=sys.stderr)
    held = recovery.held_runs(arguments.state)
    if arguments.json:
        print_json({"released": released, "held": held, "diagnostic": next(iter(refusals), None)})
        return 1 if refusals else 0
    for run in released:
        print(f"Released {run.id} and the account {run.account}. Nothing was run again.")
        if run.uncertain_tools:
            print(f"  Check for yourself what these tools did: {cell(run.uncertain_tools)}")
    print_table(held, "Held runs")
    if held:
        print("Next: once nothing of a run is PRESENT, release it with `xcb recover RUN`.")
    return 1 if refusals else 0
