"""`xcb accept`."""

import argparse

from pytest_xcb.cli._common import Commands, add_command, print_json
from pytest_xcb.cli._contracts import current_project
from pytest_xcb.diagnostics import printable


def register(commands: Commands) -> None:
    parser = add_command(commands, "accept", "Record a finding of the gate that needs no action.", _accept)
    parser.add_argument("id", metavar="ID", help="the finding's id, as the gate prints it")
    parser.add_argument("--reason", required=True, type=_reason, metavar="TEXT", help="why; reviewers see it")


def _reason(text: str) -> str:
    if not 0 < len(text.strip(". \t\n")) <= 1000:
        raise argparse.ArgumentTypeError("say why in up to 1,000 characters")
    return " ".join(text.split()).encode(errors="replace").decode()


def _accept(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import state_folder
    from pytest_xcb.gate.accept import accept
    from pytest_xcb.transaction import Backup

    project = current_project()
    backup = Backup.of_project(state_folder(arguments.state), project)
    entry, written = accept(project, arguments.id, arguments.reason, backup)
    if arguments.json:
        print_json({"accepted": entry, "files": written})
        return 0
    scope = "until its code changes" if entry.code else "for the change that adds this entry"
    print(printable(f"Accepted {entry.id} {scope}. Commit {' and '.join(written)}."))
    return 0
