"""Parts of small projects, each of a kind that a scan could misjudge.

`$a`, `$b` and `$c` become rising numbers, `$ab` their sum and `$a2` twice `$a`. A test line that ends in
`#?` is dropped at random, so that some mutants survive.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Feature:
    source: str
    tests: str
    conftest: str = ""
    settings: str = ""
    addopts: str = ""
    typed: str = ""
    """Options for the command line."""
    plugin: str = ""
    weight: int = 4


FEATURES = {
    "branches": Feature(
        "def grade(n):\n    if n >= $b:\n        return 'high'\n    elif n > $a:\n        return 'mid'\n",
        """
@pytest.mark.parametrize("n, wanted", [
    ($b, "high"),
    ($b - 1, "mid"),  #?
    ($a + 1, "mid"),  #?
    ($a, None),  #?
])
def test_grade(n, wanted):
    assert m.grade(n) == wanted
""",
    ),
    "cache": Feature(
        "import functools\n@functools.cache\ndef rows(n):\n    return [n * $a]\n",
        """
def test_fills_the_cache():
    m.rows(2)
def test_reads_the_cache():
    assert m.rows(2) == [$a2]  #?
    assert m.rows(2) is m.rows(2)  #?
""",
    ),
    "fixtures": Feature(
        "def start(n):\n    return {'n': n + $b}\n",
        """
def test_first_user(started):
    assert started
def test_later_user(started):
    assert started["n"] == $ab  #?
    assert "n" in started
""",
        conftest="@pytest.fixture(scope='$scope')\ndef started():\n    import m\n    return m.start($a)\n",
    ),
    "import-time table": Feature(
        "def entry(n):\n    return n + $a\nTABLE = {key: entry($b) for key in ('x', 'y')}\n",
        """
@pytest.mark.parametrize("key, value", m.TABLE.items())
def test_table(key, value):
    assert value == $ab  #?
    assert len(key) == 1
""",
    ),
    "cancelling": Feature(
        "WIDTH = $a\nHEIGHT = $a\ndef cells():\n    return [0] * WIDTH * HEIGHT\n",
        """
def test_cells():
    assert m.cells()
def test_square():
    assert getattr(m, "WID" + "TH") == getattr(m, "HEI" + "GHT")
""",
    ),
    "decorator": Feature(
        "def plus(extra):\n    return lambda f: lambda n=$a: f(n) + extra\n"
        "@plus($b)\ndef same(n):\n    return n\n",
        "def test_decorated():\n    assert m.same() == $ab  #?\n    assert m.same(0) > 0\n",
    ),
    "recompiled": Feature(
        "import inspect\ndef again(f):\n    names = dict(globals())  # xcb: no-mutate\n"
        "    exec(inspect.getsource(f), names)  # xcb: no-mutate\n    return names[f.__name__]\n"
        "def thrice(n):\n    return n * 3\nthrice = again(thrice)  # xcb: no-mutate\n",
        "def test_recompiled():\n    assert m.thrice($a) == 3 * $a\n",
    ),
    "subprocess": Feature(
        "def outside(n):\n    return n + $a\n",
        """
def test_in_a_subprocess():
    import os, subprocess, sys
    check = "import m; assert m.outside($b) == $ab"
    subprocess.run([sys.executable, "-SB", "-c", check], cwd=os.path.dirname(m.__file__), check=True)
""",
        weight=2,
    ),
    "spawned worker": Feature(
        "def spawned(n):\n    return n > $a\n",
        """
def test_in_a_worker():
    import concurrent.futures, multiprocessing
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(m.spawned, [$a, $a + 1])) == [False, True]
""",
        weight=1,
    ),
    "thread": Feature(
        "def work(into):\n    into.append($a)\n    into.append(1 + $b)\n",
        """
def test_in_a_thread():
    import threading
    seen = []
    (thread := threading.Thread(target=m.work, args=[seen])).start()
    thread.join()
    assert seen[:1] == [$a]  #?
""",
    ),
    "asyncio": Feature(
        "async def fetch(n):\n    return n - $a\n",
        "def test_awaited():\n    import asyncio\n    assert asyncio.run(m.fetch($ab)) == $b\n",
        weight=2,
    ),
    "anyio": Feature(
        "async def later(n):\n    return n * 2\n",
        "async def test_with_no_mark():\n    assert await m.later($a) == $a2\n",
        conftest="@pytest.fixture\ndef anyio_backend():\n    return 'asyncio'\n",
        settings="anyio_mode = auto",
        plugin="anyio",
        weight=1,
    ),
    "xfail and skip": Feature(
        "READY = False\ndef passes(n):\n    return n >= $b\n",
        """
@pytest.mark.xfail(strict=True)
def test_pass_mark_will_fall():
    assert m.passes($b - 1)
@pytest.mark.skipif(not m.READY, reason="not ready")
def test_not_yet():
    assert False
def test_skips_itself():
    if not m.passes($b):
        pytest.skip()
""",
    ),
    "rerun": Feature(
        "def charge(n):\n    return n + $a\n",
        """
TRIES = []
@pytest.mark.flaky(reruns=1)
def test_second_try():
    TRIES.append(1)
    assert len(TRIES) > 1 and m.charge($b) == $ab
""",
        plugin="rerunfailures",
        weight=2,
    ),
    "timeout": Feature(
        "def settle(ready, wait):\n    if not ready:\n        wait()\n",
        """
@pytest.mark.timeout(2, func_only=True)
def test_does_not_wait():
    import time
    m.settle(True, lambda: time.sleep(4))
""",
        plugin="timeout",
        weight=1,
    ),
    "own option": Feature(
        "def halve(n):\n    return n // 2\n",
        """
