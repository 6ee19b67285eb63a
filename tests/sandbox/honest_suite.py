"""Ordinary tests, which `test_jail_honest.py` runs inside a jail."""

import asyncio
import mimetypes
import multiprocessing
import os
import shutil
import subprocess
import sys
import zoneinfo
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from multiprocessing import shared_memory

import pytest


def test_files(tmp_path):
    (tmp_path / "a").write_text("text")
    os.utime(tmp_path / "a", (1, 2))
    shutil.copytree(tmp_path, tmp_path / "copy")
    shutil.copy2(tmp_path / "a", tmp_path / "b")
    assert (tmp_path / "b").stat().st_mtime == (tmp_path / "copy/a").stat().st_mtime == 2
    with open(os.devnull, "w") as null:
        assert null.write("text") == 4
    assert mimetypes.guess_type("a.html")[0] == "text/html"


def test_subprocess():
    assert subprocess.check_output([sys.executable, "-c", "import iniconfig; print(1)"]) == b"1\n"
    with pytest.raises(subprocess.TimeoutExpired):
        subprocess.run(["sleep", "60"], timeout=0.01)


def test_threads_and_asyncio():
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(abs, range(-8, 0))) == 36
    assert asyncio.run(asyncio.to_thread(abs, -1)) == 1


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pool(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]


def test_shared_state():
    context = multiprocessing.get_context("fork")
    with context.Manager() as manager:
        assert list(manager.list([1])) == [1]
    value = context.Value("i", 0)
    process = context.Process(target=setattr, args=(value, "value", 7))
    process.start()
    process.join()
    assert value.value == 7
    block = shared_memory.SharedMemory(create=True, size=8)
    block.buf[0] = 9
    again = shared_memory.SharedMemory(block.name)
    assert again.buf[0] == 9
    block.unlink()


@pytest.mark.skipif("HAS_ZONES" not in os.environ, reason="the machine has no time zones")
def test_zoneinfo():
    assert datetime(2020, 1, 1, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo")).utcoffset().seconds == 9 * 3600


def test_git(tmp_path):
    script = "git init -q && echo a > a && git add a && git -c user.name=A -c user.email=a@b commit -qm m"
    assert subprocess.run(script, shell=True, cwd=tmp_path).returncode == 0


def test_hypothesis():
    from hypothesis import find, settings, strategies

    assert find(strategies.booleans(), bool, settings=settings(max_examples=10)) is True
