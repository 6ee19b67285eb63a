"""The cache's file."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from pytest_xcb.cache.store import FILE, LASTING, Store


def saved(folder, values, **options):
    store = Store(folder, **options)
    for key, value in values.items():
        store.put(key, value)
    store.save()


def test_clearing_spares_what_is_lasting(tmp_path):
    saved(tmp_path, {"result": 1, f"{LASTING}killer": 2})
    Store(tmp_path).clear()
    assert [Store(tmp_path).get(key, int) for key in ("result", f"{LASTING}killer")] == [None, 2]


def test_a_damaged_file_is_dropped(tmp_path):
    (tmp_path / FILE).write_bytes(b"no database" * 1000)
    assert Store(tmp_path).get("a", int) is None
    saved(tmp_path, {"a": 1})
    assert Store(tmp_path).get("a", int) == 1


def test_a_value_under_another_key_or_with_a_changed_byte_is_not_believed(tmp_path):
    saved(tmp_path, {"a": 1, "b": 2, "c": 3})
    with closing(sqlite3.connect(tmp_path / FILE)) as database, database:
        values = dict(database.execute("SELECT key, value FROM entries"))
        changes = [(values["b"], "a"), (values["b"][:-1] + b"?", "b")]
        database.executemany("UPDATE entries SET value = ? WHERE key = ?", changes)
    assert [Store(tmp_path).get(key, int) for key in "abc"] == [None, None, 3]


def test_the_least_recently_used_go_when_it_is_full(tmp_path):
    for key in "ab":
        saved(tmp_path, {key: os.urandom(1000).hex()})
    store = Store(tmp_path, most_bytes=3000)
    store.get("a", str)
    store.put("c", os.urandom(1000).hex())
    store.save()
    assert [key for key in "abc" if Store(tmp_path).get(key, str)] == ["a", "c"]


def test_writers_at_once_never_mix_their_values(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: saved(tmp_path, {str(n): n}), range(8)))
    found = {n: Store(tmp_path).get(str(n), int) for n in range(8)}
    assert all(value in (n, None) for n, value in found.items()) and set(found.values()) != {None}


def test_a_folder_that_is_gone_only_costs_the_cache(tmp_path):
    saved(tmp_path / "gone", {"a": 1})
    assert Store(tmp_path / "gone").get("a", int) is None
