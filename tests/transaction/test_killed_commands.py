"""Each writing command, stopped at each of its writes, leaves the old state or the new."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
from contextlib import chdir, suppress

import psutil
import pytest

from pytest_xcb.accounts import state_folder
from pytest_xcb.ledger import new_run
from pytest_xcb.mutants import generate
from pytest_xcb.qualify.pipeline import qualify_supplied
from pytest_xcb.runner.pool import Runner
from tests.support import killing, writing
from tests.support.accounts import xcb
from tests.support.contracts import (
    HUMANEVALFIX_RECORD,
    SOURCE,
    TESTS,
    commit,
    contents,
    lock_without_running,
    patch,
    write,
)
from tests.support.fuzzing import THOROUGH
from tests.support.projects import wait_for

PROJECT = {
    "pyproject.toml": "",
    "fees.py": SOURCE.replace("return 0", "return 7"),
    "tests/test_fees.py": TESTS,
    "contracts/fees/contract.toml": 'sources = ["fees.py"]\nroot = "../.."\nreference = ["tests"]',
    "contracts/fees/requirements.md": "Nothing up to 100, and a tenth above.\n",
    "faults/fees/boundary.patch": patch("> 100", ">= 100"),
    "faults/fees/open/rate.patch": patch("// 10", "// 5"),
    "set.jsonl": json.dumps(HUMANEVALFIX_RECORD),
    "notes/a.txt": "mine",
}
EDITED = {"fees.py": SOURCE.replace("amount", "total"), "faults/fees/gone.patch": patch("1", "2", "x = 1\n")}


THEIR_SETTINGS = {".claude/settings.json": '{"model": "mine"}', ".gitattributes": "*.png binary\n"}
OUR_HOOK = {".codex/hooks.json": json.dumps({"hooks": {"Stop": [{"hooks": [{"command": "xcb hook stop"}]}]}})}
NEW_RUN = re.compile(r"reports/\d{8}-")
"""Pruning judges what is left in a run of its own, which a kill leaves unfinished, as it does any run."""


def command(name, *arguments, edits=None, marks=()):
    return pytest.param(arguments, edits or {}, id=name, marks=marks)


def slow(name, *arguments, edits=None):
    return command(name, *arguments, edits=edits, marks=pytest.mark.slow)


COMMANDS = [
    command("exec", "exec", "--", "sh", "-c", "mv notes moved; echo new > set.jsonl; chmod 600 fees.py"),
    command("publish", "publish", "reports/first", "--to", "more/tests"),
    command("refresh", "refresh", "--jobs=1", edits=EDITED),
    command("init", "init", "other", "--source", "fees.py", "--reference", "tests"),
    command("import", "import", "humanevalfix", "set.jsonl"),
    command("accept", "accept", "fees.py::fee", "--reason", "Run by hand.", edits=THEIR_SETTINGS),
    command("integrate", "integrate", "claude", edits=THEIR_SETTINGS),
    slow("integrate-remove", "integrate", "codex", "--remove", edits=OUR_HOOK),
    slow("report", "report", "reports/first", "--output", "joined"),
    slow("freeze", "freeze", "--jobs=1"),
    slow("mutate", "faults", "mutate", "fees", "--max=2", "--jobs=1"),
    slow("from-git", "faults", "from-git", "fees", "--jobs=1"),
    slow("example", "init", "--example", "--jobs=1"),
    slow("from-run", "faults", "from-run", "fees", "reports/written", "--jobs=1"),
    slow("publish-written", "publish", "reports/written", "--to", "more/tests", "--jobs=1"),
    slow("minimal", "publish", "reports/first", "--to", "more/tests", "--minimal", "--jobs=1"),
    slow("sound-only", "publish", "reports/unsound", "--to", "more/tests", "--sound-only", "--jobs=1"),
]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = tmp_path_factory.mktemp("template")
    commit(project, "Start", PROJECT)
    commit(project, "Fix the fee", {"fees.py": SOURCE})
    candidate = {"test_a.py": TESTS, "test_b.py": TESTS}
    with Runner(jobs=1) as runner, new_run(lock_without_running(project), project / "reports/first") as run:
        qualify_supplied(project, "fees", candidate, runner, run)
    return project


@pytest.fixture(scope="module")
def more_runs(template, tmp_path_factory):
    """A copy of the template that also has a failed candidate's run, and one of `--xcb-write`."""
    project = shutil.copytree(template, tmp_path_factory.mktemp("runs") / "project")
    invented = writing.fault("half", "// 10", "// 2", TESTS, "fees.py")
    script = writing.Script({"faults": [invented]}, writing.files(TESTS, TESTS))
    unsound = {"test_a.py": TESTS + "\n\ndef test_wrong():\n    assert fee(1)\n"}
    with Runner(jobs=1) as runner:
        with new_run(project, project / "reports/unsound") as run:
            qualify_supplied(project, "fees", unsound, runner, run)
        survivor = next(
            mutant.id for mutant in generate("fees.py", SOURCE) if "> 101" in mutant.patch(SOURCE)
        )
        written = writing.write(runner, project, script, path="fees.py", only=[survivor], invent=1)
    written.folder.rename(project / "reports/written")
    return project


