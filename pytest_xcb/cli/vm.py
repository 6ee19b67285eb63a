"""`xcb vm prepare` and `status`."""

import argparse
from typing import TYPE_CHECKING

from pytest_xcb.cli._accounts import cell
from pytest_xcb.cli._common import Commands, add_command, add_group, print_json

if TYPE_CHECKING:
    from pytest_xcb.workspace.vm.bases import DriverStatus

_DRIVERS = ("lima", "qemu")


def register(commands: Commands) -> None:
    group = add_group(commands, "vm", "Prepare the virtual machine in which `--vm` replays commands.")
    summary = (
        "Download and build a Debian base with Python, pytest and Git, and check a guest. Takes minutes."
    )
    prepare = add_command(group, "prepare", summary, _prepare)
    prepare.add_argument("driver", choices=_DRIVERS)
    prepare.add_argument(
        "--apt", action="append", default=[], metavar="PACKAGE", help="one of Debian's packages; repeatable"
    )
    prepare.add_argument(
        "--pip", action="append", default=[], metavar="REQUIREMENT", help="a Python package; repeatable"
    )
    prepare.add_argument("--emulate", action="store_true", help="QEMU only: never use KVM")
    add_command(group, "status", "Show which drivers are ready. Starts nothing.", _status)


def add_vm_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--vm", choices=_DRIVERS, help="run each offline command in a fresh guest, not in the OS sandbox"
    )


def _prepare(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import state_folder
    from pytest_xcb.workspace.vm import bases

    state = state_folder(arguments.state)
    bases.prepare(state, arguments.driver, arguments.apt, arguments.pip, emulate=arguments.emulate)
    _show(arguments, [bases.status(state, arguments.driver)])
    return 0


def _status(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import state_folder
    from pytest_xcb.workspace.vm import bases

    _show(arguments, [bases.status(state_folder(arguments.state), name) for name in _DRIVERS])
    return 0


def _show(arguments: argparse.Namespace, drivers: "list[DriverStatus]") -> None:
    if arguments.json:
        print_json({"drivers": drivers})
        return
    for status in drivers:
        if problem := status.diagnostic:
            print(f"{status.driver}: not ready ({problem.code})\n  Next: {problem.next_action}")
        else:
            packages = f"apt: {cell(status.apt)}; pip: {cell(status.pip)}"
            print(f"{status.driver}: ready, with Python {status.python} ({packages})")
