from types import SimpleNamespace

import pytest
from expiring_cache import ExpiringCache


@pytest.fixture
def time():
    return SimpleNamespace(now=0)


@pytest.fixture
def cache(time):
    """Full: `a` expires at 10 and `b` at 15."""
    cache = ExpiringCache(2, 10, lambda: time.now)
    cache.put("a", 0)
    time.now = 5
    cache.put("b", 2)
    return cache


def test_reading_an_entry_does_not_extend_its_life(cache, time):
    assert cache.get("a", "missing") == 0
    time.now = 10
    assert cache.get("a", "missing") == "missing"
    assert len(cache) == 1


def test_put_and_get_count_as_use(cache):
    assert cache.put("a", 1) is None
    assert cache.put("c", 3) == "b"
    cache.get("a")
    assert cache.put("d", 4) == "c"


def test_membership_does_not_count_as_use(cache):
    assert "a" in cache
    assert cache.put("c", 3) == "a"


def test_an_expired_entry_takes_no_room(cache, time):
    time.now = 11
    assert cache.put("c", 3) is None


def test_discard_says_whether_there_was_an_entry(cache):
    assert [cache.discard("a"), cache.discard("a")] == [True, False]
