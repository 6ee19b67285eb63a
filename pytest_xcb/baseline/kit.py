"""Helpers whose text is copied into the probe and into the generated tests, so both see the same."""

import asyncio
import enum
import itertools
import math
from collections.abc import Iterable, Mapping, Set
from typing import Any


def plain(value: Any, depth: int = 6) -> Any:
    """What a caller can see of a value, as literals."""
    kind = type(value)
    if value is None or kind in (bool, int, str, bytes):
        return value
    if kind is float:
        return float(f"{value:.12g}") if math.isfinite(value) else str(value)
    if isinstance(value, enum.Enum):
        return f"{kind.__name__}.{value.name}"
    if isinstance(value, str | int | float | complex) or kind.__module__ in (
        "datetime",
        "decimal",
        "fractions",
    ):
        return str(value)
    if not depth:
        return "..."
    if isinstance(value, Mapping):
        return {plain(key, depth - 1): plain(item, depth - 1) for key, item in list(value.items())}
    if isinstance(value, Set):
        return sorted((plain(item, depth - 1) for item in value), key=repr)
    if isinstance(value, Iterable):
        items = [plain(item, depth - 1) for item in itertools.islice(value, 60)]
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, BaseException):
        return kind.__name__
    public = {name: getattr(value, name, None) for name in dir(value) if not name.startswith("_")}
    return {name: plain(item, depth - 1) for name, item in public.items() if not callable(item)}


def wait(pending: Any) -> Any:
    """The result of an awaitable, or the items of an asynchronous iterator."""

    async def finish() -> Any:
        return [item async for item in pending] if hasattr(pending, "__aiter__") else await pending

    return asyncio.run(finish())


class Clock:
    """A clock that moves only when the test moves it."""

    now = 100

    def __call__(self) -> float:
        return self.now


class Stub:
    """A callback that notes its arguments and gives each reply in turn, raising those that are errors."""

    def __init__(self, *replies: Any) -> None:
        self.calls: list[Any] = []
        self._replies = itertools.cycle(replies or [None])

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.calls.append((*args, *kwargs.values()))
        reply = next(self._replies)
        if isinstance(reply, Exception):
            raise reply
        return reply


class AsyncStub(Stub):
    """A `Stub` to be awaited."""

    async def __call__(self, *args: Any, **kwargs: Any) -> Any:
        await asyncio.sleep(0)
        return super().__call__(*args, **kwargs)
