"""A result outlives an edit to a function only if none of its runs used that function."""

import sys

import pytest

from pytest_xcb.cache.outline import outline_of
from pytest_xcb.cache.store import Store
from pytest_xcb.project.model import Project
from pytest_xcb.receipts import read_run
from pytest_xcb.runner.child.protocol import ACCOUNT_SIGNAL
from pytest_xcb.runner.suite import Job, TimeLimit, TimeLimits
from pytest_xcb.scan.reuse import Reuse
from pytest_xcb.scan.subject import Subject
from tests.support.contracts import write
from tests.support.scans import mutant_id, mutate

MODULE = '''\
LIMIT = 1

class Box:
    @staticmethod
    def first(
        a,
        /,
    ):
        """Text."""
        return a

def short(): return 1

def last(b=2):
    def inner():
        yield b
    return inner
'''
SOURCE = """\
def other():
    return 0

def fallback():
    return 0

def pick(flag):
    if flag:
        return 1
    return fallback()
"""
TESTS = """\
import m

def test_idle():
    pass

def test_pick():
    assert m.pick(True) == 1
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere any edit ends all reuse")


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("return a", "# A comment.\n        a += 1\n        return a", [0]),
        ("yield b", "return b", [1]),
        ("\n", "\r\n", []),
        ("LIMIT = 1", "LIMIT = 2", "frame"),
        ("b=2", "b=3", "frame"),
        ("        /,\n", "\n", "frame"),
        ("Text.", "Other.", "frame"),
        ("staticmethod", "classmethod", "frame"),
        ("return 1", "return 2", "frame"),
        ("return inner", "yield inner", "frame"),
        ("    def inner", '    "Text."\n    def inner', "frame"),
        ("return a", "return a\n    size = 1", "frame"),
        ("return a", "return (", "frame"),
    ],
)
def test_an_edit_is_placed_in_a_body_only_if_an_import_cannot_see_it(old, new, changed):
    before, after = outline_of(MODULE.encode()), outline_of(MODULE.replace(old, new).encode())
    bodies = [n for n, body in enumerate(before.bodies) if after.body(n) != body]
    assert ("frame" if before.frame != after.frame else bodies) == changed


def scan(runner, project, store):
    only = [mutant_id(project, "m.py", "if not flag:")]
    folder = mutate(runner, project, "m.py", only=only, reuse=Reuse(Store(store))).folder
    return read_run(folder).scan.results[only[0]]


@linux
def test_a_kill_outlives_edits_to_other_functions_but_not_to_one_that_only_the_mutant_calls(
    runner, project, tmp_path
):
    first = scan(runner, write(project, {"pytest.ini": "", "m.py": SOURCE, "test_m.py": TESTS}), tmp_path)
    assert (first.outcome, first.failure.line) == ("caught", 7)
    source = SOURCE.replace("return 0", "pass\n    return 5", 1)
    write(project, {"m.py": source, "test_m.py": TESTS.replace("pass", "pass\n    assert m.other()")})
    moved = scan(runner, project, tmp_path)
    assert (moved.cached, moved.line, moved.failure.line) == (True, first.line + 1, 8)
    masked = scan(runner, write(project, {"m.py": source.replace("return 0", "return 1")}), tmp_path)
    assert (masked.cached, masked.outcome) == (False, "missed")


HANGS = {"loop": "while True: pass", "wait": "import threading; threading.Event().wait()"}


@linux
@pytest.mark.parametrize("hang", ["loop", pytest.param("wait", marks=pytest.mark.slow)])
def test_a_timeout_outlives_edits_to_other_functions_but_not_to_the_one_that_hangs(
    runner, project, tmp_path, hang
):
    source = SOURCE.replace("fallback():\n    return 0", f"fallback():\n    {HANGS[hang]}")
    first = scan(runner, write(project, {"pytest.ini": "", "m.py": source, "test_m.py": TESTS}), tmp_path)
    assert (first.outcome, first.reason) == ("inconclusive", "timed out")
    kept = scan(runner, write(project, {"m.py": source.replace("return 0", "return 5")}), tmp_path)
    assert (kept.cached, kept.reason) == (True, "timed out")
    mended = scan(runner, write(project, {"m.py": SOURCE}), tmp_path)
    assert (mended.cached, mended.outcome) == (False, "caught")


@linux
@pytest.mark.slow
def test_a_timeout_that_gives_no_account_is_run_again_after_any_edit(runner, project, tmp_path):
    deaf = f"import signal; signal.signal({ACCOUNT_SIGNAL}, signal.SIG_IGN)"
    source = SOURCE.replace("fallback():\n    return 0", f"fallback():\n    {deaf}\n    {HANGS['loop']}")
    write(project, {"pytest.ini": "", "m.py": source, "test_m.py": TESTS})
    assert scan(runner, project, tmp_path).reason == "timed out"
    again = scan(runner, write(project, {"m.py": source.replace("return 0", "return 5")}), tmp_path)
    assert (again.cached, again.reason) == (False, "timed out")


@linux
def test_a_run_depends_on_the_processes_before_and_after_an_overrun(runner, project):
    hangs = "m.other(), open('data.txt').close()\n    while True: pass"
    files = {"pytest.ini": "", "m.py": SOURCE, "test_m.py": TESTS.replace("pass", hangs), "data.txt": ""}
    suite = Subject(Project.read(write(project, files))).suite(["m.py"])
    limits = TimeLimits(TimeLimit(20, 20), TimeLimit(20, 20), {"test_m.py::test_idle": TimeLimit(0.3, 20)})
    finished = runner.submit(suite, Job(limits=limits, observe=True)).result()
    assert [case.status for case in finished.result.tests.values()] == ["failed", "passed"]
    assert (finished.used.all_files, "data.txt" in finished.used.files) == (False, True)
    assert {line for path, line in finished.used.code_lines if path == "m.py"} == {1, 7}


USES = {
    "none": "pass",
    "signature": "inspect.signature(m.other)",
    "code": "m.other.__code__.co_consts",
    "source": "inspect.getsource(m)",
    "link": "open('link.txt').read()",
    "data": "pkgutil.get_data(m.__name__, m.__name__ + '.py')",
    "size": "os.path.getsize(m.__file__)",
    "thread": "concurrent.futures.ThreadPoolExecutor().submit(m.other).result()",
    "traced": "sys.settrace(lambda *_: None), m.other(), sys.settrace(None)",
}


@linux
@pytest.mark.slow
def test_a_function_counts_when_it_is_read_or_run_in_an_unusual_way(runner, project, tmp_path):
    for name, use in USES.items():
        imports = f"import concurrent.futures, inspect, os, pkgutil, sys, m_{name} as m"
        tests = TESTS.replace("import m", imports).replace("    assert", f"    {use}\n    assert")
        write(project, {"pytest.ini": "", f"test_{name}.py": tests})
    (project / "link.txt").symlink_to("m_link.py")

    def cached(source):
        write(project, dict.fromkeys(paths := [f"m_{name}.py" for name in USES], source))
        only = [mutant_id(project, path, "if not flag:") for path in paths]
        found = mutate(runner, project, *paths, only=only, reuse=Reuse(Store(tmp_path)))
        assert set(found.outcomes.values()) == {"caught"}
        return {mutant["path"] for mutant in found.mutants if mutant["cached"]}

    assert cached(SOURCE) == set()
    assert cached(SOURCE.replace("return 0", "return 5", 1)) == {"m_none.py", "m_signature.py"}
