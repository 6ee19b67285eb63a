"""`xcb exec`: one command on a copy of the workspace, in the offline sandbox or a virtual machine."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path
from typing import TextIO

from pytest_xcb.cli._accounts import count_up_to
from pytest_xcb.cli._common import Commands, add_command, print_json
from pytest_xcb.cli.vm import add_vm_option

_JSON_BYTES = 1024 * 1024


def register(commands: Commands) -> None:
    summary = "Run one command offline on a copy of this folder, and publish its changes if it succeeds."
    parser = add_command(commands, "exec", summary, _exec)
    parser.add_argument(
        "--timeout-ms", type=count_up_to(2**31 - 1), default=600_000, metavar="MS", help="default 600000"
    )
    add_vm_option(parser)
    parser.add_argument("argv", nargs="+", metavar="ARGV", help="the program and its arguments, after `--`")


def _exec(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import state_folder
    from pytest_xcb.sandbox.launcher import DEVNULL, select_sandbox
    from pytest_xcb.workspace.command import Command, Unrecorded
    from pytest_xcb.workspace.confined import Workspace, run_confined
    from pytest_xcb.workspace.vm.bases import select_vm

    workspace = Workspace(Path.cwd().resolve(), state_folder(arguments.state))
    echo = None if arguments.json else (partial(_echo, sys.stdout), partial(_echo, sys.stderr))
    # Input may be piped in, but the user's terminal is never handed to the sandbox.
    stdin = DEVNULL if sys.stdin is None or os.isatty(0) else 0
    command = Command(
        arguments.argv, arguments.timeout_ms / 1000, stdin, echo, _JSON_BYTES if arguments.json else 0
    )
    boundary = select_vm(workspace.state, arguments.vm) if arguments.vm else select_sandbox("auto")
    outcome = run_confined(workspace, command, boundary, Unrecorded())
    if arguments.json:
        print_json(outcome)
    else:
        for change in outcome.changes():
            print(f"xcb: {change}", file=sys.stderr)
    if outcome.diagnostic:
        print(outcome.diagnostic, file=sys.stderr)
    if outcome.kept:
        label = "Kept" if outcome.diagnostic else "xcb: kept the earlier files that Git does not have"
        print(f"{label}: {workspace.state / outcome.kept}", file=sys.stderr)
    if outcome.diagnostic or outcome.exit_code is None:
        return 1
    return outcome.exit_code if outcome.exit_code >= 0 else 128 - outcome.exit_code


def _echo(stream: TextIO, data: bytes) -> None:
    try:
        stream.buffer.write(data)
        stream.buffer.flush()
    except BrokenPipeError:  # As under `| head`: the command still runs to its end.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
