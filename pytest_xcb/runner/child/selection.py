"""Names the collected tests, and keeps those that a request asks for."""

import os
from collections import Counter
from collections.abc import Generator, Sequence
from pathlib import Path

import pytest

from pytest_xcb.masking import MASK
from pytest_xcb.runner.child.failures import Describer
from pytest_xcb.runner.child.protocol import RunRequest


class Selection:
    """A pytest plugin that narrows a run to the requested tests.

    It works as `--ignore` and `--deselect` do, after every other plugin has chosen.
    """

    def __init__(self, request: RunRequest, describer: Describer) -> None:
        self._request, self._describer = request, describer
        self._wanted: dict[Path, set[str]] = {}
        """For each file with a test of `only`, the names of the classes and functions on the way."""
        self.names: dict[pytest.Item, str] = {}
        self._taken: set[str] = set()
        self._deselected: set[pytest.Item] = set()
        self._unsteady: Counter[str] = Counter()
        for test in request["only"] or ():
            file, _, rest = (request["id_prefix"] + test).partition("::")
            path = Path(os.path.normpath(describer.root + file))
            self._wanted.setdefault(path, set()).update(rest.partition("[")[0].split("::"))
        if not all(map(Path.is_file, self._wanted)):
            self._wanted = {}  # A plugin makes ids of its own, so any file may hold the test.
        self._on_the_way = {*self._wanted, *(folder for path in self._wanted for folder in path.parents)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return True if self._wanted and collection_path not in self._on_the_way else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        wanted = self._wanted.get(collector.path, ())
        unwanted = self._wanted and name not in wanted and not any(MASK in part for part in wanted)
        return [] if unwanted and self._request["collect_less"] else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        collected = list(items)
        result = yield
        if self._request["untrusted"]:  # No option of a plugin or a conftest hides a candidate's tests.
            items += (item for item in collected if item in self._deselected and item not in items)
        named = {self.name(item): item for item in items}
        chosen = list(reversed(named) if self._request["reverse"] else named)
        # A function's name stands for all its cases, whose ids a mutant may change.
        if (only := self._request["only"]) is not None:
            turn = {test: number for number, test in enumerate(only)}
            turns = {test: turn.get(test, turn.get(test.partition("[")[0])) for test in chosen}
            chosen = sorted((t for t in chosen if turns[t] is not None), key=lambda t: turns[t] or 0)
        skip = set(self._request["skip"])
        kept = {t: named[t] for t in chosen if t not in skip and t.partition("[")[0] not in skip}
        if len(kept) < len(named):
            config.hook.pytest_deselected(items=[item for test, item in named.items() if test not in kept])
        items[:] = kept.values()
        return result

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._deselected.update(items)

    def name(self, item: pytest.Item) -> str:
        if item not in self.names:
            name = self._describer.name_of(item)
            function = name.partition("[")[0]
            steady = self._request["steady_cases"].get(function)
            if steady is not None and name not in steady:
                self._unsteady[function] += 1
                name = f"{function}[#{self._unsteady[function]}]"
            while name in self._taken:
                name += "'"
            self._taken.add(name)
            self.names[item] = name
        return self.names[item]
