"""`xcb native grant` and `revoke`: the bridge to the host's toolchain."""

import argparse
from pathlib import Path

from pytest_xcb.cli._common import Commands, add_command, add_group, print_json
from pytest_xcb.cli._custody import PROVIDERS, cell


def register(commands: Commands) -> None:
    group = add_group(commands, "native", "Inspect providers, and grant native commands.")
    grant = add_command(group, "grant", "Let this folder's tasks run a toolchain in the sandbox.", _grant)
    revoke = add_command(group, "revoke", "Withdraw this folder's grant, from running tasks too.", _revoke)
    for parser in (grant, revoke):
        parser.add_argument("--provider", choices=PROVIDERS, required=True)
    grant.add_argument(
        "--root",
        type=Path,
        action="append",
        metavar="DIR",
        required=True,
        help="a folder of the worker's PATH; repeatable",
    )
    grant.add_argument(
        "--read",
        type=Path,
        action="append",
        metavar="DIR",
        default=[],
        help="another folder that it may read; repeatable",
    )


def _grant(arguments: argparse.Namespace) -> int:
    from pytest_xcb.evidence.store import grants, state_folder, writing
    from pytest_xcb.workspace.toolchain import checked_grant

    grant = checked_grant(arguments.root, arguments.read, Path.cwd(), state_folder(arguments.state))
    with writing(arguments.state) as database:
        grants.put_grant(database, Path.cwd(), arguments.provider, grant)
    if arguments.json:
        print_json({"provider": arguments.provider, "roots": grant.roots, "read": grant.read})
    else:
        print(f"Granted to {arguments.provider} in this folder, for tasks that require native commands.")
        print(f"PATH: {cell(grant.roots)}\nAlso readable: {cell(grant.read)}")
    return 0


def _revoke(arguments: argparse.Namespace) -> int:
    from pytest_xcb.evidence.store import grants, writing

    with writing(arguments.state) as database:
        revoked = grants.remove_grant(database, Path.cwd(), arguments.provider)
    if arguments.json:
        print_json({"provider": arguments.provider, "revoked": revoked})
    else:
        print("Revoked." if revoked else f"This folder had no grant for {arguments.provider}.")
    return 0
