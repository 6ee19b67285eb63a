"""A cached scan must equal a fresh one, whatever has changed."""

import os
import random
import sys

import pytest

from pytest_xcb.cache.store import Store
from pytest_xcb.scan.reuse import Reuse
from tests.support.contracts import git, write
from tests.support.fuzzing import THOROUGH
from tests.support.scans import mutant_id, mutate

# Each switch is an input that makes one test strict or lax, and so decides whether one mutant is caught.
# The two values of a file have one size, so that only its content tells them apart.
SWITCHES = {
    "source": "__import__('switch').ON",
    "function": "__import__('functions').on()",
    "test": None,
    "conftest": "request.getfixturevalue('on')",
    "data": "open('switch.txt').read() == '1'",
    "c_library": "__import__('ctypes').CDLL(None).read(libc_open(b'by_c.txt'), BYTE, 1) and BYTE.raw == b'1'",
    "subprocess": "__import__('subprocess').check_output(['cat', 'by_cat.txt']) == b'1'",
    "missing": "os.path.exists('docs/present.md')",
    "listed": "len(os.listdir('pages')) > 1",
    "size": "os.path.getsize('sized.md') > 1",
    "optional": "__import__('importlib.util').util.find_spec('test_extra')",
    "variable": "os.environ.get('SWITCH') == '1'",
    "session_variable": "os.environ.get('GITHUB_REF') == '1'",
    "whole_environment": "'GITHUB_JOB=1' in map('='.join, os.environ.items())",
    "configuration": "request.config.getini('xfail_strict')",
    "package": "__import__('dependency').ON",
    "git": "b'on' in __import__('subprocess').check_output(['git', 'tag'])",
}
KINDS = (
    ("source", "function"),
    ("test", "conftest", "optional"),
    ("data", "c_library", "subprocess", "missing", "listed", "size", "git"),
    ("variable", "session_variable", "whole_environment"),
    ("configuration",),
    ("package",),
)
QUICK = ("source", "c_library", "missing", "session_variable")
TEST = """
import ctypes, os
import m_{name}
BYTE, libc_open = ctypes.create_string_buffer(1), lambda path: ctypes.CDLL(None).open(path, 0)
def test_it(request):
    assert m_{name}.same(1) == 1 or not ({condition})
"""


class Switched:
    def __init__(self, project, outside, monkeypatch, names):
        self.project, self.outside, self.monkeypatch, self.on = project, outside, monkeypatch, {}
        monkeypatch.setenv("PYTHONPATH", str(outside))
        write(project, {"pages/index.md": "", "docs/index.md": "", "pytest.ini": "[pytest]\n"})
        git(project, "init", "-q")
        git(project, "commit", "-q", "--allow-empty", "-m", "Base")
        for name in names:
            test = TEST.format(name=name, condition=SWITCHES[name])
            write(project, {f"m_{name}.py": "def same(n):\n    return n\n", f"test_{name}.py": test})
            self.set(name, True)
        self.ids = {mutant_id(project, f"m_{name}.py", "return None"): name for name in names}

    def set(self, name, on):
        self.on[name], digit = on, str(int(on))
        files = {
            "source": {"switch.py": f"ON = {digit}\n"},
            "function": {"functions.py": f"def on():\n    return {digit}\n"},
            "test": {"test_test.py": TEST.format(name="test", condition=digit)},
            "conftest": {"conftest.py": f"import pytest\n@pytest.fixture\ndef on():\n    return {digit}\n"},
            "data": {"switch.txt": digit},
            "c_library": {"by_c.txt": digit},
            "subprocess": {"by_cat.txt": digit},
            "missing": {"docs/present.md": "" if on else None},
            "listed": {"pages/more.md": "" if on else None},
            "size": {"sized.md": "x" * (1 + on)},
            "optional": {"test_extra.py": "" if on else None},
            "configuration": {"pytest.ini": f"[pytest]\nxfail_strict = {digit}\n"},
        }
        variables = {
            "variable": "SWITCH",
            "session_variable": "GITHUB_REF",
            "whole_environment": "GITHUB_JOB",
        }
        if name in variables:
            self.monkeypatch.setenv(variables[name], digit)
        elif name == "package":
            (self.outside / "dependency.py").write_text(f"ON = {digit}\n")
        elif name == "git":
            git(self.project, "tag", "-f" if on else "-d", "on")
        else:
            write(self.project, files[name])

    def scan(self, runner, store=None):
        places = [f"m_{name}.py" for name in self.on]
        found = mutate(
            runner, self.project, *places, only=list(self.ids), reuse=Reuse(store and Store(store))
        )
        assert (found.scan["diagnostic"], found.scan["unsound_tests"]) == (None, {})
        outcomes = {self.ids[m["id"]]: (m["outcome"], m["confirmed"], m["caught_by"]) for m in found.mutants}
        return outcomes, {self.ids[m["id"]] for m in found.mutants if m["cached"]}

    @property
    def expected(self):
        return {
            name: ("caught", False, [f"test_{name}.py::test_it"]) if on else ("missed", True, [])
            for name, on in self.on.items()
        }


@pytest.fixture
def switched(project, tmp_path_factory, monkeypatch):
    outside = tmp_path_factory.getbasetemp() / "dependencies"
    outside.mkdir(exist_ok=True)
    return lambda names: Switched(project, outside, monkeypatch, names)


def groups(seed):
    """One switch of each kind, or all of them for `make test-thorough`."""
    chance = random.Random(seed)
    names = list(SWITCHES) if THOROUGH else list(map(chance.choice, KINDS))
    chance.shuffle(names)
    count = 4 if THOROUGH else 2
    chosen = [names[n::count] for n in range(count)]
    return [pytest.param(group, marks=pytest.mark.slow, id="-".join(group)) for group in chosen]


@pytest.mark.parametrize("names", groups(int(os.environ.get("XCB_TEST_SEED", 1))))
def test_after_each_random_edit_the_cached_scan_equals_a_fresh_one(runner, switched, tmp_path, names):
    project, chance = switched(names), random.Random(" ".join(names))
    project.scan(runner, tmp_path)
    assert project.scan(runner, tmp_path) == (project.expected, set(names))
    for name in [name for _ in range(2 if THOROUGH else 1) for name in chance.sample(names, len(names))]:
        project.set(name, not project.on[name])
        assert project.scan(runner, tmp_path)[0] == project.scan(runner)[0] == project.expected, name


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere any edit ends all reuse")
def test_an_edit_ends_the_reuse_of_only_the_kills_that_depend_on_it(runner, switched, tmp_path):
    project = switched(QUICK)
    assert project.scan(runner, tmp_path) == (project.expected, set())
    for name in QUICK:
        project.set(name, False)
        kills = {other for other, on in project.on.items() if on}
        outcomes, cached = project.scan(runner, tmp_path)
        assert outcomes == project.expected and kills <= cached and name not in cached, name
