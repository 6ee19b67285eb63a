"""`xcb accounts`."""

import argparse

from pytest_xcb.cli._accounts import add_connection_options, count_up_to, print_table, print_usage, target_of
from pytest_xcb.cli._common import Commands, add_command, add_group, print_json
from pytest_xcb.vendors import VENDORS


def register(commands: Commands) -> None:
    group = add_group(commands, "accounts", "Name the logins that providers run under.")
    add = add_command(group, "add", "Name a login that you made with the vendor's own CLI.", _add)
    add.add_argument("--provider", choices=VENDORS, required=True)
    variables = " or ".join(vendor.home_variable for vendor in VENDORS.values())
    add.add_argument("--home", required=True, metavar="DIR", help=f"its {variables}")
    add.add_argument("--leases", type=count_up_to(64), default=1, metavar="N", help="runs at once (1)")
    add_command(group, "list", "Show the accounts, their stops and their stored quota.", _list)
    remove = add_command(group, "remove", "Forget an account. Its login is left as it is.", _remove)
    refresh = add_command(group, "refresh", "Read the models and the quota. Submits no prompt.", _refresh)
    add_connection_options(refresh)
    clear = add_command(group, "clear", "End an account's recorded stops, once their cause is gone.", _clear)
    for parser in (add, remove, refresh, clear):
        parser.add_argument("account", metavar="ID")


def _add(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import accounts, writing

    with writing(arguments.state) as database:
        accounts.add_account(
            database, arguments.account, arguments.provider, arguments.home, arguments.leases
        )
    return _done(arguments, "added")


def _remove(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import accounts, writing

    with writing(arguments.state) as database:
        accounts.remove_account(database, arguments.account)
    return _done(arguments, "removed")


def _clear(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import accounts, login_status, writing

    with writing(arguments.state) as database:
        login_status.clear_stops(database, accounts.find_account(database, arguments.account))
    return _done(arguments, "cleared")


def _done(arguments: argparse.Namespace, change: str) -> int:
    if arguments.json:
        print_json({change: arguments.account})
    else:
        print(f"{change.capitalize()} {arguments.account}.")
    return 0


def _list(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts.views import account_views

    views = account_views(arguments.state)
    if arguments.json:
        print_json({"accounts": views})
    else:
        print_table(views)
    return 0


def _refresh(arguments: argparse.Namespace) -> int:
    from pytest_xcb.sessions.describe import refresh

    found = refresh(target_of(arguments))
    if arguments.json:
        print_json(found)
        return 0
    print(f"Refreshed {found.account}: {found.provider} {found.build} lists {len(found.models)} models.")
    print_usage(found.usage)
    if found.stop:
        print(found.stop)
    return 0
