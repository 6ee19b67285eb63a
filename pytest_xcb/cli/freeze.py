"""`xcb freeze`."""

import argparse

from pytest_xcb.cli._common import Commands, add_command
from pytest_xcb.cli._contracts import add_runner_options, freeze_each


def register(commands: Commands) -> None:
    parser = add_command(commands, "freeze", "Demonstrate the faults and write the lock.", _freeze)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the contracts (default: all)")
    add_runner_options(parser)


def _freeze(arguments: argparse.Namespace) -> int:
    from pytest_xcb.authoring.freeze import freeze

    return freeze_each(arguments, arguments.names, freeze)
