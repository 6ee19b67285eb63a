"""`xcb tasks`: the stored tasks that a session may belong to."""

import argparse
from pathlib import Path

from pytest_xcb.cli._accounts import print_table
from pytest_xcb.cli._common import Commands, add_command, add_group, print_json
from pytest_xcb.vendors import DEFAULT_VENDOR, VENDORS


def register(commands: Commands) -> None:
    group = add_group(commands, "tasks", "Manage the tasks that `xcb run --task` runs.")
    new = add_command(group, "new", "Store a task for this folder, and print its id.", _new)
    new.add_argument("title", nargs="?", default="", help="a few words for `xcb tasks list`")
    new.add_argument("--provider", choices=VENDORS, default=DEFAULT_VENDOR, help="default %(default)s")
    new.add_argument("--requires-native", action="store_true", help="the task needs `workspace_native_exec`")
    add_command(group, "list", "List the stored tasks.", _list)


def _new(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import tasks, writing

    with writing(arguments.state) as database:
        task = tasks.add_task(
            database, arguments.provider, Path.cwd(), arguments.title, arguments.requires_native
        )
    if arguments.json:
        print_json(task)
    else:
        print(task.id)
    return 0


def _list(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import reading, tasks

    with reading(arguments.state) as database:
        found = tasks.all_tasks(database)
    if arguments.json:
        print_json({"tasks": found})
    else:
        print_table(found, "Tasks")
    return 0