def state(project):
    files = {path: data for path, data in contents(project).items() if not NEW_RUN.match(path)}
    return {path: (data, (project / path).stat().st_mode) for path, data in files.items()}


def start(project, *arguments, **env):
    argv = [sys.executable, killing.__file__, *map(str, arguments)]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    return subprocess.run(argv, cwd=project, env=os.environ | env, **quiet).returncode


def after_another_command(project):
    with chdir(project / "contracts"):
        assert xcb("tasks", "list").status == 0
    return state(project)


def processes_in(folder):
    """Whatever a command starts runs in its temporary folder, or in the project."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(str(folder)):
                found.append(process)
    return found


@pytest.fixture
def fresh(request, arguments, edits, tmp_path):
    needs_more = {"reports/written", "reports/unsound"} & {*arguments}
    template = request.getfixturevalue("more_runs" if needs_more else "template")
    return lambda name: write(shutil.copytree(template, tmp_path / name), edits)


@pytest.fixture
def outcome(fresh, arguments, tmp_path):
    """The old state, the new one, and a copy of the project after each write."""
    project, copies = fresh("whole"), tmp_path / "copies"
    copies.mkdir()
    old = state(project)
    assert start(project, "copy", copies, *arguments) == 0
    assert state(project) != old
    return old, state(project), sorted(copies.iterdir(), key=lambda copy: int(copy.name))


@pytest.mark.parametrize(("arguments", "edits"), COMMANDS)
def test_what_each_write_leaves_is_undone_or_finished_by_the_next_command(outcome):
    old, new, copies = outcome
    assert any(state(copy) not in (old, new) for copy in copies)
    settled = [after_another_command(copy) for copy in copies]
    undone = settled.count(old)
    assert 0 < undone < len(settled)
    assert settled == [old] * undone + [new] * (len(settled) - undone)
    for run in (first.parents[1] for copy in copies for first in copy.glob("reports/2*/receipts/000001-*")):
        assert xcb("report", str(run)).status == 0


@pytest.mark.slow
@pytest.mark.parametrize(("arguments", "edits"), COMMANDS)
def test_a_killed_command_leaves_no_process_and_can_be_run_again(outcome, fresh, arguments, tmp_path):
    """At one write of each command. `make test-thorough` kills it at every write."""
    old, new, copies = outcome
    undone = sum(after_another_command(copy) == old for copy in copies)
    (tmp_path / "tmp").mkdir()
    for number in (
        range(1, len(copies) + 1) if THOROUGH else [undone - random.Random(str(arguments)).randrange(3)]
    ):
        project = fresh(f"killed-{number}")
        assert start(project, "kill", number, *arguments, TMPDIR=str(tmp_path / "tmp")) == -signal.SIGKILL
        wait_for(lambda: not processes_in(tmp_path))
        if number <= undone:
            with chdir(project):
                assert xcb(*arguments).status == 0
        assert after_another_command(project) == new


@pytest.mark.parametrize(
    ("arguments", "replaced"),
    [
        (("integrate", "claude"), ".claude/settings.json"),
        (("accept", "base", "--reason=So."), ".gitattributes"),
    ],
)
def test_a_replaced_file_that_git_lacks_is_kept(tmp_path, arguments, replaced):
    commit(tmp_path, "Start", {"pyproject.toml": ""})
    with chdir(write(tmp_path, THEIR_SETTINGS)):
        assert xcb(*arguments).status == 0
    [copy] = state_folder(None).glob(f"kept/*/files/{replaced}")
    assert copy.read_text() == THEIR_SETTINGS[replaced] != (tmp_path / replaced).read_text()


@pytest.mark.parametrize(("arguments", "edits"), [COMMANDS[3]])
def test_plain_pytest_undoes_a_killed_command_before_it_collects(outcome):
    old, _, copies = outcome
    project = next(copy for copy in copies if (copy / "contracts/other/contract.toml").exists())
    argv = [sys.executable, "-Bm", "pytest", "--collect-only", "-q", "-pno:cacheprovider"]
    done = subprocess.run(argv, cwd=project, capture_output=True, text=True)
    assert (done.returncode, "Undid" in done.stderr, "other" in done.stdout) == (0, True, False)
    assert state(project) == old
