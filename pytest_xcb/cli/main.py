"""Parses the command line and turns errors into exit codes.

Each other public module of this package has `register(commands)`, which adds its commands through
`add_command`. They import the engine inside their handlers, so that `xcb --help` stays quick.
"""

import argparse
import importlib
import os
import pkgutil
import signal
import sys
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pytest_xcb import __version__, cli
from pytest_xcb.cli._common import add_global_options, print_json
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.sandbox import PLATFORM_UNSUPPORTED
from pytest_xcb.source.recursion import deep_recursion

GROUPS = {
    "everyday": ("init", "faults", "publish", "report", "doctor"),
    "the gate for a change": ("accept", "integrate", "hook"),
    "contracts and runs": ("freeze", "refresh", "import", "verify"),
    "agents and their commands": ("accounts", "run", "tasks", "exec", "native", "vm", "recover"),
}
"""The commands as `xcb --help` lists them."""


@deep_recursion()
def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = _parser().parse_args(argv)
    except SystemExit as stop:
        if stop.code == 2 and "hook" in (sys.argv[1:] if argv is None else argv)[:3]:
            return 1  # An agent takes status 2 for an order to go on.
        raise
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if sys.platform == "win32":
            raise PLATFORM_UNSUPPORTED.error()
        _recover()
        status: int = arguments.handler(arguments)
        sys.stdout.flush()
    except XcbError as error:
        if arguments.json:
            print_json({"diagnostic": error.diagnostic})
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails too.
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return status


def _recover() -> None:
    from pytest_xcb.transaction import recover

    with suppress(FileNotFoundError):  # The current folder may have been removed.
        for note in recover(Path.cwd()):
            print(note, file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="xcb",
        usage="xcb [OPTIONS] COMMAND ...",
        description="Prove whether tests catch real faults. Scans and exercises are options of pytest.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pytest-xcb {__version__}")
    add_global_options(parser)
    parser.set_defaults(json=False, state=None)
    commands = parser.add_subparsers(prog="xcb", metavar="COMMAND", required=True, help=argparse.SUPPRESS)
    for found in pkgutil.iter_modules(cli.__path__):
        if found.name != "main" and not found.name.startswith("_"):
            importlib.import_module(f"{cli.__name__}.{found.name}").register(commands)
    parser.epilog = "\n\n".join(_listing(title, names, commands.choices) for title, names in GROUPS.items())
    return parser


def _listing(title: str, names: Sequence[str], commands: Mapping[str, argparse.ArgumentParser]) -> str:
    rows = (f"  {name:11}{commands[name].description}" for name in names if name in commands)
    return "\n".join([f"{title}:", *(textwrap.fill(row, 79, subsequent_indent=" " * 13) for row in rows)])
