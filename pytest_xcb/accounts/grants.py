"""Grants of native commands, one for each workspace and provider."""

import json
import os
import time
from pathlib import Path
from sqlite3 import Connection

import msgspec


class Grant(msgspec.Struct, frozen=True):
    """What the native commands of one provider may use in one workspace."""

    roots: tuple[str, ...]
    """The folders that make up the worker's PATH."""
    read: tuple[str, ...] = ()
    """Further folders that the toolchain reads."""
    network: bool = False
    github: bool = False
    """Each command gets the host's credentials."""


def put_grant(database: Connection, workspace: Path, provider: str, grant: Grant) -> None:
    folders = json.dumps({"roots": grant.roots, "read": grant.read})
    database.execute(
        "INSERT OR REPLACE INTO grants VALUES (?, ?, ?, ?, ?, ?)",
        (*_key(workspace, provider), folders, time.time(), grant.network, grant.github),
    )


def find_grant(database: Connection, workspace: Path, provider: str) -> Grant | None:
    query = "SELECT roots, network, github FROM grants WHERE workspace = ? AND provider = ?"
    row = database.execute(query, _key(workspace, provider)).fetchone()
    if row is None:
        return None
    access = {"network": bool(row["network"]), "github": bool(row["github"])}
    return msgspec.convert(json.loads(row["roots"]) | access, Grant)


def remove_grant(database: Connection, workspace: Path, provider: str) -> bool:
    query = "DELETE FROM grants WHERE workspace = ? AND provider = ?"
    return database.execute(query, _key(workspace, provider)).rowcount > 0


def _key(workspace: Path, provider: str) -> tuple[bytes, str]:
    return os.fsencode(workspace.resolve()), provider
