"""`xcb run`."""

import argparse
import sys
from functools import partial
from typing import TYPE_CHECKING

from pytest_xcb.cli._accounts import add_connection_options, target_of
from pytest_xcb.cli._common import Commands, add_command, print_json
from pytest_xcb.cli.vm import add_vm_option
from pytest_xcb.diagnostics import XcbError, printable
from pytest_xcb.vendors import VENDORS

if TYPE_CHECKING:
    from pytest_xcb.sessions.cli_session import CliTarget


def register(commands: Commands) -> None:
    summary = "Submit one prompt. This spends quota, and the model can edit and delete this folder's files."
    parser = add_command(commands, "run", summary, _run)
    parser.add_argument("--provider", choices=VENDORS, required=True)
    parser.add_argument("-p", "--prompt", required=True, help="the text, or - to read it from stdin")
    parser.add_argument("--account", metavar="ID", help="an account other than your usual login")
    parser.add_argument("--model")
    parser.add_argument("--task", metavar="ID", help="the stored task that the session belongs to")
    parser.add_argument(
        "--endpoint", metavar="URL", help="talk to this server, with none of your credentials"
    )
    add_vm_option(parser)
    add_connection_options(parser, timeout_ms=600_000)


def _run(arguments: argparse.Namespace) -> int:
    from pytest_xcb.sessions.session import run_session
    from pytest_xcb.sessions.tools import session_tools

    text = arguments.prompt
    if text == "-":
        text = sys.stdin.buffer.read().decode(errors="surrogateescape")
    target = target_of(arguments)
    tools = session_tools(
        target, arguments.task, lambda command: print(command, file=sys.stderr), arguments.vm
    )
    _test_unknown_build(target)
    result = run_session(target, text, model=arguments.model, task=arguments.task, tools=tools)
    if arguments.json:
        print_json(result)
    elif result.text is not None:
        # A model's text must not drive the terminal.
        for line in result.text.splitlines():
            print("\t".join(map(printable, line.split("\t"))))
    build = f"{result.provider} {result.build}{'' if result.build_tested else ' (an untested build)'}"
    print(f"{result.session}: {build}, {result.evidence}, account {result.account}", file=sys.stderr)
    if result.diagnostic:
        print(result.diagnostic, file=sys.stderr)
    return 1 if result.diagnostic else 0


def _test_unknown_build(target: "CliTarget") -> None:
    from pytest_xcb.agents.common.binary import find_binary
    from pytest_xcb.agents.selftest.run import selftest_if_unknown
    from pytest_xcb.sessions.cli_session import provider_of

    binary = find_binary(provider_of(target), target.executable)
    tested = selftest_if_unknown(binary, target.state, target.timeout_ms, partial(print, file=sys.stderr))
    if tested and (problem := tested.problem(with_tools=False)):
        raise XcbError(problem)  # It may offer tools of its own, or hide their use.
    if tested and (problem := tested.problem()):
        print(f"{problem}\nWarning: the model gets no command tools in this session.", file=sys.stderr)
