"""Keeps a result with what it depended on, and gives it back while all that is unchanged."""

from functools import cached_property
from typing import TypeVar

import msgspec

from pytest_xcb.cache.host import digest
from pytest_xcb.cache.inputs import SuiteInputs
from pytest_xcb.cache.store import Store
from pytest_xcb.runner.dependences import Dependences
from pytest_xcb.runner.suite import Suite

T = TypeVar("T")


class _Entry(msgspec.Struct, frozen=True):
    value: msgspec.Raw
    states: tuple[str, ...]
    """Each is the digest of some dependences as they were, and the key under which they are listed."""


def can_be_cached(suite: Suite, sandbox: str) -> bool:
    """Not where a run can reach state that no digest covers."""
    access = suite.surroundings.access
    return not (suite.untrusted or access.services or access.reset or sandbox == "none")


class Results:
    """The cached results of one suite."""

    def __init__(self, store: Store, inputs: SuiteInputs) -> None:
        self.store, self.inputs = store, inputs
        self._holds: dict[str, bool] = {}

    def get(self, subject: object, kind: type[T]) -> T | None:
        entry = self.store.get(digest(self.inputs.common, subject), _Entry)
        if entry is None or not all(map(self._still_holds, entry.states)):
            return None
        return msgspec.json.decode(entry.value, type=kind)

    def put(self, subject: object, value: object, used: Dependences) -> None:
        states = self._preloaded, self._keep(self.inputs.portable(used))
        entry = _Entry(msgspec.Raw(msgspec.json.encode(value)), states)
        self.store.put(digest(self.inputs.common, subject), entry)

    def clear(self) -> None:
        """Call it before the first `put`."""
        self.store.clear()
        self._holds.clear()

    @cached_property
    def _preloaded(self) -> str:
        return self._keep(self.inputs.loaded_before_forks())

    def _keep(self, used: Dependences) -> str:
        if not self._holds.get(state := self.inputs.digest_of(used)):
            self.store.put(state, used)
            self._holds[state] = True
        return state

    def _still_holds(self, state: str) -> bool:
        if state not in self._holds:
            used = self.store.get(state, Dependences)
            self._holds[state] = used is not None and self.inputs.digest_of(used) == state
        return self._holds[state]
