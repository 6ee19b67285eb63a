"""`xcb init`."""

import argparse
import functools
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pytest_xcb.cli._common import Commands, add_command, print_json
from pytest_xcb.cli._contracts import add_runner_options, current_project, selections
from pytest_xcb.diagnostics.core import printable

_NAME_YOUR_PACKAGES = (
    "Warning: setuptools finds this project's packages by guessing, and `pip install` will stop at the new\n"
    "folders. Name yours in pyproject.toml: under [tool.setuptools.packages.find], "
    'include = ["PACKAGE*"],\nor for single modules, under [tool.setuptools], py-modules = ["MODULE"].'
)


def register(commands: Commands) -> None:
    parser = add_command(commands, "init", "Make a contract from the project's code and tests.", _init)
    parser.set_defaults(usage_error=parser.error)
    parser.add_argument("name", nargs="?", metavar="NAME", help="the contract's name")
    add_list = functools.partial(parser.add_argument, action="extend", nargs="+", default=[])
    add_list("--source", type=Path, metavar="FILE", help="a module, or a folder of them; repeatable")
    add_list("--reference", metavar="PATH", help="its tests: a folder, a file or FILE::TEST; repeatable")
    add_list("--function", metavar="NAME", help="only this function, class or Class.method; repeatable")
    parser.add_argument("--example", action="store_true", help="write and freeze a small contract instead")
    add_runner_options(parser)


def _init(arguments: argparse.Namespace) -> int:
    from pytest_xcb.authoring.drafting import init
    from pytest_xcb.authoring.example import init_example
    from pytest_xcb.project.configuration import guesses_packages
    from pytest_xcb.roles.budget import suggested_timeout_ms

    if arguments.example:
        if arguments.source or arguments.reference or arguments.function:
            arguments.usage_error("--example brings its own source and reference")
        with selections(arguments) as select:
            draft = init_example(current_project(), arguments.name or "example", select)
    else:
        if arguments.name is None or not arguments.source:
            arguments.usage_error("give a NAME and --source FILE, or --example")
        parts = arguments.source, arguments.reference, arguments.function
        draft = init(current_project(), arguments.name, *parts)
    contract = draft.contract
    if guesses_packages(contract.project):
        print(_NAME_YOUR_PACKAGES, file=sys.stderr)
    timeout = suggested_timeout_ms(contract)
    steps = [] if contract.faults else [f"xcb faults mutate {contract.name} --max 50"]
    steps.append(f"pytest --xcb-provider baseline --xcb-contract {contract.name}")
    native = f"pytest --xcb-execute --xcb-contract {contract.name}"
    root = contract.root.resolve().relative_to(contract.project)
    shown = [(root / path).as_posix() for path in (*contract.sources, *contract.support)]
    shown.insert(0, f"contracts/{contract.name}/requirements.md")
    if arguments.json:
        seen = {"shown": shown, "hidden": list(draft.hidden), "ignored": list(draft.ignored)}
        print_json(
            {"contract": contract.name, "files": draft.files, "timeout_ms": timeout, "next": steps} | seen
        )
        return 0
    lines = [f"Wrote {os.path.relpath(contract.project / path)}" for path in draft.files]
    lines += _listing("A model will be shown:", shown)
    lines += _listing("The reference takes answers from these, so `hide` cuts them out:", draft.hidden)
    lines += _listing("Git ignores these, so a fresh clone and CI will be missing them:", draft.ignored)
    if not contract.reference_tests:
        lines.append("With no --reference, all faults are open, and results are observed only.")
    lines += ["Next:", *(f"  {step}" for step in steps), "Then commit, and have Codex write the tests:"]
    print("\n".join(map(printable, [*lines, f"  {native}"])))
    return 0


def _listing(title: str, entries: Sequence[str]) -> list[str]:
    return [title, *(f"  {entry}" for entry in entries)] if entries else []
