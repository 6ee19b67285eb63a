"""Masks secrets in a run's own process, before a text is shortened or becomes a test's name."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from types import ModuleType

from pytest_xcb.masking import SHORTEST_SECRET, Mask, is_secret_name

_DEEPEST = 4
_MOST_ITEMS = 200


class SecretFilter:
    """Masks secrets in what a run reports.

    To the secrets that it is told of, it adds those that ignored modules work out as they are imported.
    """

    def __init__(self, secrets: Mapping[str, bool], ignored_modules: Sequence[str]) -> None:
        self._mask = Mask(secrets)
        self._unread = set(ignored_modules)
        self._modules_seen = 0

    def in_output(self, text: str) -> str:
        return self._current().in_output(text)

    def in_code(self, text: str) -> str:
        return self._current().in_code(text)

    def _current(self) -> Mask:
        if self._unread and len(sys.modules) != self._modules_seen:
            self._modules_seen = len(sys.modules)
            # Not by `getattr`, which would wake a lazy module.
            for names in [
                vars(module) for module in list(sys.modules.values()) if type(module) is ModuleType
            ]:
                if (file := names.get("__file__")) in self._unread:
                    self._unread.remove(file)
                    computed = dict.fromkeys(_credentials(names, named=False, depth=0), True)
                    self._mask = Mask(computed | self._mask.secrets)
        return self._mask


def _credentials(value: object, *, named: bool, depth: int) -> Iterator[str]:
    if type(value) is bytes:
        value = value.decode("latin-1")
    if type(value) is str:
        # Whether a plain word is public takes the whole project to tell, and the controller has told it.
        if named and len(value) >= SHORTEST_SECRET and not value.replace("_", "").isalpha():
            yield from [] if "://" in value or value.startswith("/") else [value]
    elif depth < _DEEPEST and type(value) is dict:
        for key, item in list(value.items())[: _MOST_ITEMS if depth else None]:
            if type(key) is str and not key.startswith("__"):
                yield from _credentials(item, named=named or is_secret_name(key), depth=depth + 1)
    elif depth < _DEEPEST and (type(value) is list or type(value) is tuple):
        for item in value[:_MOST_ITEMS]:
            yield from _credentials(item, named=named, depth=depth + 1)
