"""A native command loses none of the user's work, and gains none of the secrets saved while it runs."""

import os
import py_compile
import signal
import threading

import pytest

from pytest_xcb.accounts import state_folder
from pytest_xcb.workspace.native import bridge
from pytest_xcb.workspace.rules import NATIVE_EXEC
from tests.support.accounts import xcb
from tests.support.contracts import commit, contents, git, write
from tests.support.projects import wait_for
from tests.support.workspace import new_task, require_namespaces, session

FIND = "grep -rl 'CANARY\\|shown' . --exclude-dir=.git | sort"


@pytest.fixture
def task(checkout):
    require_namespaces()
    ignored = "*.log\nlocal*\nbuild/\n.env\n__pycache__\n"
    commit(checkout, "Start", {".gitignore": ignored, "app/clean": "committed", "edited": "", "staged": ""})
    assert xcb("native", "grant", "--provider", "codex", "--root", "/usr/bin").status == 0
    return new_task("--requires-native")


def kept():
    folders = state_folder(None).glob("kept/*/files")
    return {path: data.decode() for folder in folders for path, data in contents(folder).items() if data}


def test_what_no_commit_has_is_kept_if_it_is_replaced_or_removed_also_by_a_failure(checkout, task):
    work = {"edited": "unsaved", "staged": "in the index", "notes/new": "untracked"}
    write(checkout, work | {"touched": "the same", "build/out": "built"})
    (checkout / "notes/new").chmod(0o600)
    git(checkout, "add", "staged")
    with session(task=task) as opened:
        assert opened.shell(NATIVE_EXEC, "echo > app/clean; touch touched")["kept"] is None
        assert list(state_folder(None).glob("kept/*")) == []
        result = opened.shell(NATIVE_EXEC, "echo > edited; git rm -qf staged; rm -r notes build; exit 1")
    assert kept() == work
    assert (state_folder(None) / result["kept"] / "files/notes/new").stat().st_mode & 0o777 == 0o600


def test_a_kill_during_the_command_loses_and_exposes_nothing(checkout, task, monkeypatch):
    write(checkout, {"edited": "unsaved", "app/local.py": "CANARY"})
    execute = bridge._execute
    monkeypatch.setattr(bridge, "_execute", lambda *a: (execute(*a), os.kill(os.getpid(), signal.SIGKILL)))
    if (child := os.fork()) == 0:
        try:
            with session(task=task) as opened:
                opened.shell(NATIVE_EXEC, "rm edited; mv app lib; : > .gitignore")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert kept() == {"edited": "unsaved"} and (checkout / "lib/local.py").exists()
    assert xcb("exec", "--json", "--", "sh", "-c", FIND).json["stdout"] == ""


def test_secrets_that_the_user_saves_meanwhile_are_masked_and_then_withheld(checkout, task):
    write(checkout, {"local.txt": "CANARY"})
    saved = {".env": "PASSWORD=CANARY-one", "local.py": "TOKEN = 'CANARY-two'", "local/a.ini": "key=CANARY-3"}

    def save():
        wait_for((checkout / "began").exists)
        write(checkout, saved | {"draft": "CANARY, saved again"})
        os.replace(checkout / "draft", checkout / "local.txt")
        write(checkout, {"saved": ""})

    user = threading.Thread(target=save)
    user.start()
    script = "echo shown | tee a.log b.log > began; until [ -e saved ]; do sleep 0.05; done"
    with session(task=task) as opened:
        printed = opened.shell(NATIVE_EXEC, f"{script}; cat {' '.join(saved)}")["stdout"]
        user.join()
        write(checkout, {"b.log": "CANARY, in a file that the command made"})
        assert (printed.count("<xcb:masked>"), "CANARY" in printed) == (3, False)
        assert opened.shell(NATIVE_EXEC, FIND)["stdout"].split() == ["./a.log", "./began"]


def test_the_bytecode_and_the_built_copy_of_an_ignored_module_are_withheld_with_it(checkout, task):
    modules = {"app/local.py": "KEY = 'CANARY'", "app/main.py": "NAME = 'shown'"}
    write(checkout, modules | {f"build/lib/{path}": text for path, text in modules.items()})
    for path in modules:
        py_compile.compile(path, f"{checkout}/app/__pycache__/{path[4:-3]}.cpython-311.pyc")
    shown = ["./app/__pycache__/main.cpython-311.pyc", "./app/main.py", "./build/lib/app/main.py"]
    with session(task=task) as opened:
        for _ in range(2):
            result = opened.shell(NATIVE_EXEC, FIND)
            assert (result["stdout"].split(), result["exposed"]) == (shown, [])


def test_a_withheld_key_that_a_cache_or_an_installed_copy_repeats_is_masked(checkout, task):
    module = "API_KEY = 'CANARY-sk-live-1'\nAUTH_MODEL = 'users.User'"
    copies = {".pytest_cache/v/cache/nodeids": '["test[CANARY-dotenv-2]"]', "env/lib/local.py": module}
    write(checkout, copies | {"local.py": module, ".env": "TOKEN=CANARY-dotenv-2", "env/pyvenv.cfg": ""})
    with session(task=task) as opened:
        printed = opened.shell(NATIVE_EXEC, f"cat {' '.join(copies)}")["stdout"]
    assert (printed.count("<xcb:masked>"), "CANARY" in printed, "users.User" in printed) == (2, False, True)
