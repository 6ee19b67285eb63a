"""Every tool against every missing condition, with a real store, lease and sandbox."""

import os
import shutil
from contextlib import contextmanager

import pytest

from pytest_xcb.accounts import state_folder, writing
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.sandbox import launcher
from pytest_xcb.sandbox.child import Child
from pytest_xcb.workspace.rules import EXEC, HOST_EXEC, HOST_TASK_VARIABLE, NATIVE_EXEC
from pytest_xcb.workspace.vm.lima import Lima
from tests.support.accounts import raises, xcb
from tests.support.contracts import write
from tests.support.vm import install_limactl
from tests.support.workspace import log_in_to_gh, new_task, require, require_namespaces, session

TOOLS = (EXEC, HOST_EXEC, NATIVE_EXEC)
NO_TASK = (None, "TOOL_NEEDS_TASK", "TOOL_NEEDS_TASK")
REFUSALS = {
    "nothing": (None, None, None),
    "a tested build": ("TOOL_BUILD_UNTESTED",) * 3,
    "the checked executable": ("TOOL_PROVIDER_CHANGED",) * 3,
    "an account that is not held": ("ACCOUNT_HELD",) * 3,
    "an account that is not stopped": ("ACCOUNT_USAGE_STOP",) * 3,
    "a run that this process owns": ("LEASE_LOST",) * 3,
    "a sandbox": ("TOOL_NEEDS_SANDBOX", None, "TOOL_NEEDS_SANDBOX"),
    "the chosen VM's program": ("VM_MISSING", None, None),
    "a prepared VM": ("VM_UNPREPARED", None, None),
    "a session, not an exercise": (None, "TOOL_NOT_FOR_EXERCISES", "TOOL_NOT_FOR_EXERCISES"),
    "a task": NO_TASK,
    "a stored task": NO_TASK,
    "a task of this workspace": NO_TASK,
    "a task of this provider": NO_TASK,
    "codex": (None, "HOST_TOOL_CODEX_ONLY", None),
    "the variable": (None, "HOST_TOOL_NOT_ENABLED", None),
    "this task in the variable": (None, "HOST_TOOL_NOT_ENABLED", None),
    "a task that requires native commands": (None, None, "NATIVE_NOT_REQUIRED"),
    "a grant": (None, None, "NATIVE_NOT_GRANTED"),
    "a grant for this provider": (None, None, "NATIVE_NOT_GRANTED"),
    "a grant for this workspace": (None, None, "NATIVE_NOT_GRANTED"),
    "a sandbox with namespaces": (None, None, "NATIVE_NEEDS_NAMESPACES"),
}


@pytest.fixture
def toolchain(tmp_path):
    folder = tmp_path / "toolchain"
    write(folder, {"made-up-cc": '#!/bin/sh\necho "$PATH" > "$1"\n'})
    (folder / "made-up-cc").chmod(0o755)
    return folder


@pytest.fixture
def lacking(checkout, home, toolchain, monkeypatch):
    """Opens a session that meets every condition of every tool, but one."""

    require_namespaces()

    def xcb_in(elsewhere, *arguments):
        with monkeypatch.context() as patch:
            patch.chdir(home if elsewhere else checkout)
            return xcb(*arguments).out.strip()

    @contextmanager
    def open_session(what):
        provider = "claude" if what == "codex" else "codex"
        native = [] if what == "a task that requires native commands" else ["--requires-native"]
        of_task = "claude" if what == "a task of this provider" else provider
        task = xcb_in(what == "a task of this workspace", "tasks", "new", "--provider", of_task, *native)
        task = {"a task": None, "a stored task": "task-made-up"}.get(what, task)
        if what != "the variable":
            named = new_task() if what == "this task in the variable" else task or ""
            monkeypatch.setenv(HOST_TASK_VARIABLE, named)
        if what != "a grant":
            of_grant = "claude" if what == "a grant for this provider" else provider
            grant = ("native", "grant", "--provider", of_grant, "--root", toolchain)
            xcb_in(what == "a grant for this workspace", *grant)
        policy = {
            "caller": "author" if what == "a session, not an exercise" else "session",
            "build_tested": what != "a tested build",
            "executable_unchanged": lambda: what != "the checked executable",
            "sandbox": "none" if what == "a sandbox" else "auto",
            "vm": "lima" if "VM" in what else None,
        }
        if what == "the chosen VM's program":
            monkeypatch.setattr(Lima, "program", "made-up-limactl")
        if what == "a sandbox with namespaces":
            monkeypatch.setattr(launcher, "_strongest_backend", lambda: launcher.Sandbox("landlock"))
        if what == "a prepared VM":
            install_limactl(home.parent / "bin")
        with session(provider, task, **policy) as opened:
            if what == "an account that is not held":
                opened.lease.settle_effect(opened.lease.begin_effect(HOST_EXEC, "earlier"), "uncertain")
            if what == "an account that is not stopped":
                opened.lease.observe("usage_limit")
            if what == "a run that this process owns":
                with writing(None) as database:
                    database.execute("UPDATE runs SET owner_pid = ?", (os.getppid(),))
            yield opened

    return open_session


