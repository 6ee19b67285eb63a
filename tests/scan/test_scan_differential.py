"""Speed never buys a different outcome."""

import compileall
import re
import subprocess
import sys

import pytest

from pytest_xcb.mutants import generate
from pytest_xcb.runner.pool import Runner
from tests.support import traps
from tests.support.contracts import git, write
from tests.support.scans import environment, mutate

MARK = re.compile(r"  # (caught|missed|inconclusive): (.*)")
# Forking a loaded pytest is all that this saves: each child imports and collects the patched project anew.
PLAIN_PYTEST = """
import os, sys, pytest
for folder in sys.argv[1:]:
    if not (child := os.fork()):
        os.chdir(folder)
        os.dup2(os.open("output", os.O_WRONLY | os.O_CREAT), 1)
        status = pytest.main(["-xq", "--tb=no", "--assert=plain", "--disable-plugin-autoload"])
        sys.stdout.flush()
        os._exit(status)
    os.waitpid(child, 0)
"""


def marked_mutants():
    expected = {}
    for path, text in traps.SOURCES.items():
        for mutant in generate(path, text):
            line = mutant.apply(text).split("\n")[mutant.line - 1]
            if (mark := MARK.search(line)) and line[: mark.start()].strip() == mark[2]:
                expected[mutant.id] = mark[1]
    assert len(expected) == sum(len(MARK.findall(text)) for text in traps.SOURCES.values())
    return expected


@pytest.fixture(scope="module")
def trapped(tmp_path_factory):
    project = write(tmp_path_factory.mktemp("traps").resolve(), traps.FILES)
    compileall.compile_dir(project, quiet=1)  # Stale for every mutant, most of which keep the file's size.
    return project


@pytest.fixture(scope="module")
def fast(runner, trapped):
    return mutate(runner, trapped, ".", only=marked_mutants())


def test_no_trap_fools_the_fast_path(fast):
    assert fast.scan["unsound_tests"] == {}
    assert fast.outcomes == marked_mutants()


def test_plain_pytest_on_each_patch_agrees(fast, tmp_path):
    for mutant in fast.mutants:
        copy = write(tmp_path / mutant["id"], traps.FILES | {"mutant.patch": mutant["patch"].encode()})
        git(copy, "apply", "mutant.patch")
    command = [sys.executable, "-c", PLAIN_PYTEST, *fast.outcomes]
    subprocess.run(command, cwd=tmp_path, env=environment(), check=True)

    def outcome(output):
        if "\nFAILED " in output:
            return "caught"
        return "missed" if re.search(r"\n\d+ passed in", output) else "inconclusive"

    assert {
        name: outcome((tmp_path / name / "output").read_text()) for name in fast.outcomes
    } == fast.outcomes


def test_the_cold_runner_agrees(fast, trapped):
    names = ("forget", "leave", "shadowed", "unchecked")
    some = {name: outcome for name, outcome in fast.outcomes.items() if name.split("-")[1] in names}
    assert len(some) == len(names)
    with Runner(mode="cold", jobs=2) as cold:
        assert mutate(cold, trapped, "traps.py", only=some).outcomes == some
