"""A least-recently-used cache whose entries expire."""

from collections import OrderedDict
from collections.abc import Callable


class ExpiringCache:
    def __init__(self, capacity: int, ttl: float, clock: Callable[[], float]) -> None:
        if capacity < 1 or ttl <= 0:
            raise ValueError("capacity and ttl must be positive")
        self._capacity = capacity
        self._ttl = ttl
        self._clock = clock
        self._entries: OrderedDict[str, tuple[object, float]] = OrderedDict()

    def put(self, key: str, value: object) -> str | None:
        """Store `value`, and return the key that was evicted for it, if any."""
        self._expire()
        self._entries[key] = (value, self._clock() + self._ttl)
        self._entries.move_to_end(key)
        if len(self._entries) > self._capacity:
            return self._entries.popitem(last=False)[0]
        return None

    def get(self, key: str, default: object = None) -> object:
        if key not in self:
            return default
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def discard(self, key: str) -> bool:
        """Remove `key`, and return whether it was there."""
        self._expire()
        return self._entries.pop(key, None) is not None

    def __contains__(self, key: str) -> bool:
        self._expire()
        return key in self._entries

    def __len__(self) -> int:
        self._expire()
        return len(self._entries)

    def _expire(self) -> None:
        now = self._clock()
        for key, (_, deadline) in list(self._entries.items()):
            if now >= deadline:
                del self._entries[key]
