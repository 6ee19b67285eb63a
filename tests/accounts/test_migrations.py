"""The released version 1 store, with a grant as that release wrote it."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from pytest_xcb.accounts import grants, reading, schema, writing
from pytest_xcb.accounts.grants import Grant


@pytest.fixture
def state(tmp_path):
    archive = Path(__file__).parents[1] / "compatibility/formats-1.tar.gz"
    subprocess.run(["tar", "--no-same-owner", "-xzf", archive, "-C", tmp_path], check=True)
    with closing(sqlite3.connect(tmp_path / "state/state.sqlite3")) as database, database:
        row = (os.fsencode(tmp_path.resolve()), "codex", '{"roots": ["/usr/bin"], "read": ["/opt"]}', 1.0)
        database.execute("INSERT INTO grants VALUES (?, ?, ?, ?)", row)
    return tmp_path / "state"


def stored(state):
    with closing(sqlite3.connect(state / "state.sqlite3")) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        rows = {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in tables}
        return database.execute("PRAGMA user_version").fetchone()[0], rows


def test_reading_finds_the_grant_offline_and_changes_nothing(state):
    before = (state / "state.sqlite3").read_bytes()
    with reading(state) as database:
        assert grants.find_grant(database, state.parent, "codex") == Grant(
            ("/usr/bin",), ("/opt",), False, False
        )
    assert (state / "state.sqlite3").read_bytes() == before


def test_the_first_write_migrates_every_row_or_nothing(state):
    version, rows = stored(state)
    with pytest.raises(KeyboardInterrupt), writing(state):
        raise KeyboardInterrupt
    assert stored(state) == (1, rows) == (version, rows)
    with writing(state):
        pass
    assert stored(state) == (schema.VERSION, rows | {"grants": [(*row, 0, 0) for row in rows["grants"]]})
    online = Grant(("/bin",), network=True, github=True)
    with writing(state) as database:
        grants.put_grant(database, state.parent, "codex", online)
        assert grants.find_grant(database, state.parent, "codex") == online
