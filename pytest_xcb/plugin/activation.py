"""Registers the working plugins, once a project has contracts or an option asks for them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pytest

from pytest_xcb.diagnostics import XcbError, printable
from pytest_xcb.diagnostics.evidence import OUTPUT_EXISTS
from pytest_xcb.exercise.dry_run import describe
from pytest_xcb.plugin import options
from pytest_xcb.plugin.collection import Collection
from pytest_xcb.plugin.controller import Controller
from pytest_xcb.plugin.distribution import PLAN, RemoteBooks
from pytest_xcb.plugin.planning import Plan, make_plan
from pytest_xcb.plugin.workplace import WORKPLACE, Books, Workplace


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except XcbError as error:
        raise pytest.UsageError(str(error)) from None


def activate(config: pytest.Config, project: Path) -> None:
    books: Books
    if received := getattr(config, "workerinput", {}):
        if PLAN not in received:
            return
        plan, books = msgspec.json.decode(received[PLAN], type=Plan), RemoteBooks(received)
    else:
        with usage_errors():
            plan, resumed = make_plan(config, project)
            if plan.output and os.path.lexists(plan.output):
                raise OUTPUT_EXISTS.error(config.option.xcb_output)
        books = controller = Controller(config, project, plan, resumed)
        config.pluginmanager.register(books, "xcb-controller")
    config.stash[WORKPLACE] = workplace = Workplace(config, project, plan, books)
    config.pluginmanager.register(workplace, "xcb-workplace")
    if options.scans(config.option):
        from pytest_xcb.plugin.scanning import Scanning

        with usage_errors():
            config.pluginmanager.register(Scanning(workplace, controller.progress), "xcb-scanning")
    else:
        config.pluginmanager.register(Collection(workplace), "xcb-collection")


def dry_run(config: pytest.Config, project: Path) -> int:
    with usage_errors():
        plan, resumed = make_plan(config, project)
        entries = [entry for entry in plan.entries if not resumed or entry.id not in resumed.kept]
        blocks = list(describe(project, plan.setup, entries, config.option.xcb_max_invocations))
    for line in "\n".join(blocks).split("\n"):
        print("\t".join(map(printable, line.split("\t"))))
    return 0
