"""`xcb publish`: copy judged tests into the project."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_xcb.cli._common import Commands, add_command, print_json
from pytest_xcb.cli._contracts import add_runner_options, say
from pytest_xcb.diagnostics import printable

if TYPE_CHECKING:
    from pytest_xcb.publish.pipeline import Published
    from pytest_xcb.writing.publishing import PublishedTests

_DROPPED_SHOWN = 20
_NEEDS_PYTHON_M = "They import the source under `python -m pytest`. For plain `pytest`, set `pythonpath = .`."
_NOT_COLLECTED = "Plain `pytest` will not run {}. Next: add it to `testpaths`, or match `python_files`."


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "publish", "Copy a run's qualified or written tests into the project.", _publish
    )
    parser.add_argument("run", type=Path, metavar="RUN_DIR")
    parser.add_argument("--to", type=Path, metavar="DIR", required=True, help="a folder of the project")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--attempt", metavar="ID", help="this attempt")
    choice.add_argument("--contract", metavar="NAME", help="the best attempt on this contract")
    parser.add_argument(
        "--sound-only", action="store_true", help="keep the sound tests of a failed candidate"
    )
    parser.add_argument("--minimal", action="store_true", help="drop the tests that add no detection")
    parser.add_argument("--as", dest="rename", metavar="NAME", help="the new file's name")
    add_runner_options(parser)


def _publish(arguments: argparse.Namespace) -> int:
    from pytest_xcb.accounts import state_folder
    from pytest_xcb.publish.pipeline import PublishRequest, publish
    from pytest_xcb.runner.pool import Runner
    from pytest_xcb.writing.publishing import holds_written_tests, publish_written

    request = PublishRequest(
        arguments.run,
        arguments.to,
        state_folder(arguments.state),
        arguments.attempt,
        arguments.contract,
        arguments.sound_only,
        arguments.minimal,
        arguments.rename,
    )
    with Runner(sandbox=arguments.sandbox, mode=arguments.runner, jobs=arguments.jobs) as runner:
        published: Published | PublishedTests
        if holds_written_tests(request.run):
            published = publish_written(request, runner, say)
            lines = _written_lines(published)
        else:
            published = publish(request, runner, say)
            lines = _lines(published)
    if arguments.json:
        print_json(published)
    else:
        print("\n".join(map(printable, lines)))
    return 0


def _lines(published: "Published") -> Iterator[str]:
    from pytest_xcb.reporting.wording import count

    yield from _section("Dropped", published.dropped, _DROPPED_SHOWN)
    missed = [f"{fault}: {outcome}" for fault, outcome in published.not_caught.items()]
    yield from _section("Not caught", missed, len(missed))
    if published.new_run:
        yield f"Judged again in {published.new_run}. The verdict of attempt {published.attempt} stands."
    yield f"Published {count(published.tests, 'test')} from attempt {published.attempt}:"
    yield from (f"  {file}" for file in published.files)
    for file in published.moved:
        yield f"Moved from {file}, as pytest cannot import two test modules of one name."
    if published.observed_only:
        yield f"Observed only, not qualified: {published.contract} has no reference tests."
    else:
        yield f"{'Qualified' if published.qualified else 'Sound, but not qualified'} on {published.contract}."
    yield from map(_NOT_COLLECTED.format, published.not_collected)
    yield from [_NEEDS_PYTHON_M] * published.needs_python_m
    if not published.lock_current:
        yield f"The contract no longer matches its lock. Next: `xcb refresh {published.contract}`."


def _written_lines(published: "PublishedTests") -> Iterator[str]:
    from pytest_xcb.reporting.wording import count

    yield f"Published {count(published.tests, 'test')}, which pass in place:"
    yield from (f"  {file}" for file in published.files)
    yield from map(_NOT_COLLECTED.format, published.not_collected)
    yield from [_NEEDS_PYTHON_M] * published.needs_python_m


def _section(title: str, items: Sequence[str], shown: int) -> Iterator[str]:
    if items:
        yield f"{title} ({len(items)}):"
    yield from (f"  {item}" for item in items[:shown])
    if len(items) > shown:
        yield f"  and {len(items) - shown} more; --json lists them all"
