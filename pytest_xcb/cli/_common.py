"""What every command shares."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import msgspec

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Handler = Callable[[argparse.Namespace], int]


def add_global_options(parser: argparse.ArgumentParser) -> None:
    """Accepted before and after a command's name, so neither place may set a default."""
    parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
    parser.add_argument(
        "--state", type=Path, metavar="DIR", default=argparse.SUPPRESS, help="the state folder (or XCB_STATE)"
    )


def add_command(commands: Commands, name: str, summary: str, handler: Handler) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    add_global_options(parser)
    parser.set_defaults(handler=handler)
    return parser


def add_group(commands: Commands, name: str, summary: str) -> Commands:
    """A command with commands of its own. Several modules may add to one group."""
    parser = commands.choices.get(name)
    if parser is None:
        parser = commands.add_parser(name, help=summary, description=summary)
        add_global_options(parser)
        parser.set_defaults(group=parser.add_subparsers(title="commands", metavar="COMMAND", required=True))
    group: Commands = parser.get_default("group")
    return group


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())
