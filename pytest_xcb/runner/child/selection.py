"""Names the collected tests, and keeps those that a request asks for."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from pathlib import Path

import pytest

from pytest_xcb.masking import MASK
from pytest_xcb.runner.child.broken_cases import NOT_COLLECTED
from pytest_xcb.runner.child.failures import Describer
from pytest_xcb.runner.child.protocol import RunRequest


class Selection:
    """A pytest plugin that narrows a run to the requested tests.

    It works as naming them on the command line does, but after every other plugin has chosen.
    """

    def __init__(self, request: RunRequest, describer: Describer) -> None:
        self._describer = describer
        self.names: dict[pytest.Item, str] = {}
        self.chosen: list[str] = []
        """The tests of `only`, or all. Those of `skip` are among them."""
        self.after_collection: Callable[[Mapping[str, pytest.Item]], None] = lambda items: None
        self._taken: set[str] = set()
        self._deselected: set[pytest.Item] = set()
        self._unsteady: Counter[str] = Counter()
        self.narrow(request)

    def narrow(self, request: RunRequest) -> None:
        self._request = request
        self._wanted: dict[Path, set[str]] = {}
        """For each file with a test of `only`, the names of the classes and functions on the way."""
        for test in () if self.names else request["only"] or ():
            file, _, rest = (request["id_prefix"] + test).partition("::")
            path = Path(os.path.normpath(self._describer.root + file))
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
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        collected = list(items)
        result = yield
        if self._request["untrusted"]:  # No option of a plugin or a conftest hides a candidate's tests.
            items += (item for item in collected if item in self._deselected and item not in items)
        named = {self.name(item): item for item in self._of_wanted_functions(items) or items}
        order = list(reversed(named) if self._request["reverse"] else named)
        # A function's name stands for all its cases, whose ids a mutant may change.
        cases: dict[str, list[str]] = {}
        for test in order:
            cases.setdefault(test.partition("[")[0], []).append(test)
        items.clear()
        self._kept = collected, named, order, cases  # In a fork, freeing them would copy many pages.
        self.after_collection(named)
        only, skip = self._request["only"], set(self._request["skip"])
        asked = order if only is None else (case for test in only for case in cases.get(test, [test]))
        self.chosen = [test for test in dict.fromkeys(asked) if test in named]
        items += (named[t] for t in self.chosen if t not in skip and t.partition("[")[0] not in skip)
        return result

    def _of_wanted_functions(self, items: list[pytest.Item]) -> list[pytest.Item]:
        """Naming a test takes time, and a file may have thousands. Empty unless each of `only` is found."""
        wanted = {_function_name(test) for test in self._request["only"] or ()}
        if not wanted or "" in wanted:
            return []
        found = [item for item in items if _function_name(item.nodeid) in wanted]
        return found if wanted == {_function_name(item.nodeid) for item in found} else []

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._deselected.update(items)

    def name(self, item: pytest.Item) -> str:
        if item not in self.names:
            name = self._describer.name_of(item)
            function = name.partition("[")[0]
            steady = self._request["steady_cases"].get(function)
            if steady is not None and name not in steady and not name.endswith(NOT_COLLECTED):
                self._unsteady[function] += 1
                name = f"{function}[#{self._unsteady[function]}]"
            while name in self._taken:
                name += "'"
            self._taken.add(name)
            self.names[item] = name
        return self.names[item]


def _function_name(test: str) -> str:
    """With its classes. Empty for a file."""
    return test.partition("::")[2].partition("[")[0]
