"""`xcb doctor`."""

import argparse
from typing import TYPE_CHECKING

from pytest_xcb.cli._accounts import add_connection_options, cell, print_table, target_of
from pytest_xcb.cli._common import Commands, add_command, print_json
from pytest_xcb.diagnostics.providers import PROVIDER_OPTION_INVALID
from pytest_xcb.diagnostics.workspace import HELPER_MISSING
from pytest_xcb.vendors import VENDORS

if TYPE_CHECKING:
    from pytest_xcb.agents.selftest.run import SelfTest
    from pytest_xcb.sessions.doctor import Checkup, ProviderCheck

_SUPPORT = {
    "tested": "supported and tested",
    "untested": "not yet tested: its first use runs `xcb doctor --selftest`, which spends nothing",
    "too_old": "too old",
}


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "doctor", "Check the providers and the sandbox. Submits no prompt.", _doctor
    )
    parser.add_argument("--provider", choices=VENDORS, help="check only this one")
    parser.add_argument(
        "--selftest",
        action="store_true",
        help="instead, take each installed CLI through an exercise against a local stand-in; needs no login",
    )
    parser.add_argument(
        "--project",
        action="store_true",
        help="instead, run the suite under plain pytest and in the sandbox, and list the tests that differ",
    )
    parser.add_argument("pytest_arguments", nargs="*", metavar="-- ARG", help="with --project: for pytest")
    add_connection_options(parser)


def _doctor(arguments: argparse.Namespace) -> int:
    if arguments.project:
        from pytest_xcb.cli._project_check import check_project

        return check_project(arguments)
    from pytest_xcb.sessions.doctor import examine

    if arguments.pytest_arguments:
        raise PROVIDER_OPTION_INVALID.error(arguments.pytest_arguments[0], detail="It needs --project.")
    if arguments.executable and not arguments.provider:
        raise PROVIDER_OPTION_INVALID.error("--executable", detail="It needs --provider.")
    if arguments.selftest:
        return _selftest(arguments)
    checkup = examine(target_of(arguments))
    if arguments.json:
        print_json(checkup)
    else:
        _print_checkup(checkup)
    return 0 if checkup.ok else 1


def _selftest(arguments: argparse.Namespace) -> int:
    from pytest_xcb.sessions.doctor import selftest_installed

    found = selftest_installed(target_of(arguments), (lambda _: None) if arguments.json else _print_selftest)
    if arguments.json:
        print_json(found)
    elif found.ok:
        print(
            "\nPassed, and recorded as tested. No model, login or quota was used, so none of those is tested."
        )
    else:
        print(*(f"\n{problem}" for problem in found.problems), sep="\n")
    return 0 if found.ok else 1


def _print_selftest(result: "SelfTest") -> None:
    print(f"{result.provider} {result.build}: {result.executable}\n  SHA-256: {result.sha256}")
    for check in result.checks:
        detail = f". {check.detail}" if check.detail else ""
        print(f"  {check.outcome.replace('_', ' ')}: {check.name}{detail}", flush=True)


def _print_checkup(checkup: "Checkup") -> None:
    for check in checkup.providers:
        _print_provider(check)
    sandbox = checkup.sandbox
    print(f"Sandbox: {sandbox.backend}, self-check passed" if sandbox.backend else "Sandbox: unavailable")
    for gap in sandbox.gaps:
        print(f"  {gap}")
    print("Helpers, needed only by host commands:")
    for helper in checkup.helpers:
        place = cell(helper.path) if helper.found else f"not found. {HELPER_MISSING.next_action}"
        print(f"  {helper.name}, from a {helper.environment}: {place}")
    print_table(checkup.held_runs, "Held runs")
    for problem in (*checkup.warnings, *checkup.problems):
        print(f"\n{problem}")
    if checkup.ok:
        print("\nNo problem found.")


def _print_provider(check: "ProviderCheck") -> None:
    print(f"{check.provider}: {check.executable or 'not installed'}")
    if check.sha256:
        print(f"  SHA-256: {check.sha256}")
    if check.support:
        print(f"  Build: {check.build} ({_SUPPORT[check.support]})")
        print(f"  Usual login: {check.login} (as the CLI reports it; this attests no account)")
    elif check.executable and check.diagnostic:
        print(f"  Build and login: not checked, because of {check.diagnostic.code}")