def test_thorough(request):
    if request.config.getoption("timeout_factor") + request.config.getoption("runslow") == 3:
        assert m.halve($a2) == $a
""",
        conftest="def pytest_addoption(parser):\n    parser.addoption('--runslow', action='store_true')\n"
        "    parser.addoption('--timeout-factor', type=int, default=0)\n",
        addopts="--timeout-factor=2",
        typed="--runslow",
    ),
    "live log": Feature(
        "def take(n, say):\n    if n < $a:\n        say(n)\n",
        """
def test_logged(caplog):
    import logging
    for n in ($a - 1, $a):
        m.take(n, logging.getLogger("stock").info)
    assert caplog.messages == [str($a - 1)]
""",
        settings="log_cli = true\nlog_cli_level = INFO",
    ),
    "unclosed at exit": Feature(
        "class Ledger:\n    def __init__(self, file):\n        self.file, self.own = file, self\n"
        "    def end(self, how):\n        how(self.file)\n",
        "def test_ledger():\n    m.Ledger(open(__file__)).end(lambda file: file.close())\n",
        # Or the file may by chance be collected during an xfail, which hides it from plain pytest too.
        conftest="import gc\ngc.disable()\n",
        settings="filterwarnings = error",
        weight=2,
    ),
    "session hook": Feature(
        "OPEN = []\ndef finish(job):\n    OPEN.remove(job)\n",
        "def test_job():\n    m.OPEN.append(1)\n    m.finish(1)\n",
        conftest="def pytest_sessionfinish(session):\n    import m\n"
        "    session.exitstatus = session.exitstatus or len(m.OPEN or ())\n",
    ),
    "varying id": Feature(
        "def short(text):\n    return text[:4]\n",
        """
import uuid
@pytest.mark.parametrize("text", ["abc", str(uuid.uuid4())])
def test_short(text):
    assert len(m.short(text)) == min(len(text), 4)
""",
    ),
    "order": Feature(
        "SEEN = []\ndef note(n):\n    SEEN.append(n + $a)\n",
        "def test_notes():\n    m.note($b)\ndef test_sees_the_note():\n    assert m.SEEN == [$ab]\n",
    ),
    "unittest": Feature(
        "def clamp(n):\n    return min(max(n, $a), $c)\n",
        """
import unittest
class Clamp(unittest.TestCase):
    def test_clamp(self):
        for n, wanted in [($b, $b), (0, $a)]:
            with self.subTest(n):
                self.assertEqual(m.clamp(n), wanted)
        self.assertEqual(m.clamp(999), $c)  #?
""",
    ),
    "lazy import": Feature(
        "def colour(n):\n    import colorsys\n    return colorsys.ONE_THIRD + n\n"
        "def light():\n    return $a\n",
        """
def test_import_is_light():
    import sys
    assert m.light() == $a and "colorsys" not in sys.modules
def test_colour():
    assert m.colour(1) > 1
""",
    ),
    "frozen clock": Feature(
        "def late(now):\n    return now - $a\n",
        """
@pytest.fixture(scope="module")
def stopped_clock():
    import time
    with pytest.MonkeyPatch.context() as patch:
        for name in ("time", "perf_counter", "process_time", "monotonic"):
            patch.setattr(time, name, lambda: $ab)
        yield time
def test_late(stopped_clock):
    assert m.late(stopped_clock.time()) == $b
""",
        weight=2,
    ),
    "xdist": Feature(
        "def table(prefix):\n    return prefix + '_t'\n",
        """
def test_table_name(request, worker_id):
    assert m.table(worker_id if request.config.getoption("numprocesses") else "solo") == "solo_t"
""",
        addopts="--maxschedchunk=1",
        plugin="xdist",
        weight=2,
    ),
    "seeded at import": Feature(
        "import random\ndef roll(n):\n    return random.random() * n + $a\n",
        "def test_roll():\n    assert m.roll(0) == $a  #?\n    assert m.roll(100) < 90 + $a\n",
        conftest="import random\nrandom.seed(1)\n",
        weight=2,
    ),
    "waiting generator": Feature(
        "def numbers():\n    yield $a\n    yield 1 + $b\ndef first(items):\n    return next(items)\n",
        "WAITING = m.numbers()\ndef test_waiting():\n    assert m.first(WAITING) == $a\n",
        weight=2,
    ),
    "clock read at import": Feature(
        "def is_fresh(age):\n    return age < 2\n",
        "import time\nBEGAN = time.monotonic()\ndef test_fresh():\n"
        "    assert m.is_fresh((time.monotonic() - BEGAN) / 20)\n",
        weight=2,
    ),
    "slow session fixture": Feature(
        "def add_row(rows):\n    rows.append($a)\n    return len(rows) + $b\n",
        """
def test_adds(rows):
    before = len(rows)
    assert m.add_row(rows) == before + 1 + $b  #?
def test_adds_again(rows):
    m.add_row(rows)
    assert rows[-1] == $a  #?
    assert rows
""",
        conftest="@pytest.fixture(scope='session')\ndef rows():\n"
        "    import time\n    time.sleep(0.31)\n    return []\n",
        weight=1,
    ),
    "compiled library": Feature(
        "def encoded(n, encode):\n    return encode([n * $a, n > $b])\n",
        """
from msgspec.json import encode
def test_encoded():
    assert m.encoded(2, encode) == b"[$a2,false]"  #?
    assert m.encoded($c, encode).endswith(b"true]")  #?
""",
        weight=12,
    ),
    "unreached": Feature("def unused(n):\n    return n - $a if n else $b\n", ""),
}
