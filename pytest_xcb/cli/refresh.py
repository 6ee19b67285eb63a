"""`xcb refresh`."""

import argparse

from pytest_xcb.cli._common import Commands, add_command
from pytest_xcb.cli._contracts import add_runner_options, freeze_each


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "refresh", "Carry the faults over to a changed source, and freeze again.", _refresh
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="the contracts (default: all)")
    add_runner_options(parser)


def _refresh(arguments: argparse.Namespace) -> int:
    from pytest_xcb.authoring.refresh import refresh

    return freeze_each(arguments, arguments.names, refresh)
