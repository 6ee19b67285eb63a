"""`xcb native describe`, `inspect` and `status`."""

import argparse
from typing import TYPE_CHECKING

import msgspec

from pytest_xcb.cli._accounts import (
    add_connection_options,
    cell,
    count_up_to,
    print_table,
    print_usage,
    target_of,
)
from pytest_xcb.cli._common import Commands, add_command, add_group, print_json
from pytest_xcb.vendors import VENDORS

if TYPE_CHECKING:
    from pytest_xcb.accounts.views import Inspection, Status

_SESSION_STATES = ("running", "completed", "failed", "interrupted", "uncertain", "recovered")


def register(commands: Commands) -> None:
    group = add_group(commands, "native", "Look at providers and their sessions.")
    describe = add_command(
        group, "describe", "Show what an account's CLI offers. Submits no prompt.", _describe
    )
    describe.add_argument("--account", required=True, metavar="ID")
    describe.add_argument(
        "--runtime-status",
        action="store_true",
        help="Claude only: show context counts and MCP states instead",
    )
    add_connection_options(describe)
    inspect = add_command(group, "inspect", "Show what is stored about one session.", _inspect)
    inspect.add_argument("--session", required=True, metavar="ID")
    status = add_command(group, "status", "Show stored accounts, sessions, runs and tool effects.", _status)
    status.add_argument("--provider", choices=VENDORS)
    status.add_argument("--account", metavar="ID")
    status.add_argument("--session-state", choices=_SESSION_STATES)
    status.add_argument("--jsonl", action="store_true", help="print one JSON record a line")
    for parser in (inspect, status):
        parser.add_argument(
            "--limit", type=count_up_to(1000), default=50, metavar="N", help="rows in each list (50)"
        )


def _describe(arguments: argparse.Namespace) -> int:
    from pytest_xcb.sessions import describe

    target = target_of(arguments)
    found = describe.runtime_status(target) if arguments.runtime_status else describe.describe(target)
    if arguments.json:
        print_json(found)
        return 0
    for name, value in msgspec.structs.asdict(found).items():
        if name == "usage":
            print_usage(value)
        elif name == "mcp_servers":
            print_table(value, "MCP servers")
        elif name != "truncated" or value:
            print(f"{name.replace('_', ' ').capitalize().replace('Mcp', 'MCP')}: {cell(value)}")
    return 0


def _inspect(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import views

    found = views.inspect(arguments.state, arguments.session, arguments.limit)
    if arguments.json:
        print_json(found)
    else:
        _print_tables(found)
    return 0


def _status(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import views

    filters = views.Filters(arguments.provider, arguments.account, arguments.session_state)
    found = views.status(arguments.state, filters, arguments.limit)
    if arguments.jsonl:
        _print_lines(found)
    elif arguments.json:
        print_json(found)
    else:
        _print_tables(found)
    return 0


def _print_tables(found: "Inspection | Status") -> None:
    for name, rows in msgspec.structs.asdict(found).items():
        if name != "truncated":
            print_table(rows if isinstance(rows, list) else [rows], name.replace("_", " ").capitalize())
        if name in found.truncated:
            print("  There are more. Raise --limit to see them.")


def _print_lines(found: "Status") -> None:
    lists = msgspec.to_builtins(found)
    truncated = lists.pop("truncated")
    records = [{"kind": name.removesuffix("s"), **row} for name, rows in lists.items() for row in rows]
    for record in (*records, {"kind": "end", "truncated": truncated}):
        print(msgspec.json.encode(record).decode())
