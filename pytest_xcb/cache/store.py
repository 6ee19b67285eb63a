"""The cache's one file. Whatever goes wrong with it costs time and nothing else."""

import hashlib
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from pytest_xcb import limits

T = TypeVar("T")
FILE = "results-1.sqlite"
MOST_BYTES = 64 * limits.MIB
LASTING = "lasting-"
"""Begins the key of what cannot make a verdict wrong, and so outlives doubt about the rest."""
_WAIT_SECONDS = 1.0
_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, used REAL, value BLOB)"
_EVICT = """DELETE FROM entries WHERE key IN (SELECT key FROM
    (SELECT key, SUM(LENGTH(value) + 2 * LENGTH(key)) OVER (ORDER BY used DESC, key) AS size FROM entries)
    WHERE size > ?)"""


class Store:
    """Values by key, in SQLite. Nothing is written before `save`, which drops the least recently used."""

    def __init__(self, folder: Path, most_bytes: int = MOST_BYTES) -> None:
        self._path, self._most_bytes = folder / FILE, most_bytes
        self._new: dict[str, bytes] = {}
        self._used: set[str] = set()

    def get(self, key: str, kind: type[T]) -> T | None:
        stored = self._new.get(key)
        if stored is None and self._path.exists():
            with self._connection() as database:
                rows = database.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchall()
                stored = rows[0][0] if rows else None
        if not isinstance(stored, bytes) or stored != _sealed(key, stored[32:]):
            return None
        self._used.add(key)
        with suppress(zlib.error, msgspec.DecodeError):
            return msgspec.json.decode(zlib.decompress(stored[32:]), type=kind)
        return None

    def put(self, key: str, value: object) -> None:
        with suppress(UnicodeEncodeError):  # A file's name that is not text.
            self._new[key] = _sealed(key, zlib.compress(msgspec.json.encode(value), 1))

    def discard(self) -> None:
        """Forgets what has been put since the last `save`, unless it is lasting."""
        self._new = {key: value for key, value in self._new.items() if key.startswith(LASTING)}

    def clear(self) -> None:
        """Forgets all that is not lasting, at once."""
        self.discard()
        with self._connection() as database, database:
            database.execute("DELETE FROM entries WHERE key NOT LIKE ?", (f"{LASTING}%",))

    def save(self) -> None:
        now = time.time()
        with self._connection() as database:
            database.execute("PRAGMA synchronous = OFF")  # What a power cut damages is dropped.
            database.execute("PRAGMA auto_vacuum = FULL")
            database.execute(_SCHEMA)
            with database:
                database.executemany(
                    "UPDATE entries SET used = ? WHERE key = ?", ((now, k) for k in self._used)
                )
                rows = ((key, now, value) for key, value in self._new.items())
                database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
                database.execute(_EVICT, (self._most_bytes,))
        self._new.clear()
        self._used.clear()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            database = sqlite3.connect(self._path, timeout=_WAIT_SECONDS)
        except sqlite3.Error:
            database = sqlite3.connect(":memory:")
        try:
            with closing(database):
                yield database
        except sqlite3.OperationalError:
            pass  # Busy, read-only, full, or not yet made.
        except sqlite3.DatabaseError:
            with suppress(OSError):
                self._path.unlink()


def _sealed(key: str, data: bytes) -> bytes:
    """SQLite does not notice a damaged value."""
    return hashlib.sha256(key.encode() + data).digest() + data
