"""Makes pytest items of contracts, and keeps what is no ordinary test out of collection."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from pytest_xcb.contracts import catalog
from pytest_xcb.contracts.demonstration import demonstrate
from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.contracts import CONTRACT_NOT_FOUND
from pytest_xcb.evidence.receipts import FOLDER, Expected
from pytest_xcb.plugin import options
from pytest_xcb.plugin.qualifying import ENTRY, Qualifier, settle
from pytest_xcb.plugin.workplace import WORKPLACE, Workplace


class Collection:
    def __init__(self, workplace: Workplace) -> None:
        self._workplace = workplace
        self._project = workplace.project
        self._contracts = workplace.project / catalog.CONTRACTS
        self._known = set(catalog.contract_names(workplace.project))
        self._exercising = options.exercises(workplace.config.option)
        self._named_tests = workplace.config.args_source == pytest.Config.ArgsSource.ARGS
        plan = workplace.plan
        self._wanted = {entry.contract for entry in plan.entries} if self._exercising else set(plan.contracts)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        config = session.config
        if hasattr(config, "workerinput") and (missing := self._wanted - self._known) and self._exercising:
            raise pytest.UsageError(str(CONTRACT_NOT_FOUND.about(*sorted(missing))))
        if self._exercising and not self._named_tests:
            config.args = []
        elif not self._exercising and (
            self._named_tests or config.invocation_params.dir.resolve() != self._project
        ):
            return
        covered = any(self._contracts.is_relative_to(os.path.abspath(argument)) for argument in config.args)
        if self._known and not covered:
            config.args.append(str(self._contracts))

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        if not collection_path.is_relative_to(self._project):
            return None
        top, *below = collection_path.relative_to(self._project).parts or ("",)
        name = below[0] if below else None
        if top == catalog.CONTRACTS and name in self._known:
            collecting = self._exercising or config.getini("xcb_collect")
            marker = _marker_file(self._contracts / name).name
            return not (collecting and name in self._wanted and below[1:] in ([], [marker]))
        if top == catalog.REFERENCE_TESTS or (top == catalog.FAULTS and name in self._known):
            return True
        if top == catalog.REPORTS and not (self._project / top / "__init__.py").exists():
            return True
        if (collection_path / FOLDER / "000001-planned.json").exists():
            return True
        return True if name and self._exercising and not self._named_tests else None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if file_path.parent.parent == self._contracts and file_path == _marker_file(file_path.parent):
            return ContractFile.from_parent(parent, path=file_path)
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        if not self._exercising:
            return
        if others := [item for item in items if item.get_closest_marker("xcb") is None]:
            config.hook.pytest_deselected(items=others)
        turn = {entry.id: number for number, entry in enumerate(self._workplace.plan.entries)}
        items[:] = sorted(
            (item for item in items if item.get_closest_marker("xcb")),
            key=lambda item: turn[item.stash[ENTRY].id] if ENTRY in item.stash else len(turn),
        )

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in () if session.config.option.collectonly else session.items:
            if entry := item.stash.get(ENTRY, None):
                self._workplace.books.record(Expected(entry.contract, entry.arm, entry.repeat), entry.id)

    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> None:
        # The project's own tests should not find our threads and children around.
        if nextitem is None or nextitem.get_closest_marker("xcb") is None:
            self._workplace.release_runner()


def _marker_file(folder: Path) -> Path:
    return folder / (catalog.SETTINGS if (folder / catalog.SETTINGS).is_file() else catalog.LOCK)


class ContractFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        workplace, name = self.config.stash[WORKPLACE], self.path.parent.name
        self.add_marker(pytest.mark.xcb(name))
        if not options.exercises(self.config.option):
            yield Check.from_parent(self, name="lock", check=lambda: load_locked(workplace.project, name))
            yield Check.from_parent(self, name="demonstration", check=lambda: _demonstrate(workplace, name))
        for entry in workplace.plan.entries:
            if entry.contract == name:
                item = Exercise.from_parent(self, name=f"qualify[{entry.name}]", callobj=_exercise)
                item.stash[ENTRY] = entry
                yield item


def _demonstrate(workplace: Workplace, name: str) -> None:
    contract = load_locked(workplace.project, name)
    if not contract.reference_tests:
        pytest.skip("observed only: the contract has no reference tests")
    demonstrate(contract, workplace.runner()).require_every_fault()


def _exercise(request: pytest.FixtureRequest, xcb_qualify: Qualifier) -> None:
    settle(request.node, xcb_qualify)


class Check(pytest.Item):
    """An item whose failure is a diagnostic."""

    def __init__(self, *, check: Callable[[], object], **arguments: object) -> None:
        super().__init__(**arguments)  # type: ignore[arg-type]
        self._check = check

    def runtest(self) -> None:
        try:
            self._check()
        except XcbError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def reportinfo(self) -> tuple[Path, int, str]:
        return (
            self.path,
            0,
            f"{self.path.parent.name}: {self.name}" if self.parent is not self.session else self.name,
        )


class Exercise(pytest.Function):
    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.parent.name}: {self.name}"
