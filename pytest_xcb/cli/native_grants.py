"""`xcb native grant`, `revoke` and `verify`: the bridge to the host's toolchain."""

import argparse
import sys
from pathlib import Path

import msgspec

from pytest_xcb.cli._accounts import add_connection_options, cell, target_of
from pytest_xcb.cli._common import Commands, add_command, add_group, print_json
from pytest_xcb.diagnostics.workspace import GRANT_NEEDS_NETWORK, VERIFY_NEEDS_CONSENT
from pytest_xcb.vendors import VENDORS


def register(commands: Commands) -> None:
    group = add_group(commands, "native", "Inspect providers, and grant native commands.")
    grant = add_command(
        group, "grant", "Let this folder's tasks run a toolchain here, in the sandbox.", _grant
    )
    revoke = add_command(group, "revoke", "Withdraw this folder's grant, from running tasks too.", _revoke)
    verify = add_command(group, "verify", "Prove a native command. This submits a prompt.", _verify)
    for parser in (grant, revoke, verify):
        parser.add_argument("--provider", choices=VENDORS, required=True)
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
    grant.add_argument("--network", action="store_true", help="let commands reach any server")
    grant.add_argument(
        "--github", action="store_true", help="also give them your `gh` token, Git identity and SSH agent"
    )
    verify.add_argument("--yes", action="store_true", help="consent to one prompt, which spends quota")
    verify.add_argument("--allow-unknown-quota", action="store_true")
    verify.add_argument("--account", metavar="ID", help="an account other than your usual login")
    verify.add_argument("--model")
    verify.add_argument(
        "--endpoint", metavar="URL", help="talk to this server, with none of your credentials"
    )
    add_connection_options(verify, timeout_ms=180_000)


def _grant(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import grants, state_folder, writing
    from pytest_xcb.workspace.native.toolchain import checked_grant

    if arguments.github and not arguments.network:
        raise GRANT_NEEDS_NETWORK.error()
    folders = checked_grant(arguments.root, arguments.read, Path.cwd(), state_folder(arguments.state))
    grant = msgspec.structs.replace(folders, network=arguments.network, github=arguments.github)
    with writing(arguments.state) as database:
        grants.put_grant(database, Path.cwd(), arguments.provider, grant)
    if arguments.json:
        print_json({"provider": arguments.provider, **msgspec.structs.asdict(grant)})
    else:
        print(f"Granted to {arguments.provider} in this folder, for tasks that require native commands.")
        print("They change its files directly.")
        print(f"PATH: {cell(grant.roots)}\nAlso readable: {cell(grant.read)}")
        print(f"Network: {'yes' if grant.network else 'no'}\nGitHub: {'yes' if grant.github else 'no'}")
    return 0


def _revoke(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import grants, writing

    with writing(arguments.state) as database:
        revoked = grants.remove_grant(database, Path.cwd(), arguments.provider)
    if arguments.json:
        print_json({"provider": arguments.provider, "revoked": revoked})
    else:
        print("Revoked." if revoked else f"This folder had no grant for {arguments.provider}.")
    return 0


def _verify(arguments: argparse.Namespace) -> int:
    from pytest_xcb.sessions.smoke import verify_native

    if not arguments.yes:
        raise VERIFY_NEEDS_CONSENT.error()
    print(f"This check submits one prompt to {arguments.provider}.", file=sys.stderr)
    result = verify_native(
        target_of(arguments), model=arguments.model, allow_unknown_quota=arguments.allow_unknown_quota
    )
    if arguments.json:
        print_json(result)
    else:
        print(
            f"{result.session}: {result.provider} {result.build}, {result.evidence}, account {result.account}"
        )
        for name, held in result.checks.items():
            print(f"  {name.replace('_', ' ')}: {'yes' if held else 'NO'}")
        print("Verified." if result.verified else "Not verified.")
    if result.diagnostic:
        print(result.diagnostic, file=sys.stderr)
    return 0 if result.verified else 1
