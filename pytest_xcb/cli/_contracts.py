"""What the commands that freeze contracts share."""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_xcb.cli._common import print_json
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.diagnostics.core import printable
from pytest_xcb.project import catalog

if TYPE_CHECKING:
    from pytest_xcb.authoring.selection import FaultSelection, Frozen, Note

    Step = Callable[[FaultSelection], Frozen]


def add_runner_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running the reference tests")
    group.add_argument("--sandbox", choices=("auto", "none"), default="auto", help="`none` runs unconfined")
    group.add_argument("--runner", choices=("fork", "cold"), default="fork", help="`cold` never forks")
    group.add_argument(
        "--jobs", type=positive, metavar="N", help="runs at a time (default: one for each CPU)"
    )


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("it must be a whole number, 1 or more")
    return int(text)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def current_project() -> Path:
    return catalog.find_project(Path.cwd())


@contextmanager
def selections(arguments: argparse.Namespace) -> Iterator[Callable[[Path, str], "FaultSelection"]]:
    """Opens contracts by project and name, all on one runner."""
    from pytest_xcb.accounts import state_folder
    from pytest_xcb.authoring.selection import FaultSelection, run_limits
    from pytest_xcb.runner.pool import Runner

    limits, state = run_limits(current_project()), state_folder(arguments.state)
    with Runner(
        sandbox=arguments.sandbox, mode=arguments.runner, jobs=arguments.jobs, limits=limits
    ) as runner:
        yield lambda project, name: FaultSelection(project, name, runner, _progress(name), state)


def freeze_each(arguments: argparse.Namespace, names: Sequence[str], step: "Step") -> int:
    """Runs `step` on the named contracts, or on all. One that fails does not stop the others."""
    from pytest_xcb.authoring.writing import contract_turn

    project = current_project()
    # A shell completes a name to `contracts/NAME/`.
    chosen = [name.rstrip("/").removeprefix(f"{catalog.CONTRACTS}/") for name in names]
    chosen = list(dict.fromkeys(chosen)) or catalog.contract_names(project)
    if not chosen:
        raise codes.CONTRACT_NOT_FOUND.error(f"{catalog.CONTRACTS}/", detail="It has none at all.")
    frozen, failed = [], []
    with selections(arguments) as select:
        for name in chosen:
            try:
                with contract_turn(project, name, say):
                    frozen.append(step(select(project, name)))
            except XcbError as error:
                failed.append({"contract": name, "diagnostic": error.diagnostic})
                print(f"{printable(name)}: not frozen\n{error}", file=sys.stderr)
            else:
                if not arguments.json:
                    lines = list(describe(frozen[-1]))
                    if len(chosen) > 1 and len(lines) > 1:  # Or they seem to be of the contract before.
                        lines = [f"{name}:", *(f"  {line}" for line in lines[:-1]), lines[-1]]
                    print("\n".join(map(printable, lines)), flush=True)
    if arguments.json:
        print_json({"frozen": frozen, "failed": failed})
    elif len(chosen) > 1:
        print(f"Froze {len(frozen)} of {len(chosen)} contracts.")
    return 1 if failed else 0


def describe(frozen: "Frozen") -> Iterator[str]:
    yield from _section("Passed over", frozen.passed_over)
    yield from _section("Gaps in the reference, kept as open faults", frozen.gaps)
    yield from _section("Recovered", frozen.recovered)
    yield from _section("Lost", frozen.lost)
    if frozen.carried:
        yield f"Carried over: {', '.join(frozen.carried)}"
    if frozen.promoted:
        yield f"No longer open, as the reference now catches them: {', '.join(frozen.promoted)}"
    if frozen.kept:
        yield f"Earlier files that Git does not have are kept in {frozen.kept}"
    if frozen.searched:
        yield frozen.searched
    if frozen.observed_only:
        held = (
            f"{_count(frozen.open_faults, 'open fault')}; it has no reference, so results are observed only"
        )
    else:
        held = _count(frozen.faults, "demonstrated fault")
        held += f" and {_count(frozen.open_faults, 'open fault')}" if frozen.open_faults else ""
    yield f"{frozen.contract}: frozen with {held}"


def _section(title: str, notes: Sequence["Note"]) -> Iterator[str]:
    if notes:
        yield f"{title} ({len(notes)}):"
    for note in notes:
        yield f"  {note.id}: {note.reason}" + (f"; kept at {note.kept_at}" if note.kept_at else "")


def _count(items: Sequence[str], noun: str) -> str:
    return f"{len(items)} {noun}{'' if len(items) == 1 else 's'}"


def _progress(name: str) -> Callable[[int, int], None]:
    def show(done: int, total: int) -> None:
        if sys.stderr.isatty():
            line = f"{printable(name)}: fault {done} of {total}" if done < total else ""
            print(f"\r\033[K{line}\r", end="", file=sys.stderr, flush=True)

    return show
