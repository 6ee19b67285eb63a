"""A project in which each short cut of a scan would give a wrong outcome for some mutant.

A comment `# OUTCOME: LINE` names a mutant by the line that it makes, and says what plain pytest shows.
"""

SOURCE = """\
import contextlib
import functools

LIMIT = 10  # caught: LIMIT = 11
UNREAD = 20  # missed: UNREAD = 21
STEP = 1 // 1  # inconclusive: STEP = 1 // 0
scale = 3
seen = []
journal = []


def adder(amount):
    doubled = amount * 2  # caught: doubled = amount * 3

    def add(number):
        return number + doubled  # caught: return number - doubled

    return add


add_four = adder(2)


def pair(first, second):
    def both():
        return first, second

    def total():
        return first + second  # caught: return None

    return both, total


_, total = pair(1, 2)


def negated(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return -function(*arguments)  # caught: return None

    return wrapper


@negated
def debt(amount, fee=5):  # caught: def debt(amount, fee=6):
    return amount + fee  # caught: return amount - fee


class Box:
    size = 7  # caught: size = 8

    @property
    def area(self):
        return self.size**2  # caught: return self.size**3


@functools.lru_cache
def warmed(number):
    return number + 30  # caught: return number + 31


warmed(1)


@functools.lru_cache
def remembered(number):
    return number + 40  # caught: return number + 41


def settings():
    return {"depth": 50}  # caught: return {"depth": 51}


@contextlib.contextmanager
def noted():
    yield
    journal.append("closed")  # caught: journal.append("CLOSED")


def in_thread(number):
    return number + 60  # caught: return number + 61


def in_subprocess(number):
    return number + 70  # caught: return number + 71


def shadowed(local):
    if local:
        (scale := 9)  # caught: pass
    return scale


def forget():
    seen.clear()  # caught: pass


def by_unittest(number):
    return number + 80  # caught: return number + 81


def expected_at_collection():
    return 90  # caught: return 91


def leave(code):
    return code == 0  # inconclusive: return code != 0


def unchecked(number):
    return number + 100  # missed: return number + 101


def never_called(number):
    return number + 110  # missed: return number + 111
"""

LAZY = """\
RATE = 120  # caught: RATE = 121


def rated(number):
    return number * RATE  # caught: return number / RATE
"""

RELOADED = """\
def version():
    return 130  # caught: return 131
"""

TESTS = """\
import importlib
import os
import threading
import unittest

import pytest

import reloaded
import traps


@pytest.fixture(scope="session")
def settings():
    return traps.settings()


def test_fills_the_caches_and_checks_nothing(settings):
    traps.remembered(1)
    traps.unchecked(1)
    traps.seen.append("left behind")


def test_reads_the_caches(settings):
    assert (traps.warmed(1), traps.remembered(1), settings["depth"]) == (31, 41, 50)


def test_forgets_what_an_earlier_test_left():
    traps.forget()
    assert not traps.seen


def test_values_made_at_import():
    assert (traps.LIMIT, traps.add_four(1), traps.debt(1), traps.Box().area) == (10, 5, -6, 49)
    assert traps.total() == 3


def test_generator():
    with traps.noted():
        pass
    assert traps.journal[-1] == "closed"


def test_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(traps.in_thread(1)))
    thread.start()
    thread.join()
    assert results == [61]


def test_scope():
    with pytest.raises(UnboundLocalError):
        traps.shadowed(False)


def test_lazy_import():
    import lazy

    assert lazy.rated(2) == 240


def test_reload():
    assert importlib.reload(reloaded).version() == 130


class TestCase(unittest.TestCase):
    def test_method(self):
        self.assertEqual(traps.by_unittest(1), 81)


@pytest.mark.parametrize("value", [traps.expected_at_collection()])
def test_collected(value):
    assert value == 90


def test_exit():
    if not traps.leave(0):
        os._exit(1)
"""

SUBPROCESS_TEST = """\
import subprocess
import sys


def test_subprocess():
    check = "import traps; assert traps.in_subprocess(1) == 71"
    subprocess.run([sys.executable, "-S", "-c", check], check=True)
"""

SOURCES = {"traps.py": SOURCE, "lazy.py": LAZY, "reloaded.py": RELOADED}
FILES = SOURCES | {"pytest.ini": "", "test_a.py": TESTS, "test_b.py": SUBPROCESS_TEST}
