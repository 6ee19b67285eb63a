"""Keeps a result with what it depended on, and gives it back while all that is unchanged."""

import hashlib
from collections.abc import Collection
from functools import cached_property
from typing import TypeVar

import msgspec

from pytest_xcb.cache.host import digest
from pytest_xcb.cache.inputs import SuiteInputs
from pytest_xcb.cache.outline import Outline, outline_of
from pytest_xcb.cache.store import LASTING, Store
from pytest_xcb.runner.dependences import Dependences
from pytest_xcb.runner.suite import Suite
from pytest_xcb.verdict.results import function_of

T = TypeVar("T")
_ANY_TEST, _PARTS = "", digest("parts")


class _Entry(msgspec.Struct, frozen=True):
    """A result, and what must hold for it."""

    value: msgspec.Raw
    states: tuple[str, ...]
    """Each is the digest of some dependences as they were, and the key under which they are listed."""
    bodies: tuple[tuple[str, int, str | None], ...]
    """The path, number and digest of each function that its runs used."""


def can_be_cached(suite: Suite, sandbox: str) -> bool:
    """Not where a run can reach state that no digest covers."""
    access = suite.surroundings.access
    return not (suite.untrusted or access.services or access.reset or sandbox == "none")


class Results:
    """The cached results of one suite."""

    def __init__(self, store: Store, inputs: SuiteInputs) -> None:
        self.store, self.inputs = store, inputs
        self._holds: dict[str, bool] = {}
        self._kept: dict[Dependences, str] = {}
        self._outlines: dict[str, Outline] = {}

    def get(self, subject: object, kind: type[T]) -> T | None:
        entry = self.store.get(digest(self.inputs.common, subject), _Entry)
        if entry is None or not all(map(self._still_holds, entry.states)):
            return None
        if any(self.outline(path).body(number) != body for path, number, body in entry.bodies):
            return None
        return msgspec.json.decode(entry.value, type=kind)

    def put(self, subject: object, value: object, used: Dependences) -> None:
        modules = frozenset(
            path for path in used.modules - used.files if self.inputs.content(path) is not None
        )
        files = used.files | (used.modules - modules)
        shared = msgspec.structs.replace(used, files=files, modules=modules, code_lines=frozenset())
        if shared not in self._kept:
            self._kept[shared] = self._keep(self.inputs.portable(shared))
        bodies = self._bodies([place for place in used.code_lines if place[0] in modules])
        entry = _Entry(msgspec.Raw(msgspec.json.encode(value)), (self._preloaded, self._kept[shared]), bodies)
        self.store.put(digest(self.inputs.common, subject), entry)

    def forget(self, subject: object) -> None:
        self.store.put(digest(self.inputs.common, subject), None)

    def outline(self, path: str) -> Outline:
        """Parsing a large project would take longer than the rest of an unchanged scan, so it is kept too."""
        if path not in self._outlines:
            data = self.inputs.content(path) or b""
            key = digest("outline", self.inputs.parts["packages"], hashlib.sha256(data).digest())
            if (outline := self.store.get(key, Outline)) is None:
                self.store.put(key, outline := outline_of(data))
            self._outlines[path] = outline
        return self._outlines[path]

    def note_flaky(self, tests: Collection[str]) -> None:
        """A later baseline may miss them by luck. This lasts as long as any result that could rest on one."""
        for test in (*tests, _ANY_TEST) if tests else ():
            self.store.put(self._flaky_key(test), True)

    def was_flaky(self, test: str) -> bool:
        return self.has_flaky_tests and bool(self.store.get(self._flaky_key(test), bool))

    @cached_property
    def has_flaky_tests(self) -> bool:
        return bool(self.store.get(self._flaky_key(_ANY_TEST), bool))

    def _flaky_key(self, test: str) -> str:
        return LASTING + digest(self.inputs.day, "flaky", function_of(test))

    def changed_parts(self) -> list[str]:
        """Those that every result depends on, and that differ from the last scan's."""
        earlier = self.store.get(_PARTS, dict[str, str]) or self.inputs.parts
        self.store.put(_PARTS, self.inputs.parts)
        return [name for name, now in self.inputs.parts.items() if earlier.get(name) != now]

    def clear(self) -> None:
        """Call it before the first `put`."""
        self.store.clear()
        self._holds.clear()

    def _bodies(self, code_lines: Collection[tuple[str, int]]) -> tuple[tuple[str, int, str | None], ...]:
        functions = {(path, self.outline(path).function_at(line)) for path, line in code_lines}
        return tuple((path, n, self.outline(path).body(n)) for path, n in functions if n is not None)

    @cached_property
    def _preloaded(self) -> str:
        return self._keep(self.inputs.loaded_before_forks())

    def _state_of(self, used: Dependences) -> str:
        frames = [(path, self.outline(path).frame) for path in sorted(used.modules)]
        return digest(self.inputs.digest_of(used), frames)

    def _keep(self, used: Dependences) -> str:
        if not self._holds.get(state := self._state_of(used)):
            self.store.put(state, used)
            self._holds[state] = True
        return state

    def _still_holds(self, state: str) -> bool:
        if state not in self._holds:
            used = self.store.get(state, Dependences)
            self._holds[state] = used is not None and self._state_of(used) == state
        return self._holds[state]
