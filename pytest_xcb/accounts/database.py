"""Opens the SQLite file, one connection for each transaction, so threads and processes share nothing."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from pytest_xcb.accounts import schema
from pytest_xcb.diagnostics import accounts as codes
from pytest_xcb.diagnostics.evidence import FORMAT_TOO_NEW

FILE = "state.sqlite3"
_BUSY_SECONDS = 60
# Closing any descriptor of a file drops the whole process's locks on it, another thread's too.
_creation = threading.Lock()

_Row = TypeVar("_Row")


def state_folder(state: Path | None) -> Path:
    """The folder given, else `XCB_STATE`, else the user's own under `XDG_STATE_HOME`."""
    if chosen := state or os.environ.get("XCB_STATE"):
        return Path(chosen).expanduser().absolute()
    base = os.environ.get("XDG_STATE_HOME", "")
    return (Path(base) if os.path.isabs(base) else Path.home() / ".local/state") / "pytest-xcb"


@contextmanager
def writing(state: Path | None) -> Iterator[sqlite3.Connection]:
    """One exclusive transaction, on disk when the block ends and undone if it raises."""
    path = state_folder(state) / FILE
    with _explained():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _creation, suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        _require_private(path)
        with closing(_connect(path)) as database:
            database.execute("BEGIN IMMEDIATE")
            _migrate(database)
            yield database
            database.execute("COMMIT")


@contextmanager
def reading(state: Path | None) -> Iterator[sqlite3.Connection]:
    """One consistent snapshot. It writes nothing: a missing or older store is migrated in memory."""
    path = state_folder(state) / FILE
    with _explained():
        with suppress(FileNotFoundError):
            _require_private(path)
        with closing(_connect(path if path.exists() else ":memory:")) as database:
            database.execute("PRAGMA query_only = ON")
            database.execute("BEGIN")
            if _version(database) == schema.VERSION:
                yield database
                return
            with closing(_connect(":memory:")) as copy:
                database.backup(copy)
                _migrate(copy)
                yield copy


def records(kind: type[_Row], rows: Iterable[sqlite3.Row]) -> list[_Row]:
    """Rows as structs, matched by column name."""
    return [msgspec.convert(dict(row), kind) for row in rows]


def _connect(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
    database.row_factory = sqlite3.Row
    return database


def _version(database: sqlite3.Connection) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > schema.VERSION:
        raise FORMAT_TOO_NEW.error(FILE)
    return version


def _migrate(database: sqlite3.Connection) -> None:
    for version in range(_version(database), schema.VERSION):
        for statement in schema.MIGRATIONS[version]:
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {version + 1}")


def _require_private(path: Path) -> None:
    # Whoever can write here can grant a command tool or release a held account.
    file, folder = path.stat(), path.parent.stat()
    if file.st_uid != os.geteuid() or file.st_mode & 0o077 or folder.st_mode & 0o002:
        raise codes.STATE_NOT_PRIVATE.error(FILE)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise codes.STATE_UNUSABLE.error(FILE, detail=error.strerror or "") from None
    except (sqlite3.Error, msgspec.ValidationError) as error:
        detail = getattr(error, "sqlite_errorname", "A record is damaged.")
        raise codes.STATE_UNUSABLE.error(FILE, detail=detail) from None
