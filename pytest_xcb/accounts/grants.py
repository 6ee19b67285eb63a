"""Grants of native commands, one for each workspace and provider."""

import json
import os
import time
from pathlib import Path
from sqlite3 import Connection

import msgspec


class Grant(msgspec.Struct, frozen=True):
    roots: tuple[str, ...]
    """The folders that make up the worker's PATH."""
    read: tuple[str, ...] = ()
    """Further folders that the toolchain reads."""


def put_grant(database: Connection, workspace: Path, provider: str, grant: Grant) -> None:
    database.execute(
        "INSERT OR REPLACE INTO grants VALUES (?, ?, ?, ?)",
        (*_key(workspace, provider), json.dumps(msgspec.structs.asdict(grant)), time.time()),
    )


def find_grant(database: Connection, workspace: Path, provider: str) -> Grant | None:
    query = "SELECT roots FROM grants WHERE workspace = ? AND provider = ?"
    row = database.execute(query, _key(workspace, provider)).fetchone()
    return msgspec.convert(json.loads(row["roots"]), Grant) if row else None


def remove_grant(database: Connection, workspace: Path, provider: str) -> bool:
    query = "DELETE FROM grants WHERE workspace = ? AND provider = ?"
    return database.execute(query, _key(workspace, provider)).rowcount > 0


def _key(workspace: Path, provider: str) -> tuple[bytes, str]:
    return os.fsencode(workspace.resolve()), provider
