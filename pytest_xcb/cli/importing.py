"""`xcb import`."""

import argparse
from pathlib import Path

from pytest_xcb.cli._common import Commands, add_command, add_group, print_json
from pytest_xcb.cli._contracts import current_project


def register(commands: Commands) -> None:
    group = add_group(commands, "import", "Write contracts from a public data set.")
    parser = add_command(group, "humanevalfix", "Import the Python part of HumanEvalPack.", _humanevalfix)
    parser.add_argument("file", type=Path, metavar="FILE", help="its JSON Lines file")


def _humanevalfix(arguments: argparse.Namespace) -> int:
    from pytest_xcb.authoring.humanevalfix import import_humanevalfix

    names = import_humanevalfix(current_project(), arguments.file)
    if arguments.json:
        print_json({"contracts": names})
    else:
        print(f"Contracts imported: {len(names)}\nNext: xcb freeze")
    return 0
