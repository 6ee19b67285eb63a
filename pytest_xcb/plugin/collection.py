"""Makes pytest items of contracts, and keeps what is no ordinary test out of collection."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_xcb.plugin import options
from pytest_xcb.plugin.activation import ACTIVATION, Activation
from pytest_xcb.plugin.errors import usage_errors
from pytest_xcb.plugin.items import PLANNED, Check, Exercise
from pytest_xcb.project import catalog

if TYPE_CHECKING:
    from pytest_xcb.plugin.qualifying import Qualifier


class Collection:
    """A pytest plugin that adds each contract's items to the collection."""

    def __init__(self, activation: Activation) -> None:
        self._activation, self._project = activation, activation.project
        self._contracts = self._project / catalog.CONTRACTS
        self._known = set(catalog.contract_names(self._project))
        self._exercising = options.exercises(activation.config.option)
        self._wanted = set(activation.config.option.xcb_contract or self._known)
        self._named_tests = False
        self._added_contracts = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        config = session.config
        # A path in `addopts` is a default like `testpaths`, and no choice of the user's.
        given = config.args if config.args_source == pytest.Config.ArgsSource.ARGS else []
        named = [word for word in given if word in map(str, config.invocation_params.args)]
        if self._exercising:
            with usage_errors():
                self._wanted = set(self._activation.context().plan.contracts)
            config.args, self._named_tests = named, bool(named)
        elif named or config.invocation_params.dir.resolve() != self._project:
            return
        paths = [Path(os.path.realpath(word.partition("::")[0])) for word in config.args]
        if self._known and not any(
            self._contracts.is_relative_to(path) or path.is_relative_to(self._contracts) for path in paths
        ):
            # pytest would read brackets in an absolute path as a test's parameters.
            config.args.append(os.path.relpath(self._contracts, config.invocation_params.dir))
            self._added_contracts = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        if not collection_path.is_relative_to(self._project):
            return None
        top, *below = collection_path.relative_to(self._project).parts or ("",)
        name = below[0] if below else None
        if top == catalog.CONTRACTS and name in self._known:
            # Decided here, or `norecursedirs` would silently drop a contract named `build`.
            ignored = any(
                collection_path.is_relative_to(os.path.realpath(p)) for p in config.option.ignore or ()
            )
            collecting = (self._exercising or config.getini("xcb_collect")) and not ignored
            marker = _marker_file(self._contracts / name).name
            return not (collecting and name in self._wanted and below[1:] in ([], [marker]))
        if top in (catalog.REFERENCE_TESTS, catalog.FAULTS) and name in self._known:
            return True
        if os.path.exists(collection_path / "receipts" / "000001-planned.json"):
            return True
        unasked = self._added_contracts and top == catalog.CONTRACTS
        return True if name and (unasked or (self._exercising and not self._named_tests)) else None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if file_path.parent.parent == self._contracts and file_path == _marker_file(file_path.parent):
            return ContractFile.from_parent(parent, path=file_path)
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        if not self._exercising:
            return
        plan = self._activation.context().plan
        turn = {planned.id: number for number, planned in enumerate(plan.planned_attempts)}
        chosen = sorted(
            (item for item in items if PLANNED in item.stash), key=lambda i: turn[i.stash[PLANNED].id]
        )
        own = [item for item in items if PLANNED not in item.stash and marked_contract(item) in self._wanted]
        # Someone who names their own xcb tests does not expect every contract's invocations on top.
        if own and not config.option.xcb_resume:
            chosen = own if self._added_contracts else chosen + own
        kept = set(chosen)
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = chosen

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._exercising and not session.config.option.collectonly:
            with usage_errors():
                self._activation.context().expect(
                    i.stash[PLANNED] for i in session.items if PLANNED in i.stash
                )


def marked_contract(item: pytest.Item) -> str | None:
    marker = item.get_closest_marker("xcb")
    names = [*marker.args, *marker.kwargs.values()] if marker else []
    return names[0] if len(names) == 1 and isinstance(names[0], str) else None


def _marker_file(folder: Path) -> Path:
    return folder / (catalog.SETTINGS if (folder / catalog.SETTINGS).is_file() else catalog.LOCK)


class ContractFile(pytest.File):
    """Collects a contract's checks, or its planned attempts."""

    def collect(self) -> Iterator[pytest.Item]:
        activation, name = self.config.stash[ACTIVATION], self.path.parent.name
        self.add_marker(pytest.mark.xcb(name))
        if not options.exercises(self.config.option):
            for label, check in (("lock", _check_lock), ("demonstration", _demonstrate)):
                yield Check.from_parent(self, name=label, check=partial(check, activation, name))
            return
        for planned in activation.context().plan.planned_attempts:
            if planned.contract == name:
                item = Exercise.from_parent(self, name=f"qualify[{planned.name}]", callobj=_exercise)
                item.stash[PLANNED] = planned
                yield item


def _check_lock(activation: Activation, name: str) -> None:
    activation.context()
    from pytest_xcb.contracts.lock import load_locked

    load_locked(activation.project, name)


def _demonstrate(activation: Activation, name: str) -> None:
    context = activation.context()
    from pytest_xcb.cache.demonstration import require_demonstration
    from pytest_xcb.contracts.lock import load_locked
    from pytest_xcb.plugin.caching import open_store

    contract = load_locked(context.project, name)
    if not contract.reference_tests:
        pytest.skip("observed only: the contract has no reference tests")
    contract, setup = replace(contract, settings=context.settings), context.plan.setup
    store = open_store(activation.config)
    require_demonstration(contract, context.runner, store, setup.sandbox, (setup.runner, setup.limits))


def _exercise(request: pytest.FixtureRequest, xcb_qualify: "Qualifier") -> None:
    xcb_qualify.settle(request.node.stash[PLANNED])
