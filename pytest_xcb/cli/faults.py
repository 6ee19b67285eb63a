"""`xcb faults mutate`, `from-git` and `from-run`."""

import argparse
from pathlib import Path

from pytest_xcb.cli._common import Commands, add_command, add_group
from pytest_xcb.cli._contracts import add_runner_options, freeze_each, positive

_SEARCH_SECONDS = 280


def register(commands: Commands) -> None:
    group = add_group(commands, "faults", "Add faults to a contract, and freeze it again.")

    mutate = add_command(group, "mutate", "Generate faults by small edits of the source.", _mutate)
    mutate.add_argument("name", metavar="NAME", help="the contract")
    mutate.add_argument("--max", type=positive, metavar="N", help="try a varied sample of N mutants")
    mutate.add_argument("--seed", type=int, default=0, metavar="N", help="which sample (default: 0)")
    mutate.add_argument("--all-mutants", action="store_true", help="also mutate arid code, such as logging")
    add_runner_options(mutate)

    past = add_command(group, "from-git", "Bring back past bugs by reversing their fixes.", _from_git)
    past.add_argument("name", metavar="NAME", help="the contract")
    past.add_argument("revisions", nargs="*", metavar="REV", help="commits or ranges (default: search)")
    past.add_argument(
        "--max", type=positive, default=200, metavar="N", help="search the source's last N commits (200)"
    )
    past.add_argument(
        "--budget", type=positive, metavar="SECONDS", help=f"end by then (a search: {_SEARCH_SECONDS})"
    )
    add_runner_options(past)

    invented = add_command(group, "from-run", "Add the faults that `--xcb-invent` kept in a run.", _from_run)
    invented.add_argument("name", metavar="NAME", help="the contract")
    invented.add_argument("run", type=Path, metavar="RUN_DIR")
    add_runner_options(invented)


def _from_run(arguments: argparse.Namespace) -> int:
    from pytest_xcb.writing.to_contract import from_run

    return freeze_each(arguments, [arguments.name], lambda selection: from_run(selection, arguments.run))


def _mutate(arguments: argparse.Namespace) -> int:
    from pytest_xcb.authoring.mutate import mutate
    from pytest_xcb.authoring.origin import Sampling

    sampling = Sampling(arguments.max, arguments.seed)
    return freeze_each(
        arguments, [arguments.name], lambda selection: mutate(selection, sampling, arid=arguments.all_mutants)
    )


def _from_git(arguments: argparse.Namespace) -> int:
    from pytest_xcb.authoring.history import from_git
    from pytest_xcb.budget import Budget

    revisions, depth = arguments.revisions, arguments.max
    budget = Budget(arguments.budget or (None if revisions else _SEARCH_SECONDS))
    return freeze_each(arguments, [arguments.name], lambda chosen: from_git(chosen, revisions, depth, budget))
