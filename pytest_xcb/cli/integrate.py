"""`xcb integrate` and `xcb hook stop`."""

import argparse
import json
import sys
from pathlib import Path

from pytest_xcb.cli._common import Commands, add_command, add_group, print_json
from pytest_xcb.cli._contracts import positive
from pytest_xcb.project import catalog
from pytest_xcb.vendors import VENDORS

_ACTIONS = {
    "written": "Wrote {}",
    "removed": "Removed {}",
    "unchanged": "Nothing to change in {}",
    "kept": "Left {} alone, because you wrote or edited it",
}


def register(commands: Commands) -> None:
    summary = "Add the gate to a coding agent in this project, as a stop hook and a skill."
    parser = add_command(commands, "integrate", summary, _integrate)
    parser.add_argument("agent", choices=sorted(VENDORS))
    parser.add_argument("--remove", action="store_true", help="take both out again")

    hooks = add_group(commands, "hook", "What an agent runs after `xcb integrate`.")
    stop = add_command(hooks, "stop", "Run the gate on the work in progress; block on findings.", _stop)
    stop.add_argument("--budget", type=positive, metavar="SECONDS", help="the gate's time (default: 120)")


def _integrate(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import state_folder
    from pytest_xcb.integrations.install import hook_command, integrate
    from pytest_xcb.transaction import Backup

    project, vendor = catalog.find_project(Path.cwd()), VENDORS[arguments.agent]
    backup = Backup.of_project(state_folder(arguments.state), project)
    outcomes = integrate(project, vendor, remove=arguments.remove, backup=backup)
    if arguments.json:
        print_json({"files": outcomes})
        return 0
    for outcome in outcomes:
        print(_ACTIONS[outcome.action].format(outcome.path))
    if not arguments.remove:
        if "&& xcb " in hook_command(project):
            print("The hook finds `xcb` on PATH, so start the agent with this environment active.")
        print(vendor.hook_approval)
    return 0


def _stop(arguments: argparse.Namespace) -> int:
    try:
        import msgspec

        from pytest_xcb.accounts.database import state_folder
        from pytest_xcb.integrations.stop_hook import DEFAULT_BUDGET_SECONDS, StopEvent, reason_to_block

        sent = "" if sys.stdin.isatty() else sys.stdin.buffer.read()
        event = msgspec.convert(json.loads(sent or "{}"), StopEvent)
        project, budget = catalog.find_project(Path.cwd()), arguments.budget or DEFAULT_BUDGET_SECONDS
        reason = reason_to_block(project, state_folder(arguments.state), event, budget)
    except Exception as error:  # No fault of ours may keep an agent from stopping.
        print(f"xcb hook stop did not run the gate. {error}", file=sys.stderr)
        return 0
    if reason:
        print(json.dumps({"decision": "block", "reason": reason}))
    return 0