@pytest.mark.parametrize("what", REFUSALS)
def test_a_tool_that_lacks_a_condition_is_not_offered_and_starts_no_process(lacking, what, monkeypatch):
    expected = dict(zip(TOOLS, REFUSALS[what], strict=True))
    with lacking(what) as opened:
        assert [spec.name for spec in opened.tools.specs] == [tool for tool in TOOLS if not expected[tool]]
        monkeypatch.setattr("subprocess.Popen", lambda argv, **_: pytest.fail(f"Started {argv}"))
        for tool in filter(expected.get, TOOLS):
            try:
                text = opened.call(tool, "/usr/bin/touch", "ran").text
            except XcbError as error:
                text = str(error)
            assert text.startswith(f"{expected[tool]}: ")
        assert opened.records()[1] == []


def test_with_every_condition_each_tool_runs_and_is_recorded(lacking, checkout, home):
    require("gh")
    log_in_to_gh(home)
    with lacking("nothing") as opened:
        assert all(opened.call(tool, "/usr/bin/touch", tool).success for tool in TOOLS)
        assert opened.records() == (["succeeded"] * 3, ["joined"] * 3)
    assert sorted(path.name for path in checkout.iterdir()) == sorted(TOOLS)


def test_a_native_workers_path_is_its_roots_and_the_offline_tool_has_none_of_them(
    lacking, checkout, toolchain
):
    with lacking("nothing") as opened:
        assert opened.call(NATIVE_EXEC, "made-up-cc", "path.txt").success
        assert opened.call(NATIVE_EXEC, "ls").text.startswith("COMMAND_NOT_STARTED")
        assert not opened.call(EXEC, str(toolchain / "made-up-cc"), "other.txt").success
    assert {path.name: path.read_text() for path in checkout.iterdir()} == {"path.txt": f"{toolchain}\n"}


def test_a_native_worker_is_confined(lacking, home):
    with lacking("nothing") as opened:
        result = opened.shell(NATIVE_EXEC, f"/bin/cat {home}/.gitconfig; echo x > {home}/planted")
    assert (result["stdout"], (home / "planted").exists()) == ("", False)


def test_revoking_reaches_a_session_that_was_already_offered_the_tool(lacking):
    with lacking("nothing") as opened:
        assert NATIVE_EXEC in [spec.name for spec in opened.tools.specs]
        assert xcb("native", "revoke", "--provider", "codex", "--json").json["revoked"] is True
        assert opened.call(NATIVE_EXEC, "made-up-cc", "x").text.startswith("NATIVE_NOT_GRANTED")
        assert opened.records() == (["refused"], [])


def test_a_project_file_grants_nothing(checkout):
    task = new_task("--requires-native")
    write(checkout, {".env": f"{HOST_TASK_VARIABLE}={task}\n"})
    with session(task=task) as opened:
        assert [spec.name for spec in opened.tools.specs] == [EXEC]


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"argv": []},
        {"argv": "ls"},
        {"argv": ["a\0b"]},
        {"argv": ["\ud800"]},
        {"argv": ["true"], "timeout_seconds": 10**9},
        {"argv": ["true"], "host": True},
    ],
    ids=ascii,
)
def test_malformed_arguments_start_nothing(checkout, arguments):
    with session() as opened:
        assert opened.tools.call(EXEC, arguments, "call").text.startswith("COMMAND_MALFORMED")
        assert opened.records() == (["refused"], [])


def test_calls_past_the_cap_are_refused_and_then_end_the_turn(checkout):
    with session(max_calls=1) as opened:
        assert opened.shell(EXEC, "exit 3")["exit_code"] == 3
        assert all(opened.call(EXEC, "true").text.startswith("TOOL_CALLS_SPENT") for _ in range(3))
        with raises("TOOL_CALLS_SPENT"):
            opened.call(EXEC, "true")
        assert opened.records() == (["failed", "refused", "refused", "refused"], ["joined"])


def test_an_interrupted_sandboxed_command_is_joined_and_settled(checkout, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with session() as opened:
        assert opened.tools.specs
        monkeypatch.setattr(Child, "usage", interrupt)
        with pytest.raises(KeyboardInterrupt):
            opened.call(EXEC, "sleep", "600")
        assert opened.records() == (["failed"], ["joined"])


def test_a_grant_names_a_toolchain_and_nothing_wider(checkout, home, toolchain):
    write(checkout, {"bin/x": ""})
    shutil.copytree(toolchain, home / "a:b")
    for folder in ("/", home, checkout, "bin", state_folder(None), home / "absent", home / "a:b"):
        for options in (["--root", folder], ["--root", toolchain, "--read", folder]):
            assert (
                xcb("native", "grant", "--json", "--provider", "codex", *options).code
                == "GRANT_FOLDER_REFUSED"
            )


def test_tasks_are_listed_with_their_policy(checkout):
    task = new_task("Build it", "--provider", "claude", "--requires-native")
    stored = {"id": task, "provider": "claude", "workspace": str(checkout), "title": "Build it"}
    assert xcb("tasks", "list", "--json").json == {"tasks": [stored | {"requires_native": True}]}
