"""A command in a guest. `make test-vm` boots a real QEMU for each command here, so there are few.

Elsewhere the guest's program runs on this machine's kernel, behind the stand-in for `limactl`.
"""

import json
import os
import random
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from pytest_xcb.accounts import state_folder
from pytest_xcb.workspace.command import Command, Unrecorded
from pytest_xcb.workspace.confined import Workspace, run_confined
from pytest_xcb.workspace.rules import EXEC
from pytest_xcb.workspace.vm.bases import select_vm
from tests.support.accounts import xcb
from tests.support.contracts import FEES, commit, lock_without_running, write
from tests.support.standin import Answer, StandIn, Text, roles
from tests.support.vm import install_limactl, prepare_lima
from tests.support.workspace import AUTHOR, call

PREPARED = os.environ.get("XCB_TEST_VM")
DRIVER = "qemu" if PREPARED else "lima"


@pytest.fixture(autouse=True)
def base(checkout, home):
    if PREPARED:
        (state_folder(None) / "vm").symlink_to(Path(PREPARED, "vm"))
        return
    if sys.platform != "linux" or subprocess.run(["unshare", "-mnpf", "--setuid=65534", "true"]).returncode:
        pytest.skip("Outside a VM, the guest's program needs a root who can make namespaces.")
    install_limactl(home.parent / "bin")
    prepare_lima()


def shell(script, *options):
    return xcb("exec", "--vm", DRIVER, "--json", *options, "--", "sh", "-c", script)


def interrupted_by(action, script):
    """Calls `action` with the VM's process when the command first prints, and then lets the command go on."""
    reader, writer = os.pipe()
    children = []

    class Watching(Unrecorded):
        def launch(self, argv, **options):
            children.append(super().launch(argv, **options))
            return children[0]

    def echo(_):
        action(psutil.Process(children[0].pid))
        os.write(writer, b"\n")

    command = Command(["sh", "-c", f"{script}; echo; read line"], 300, reader, (echo, echo))
    try:
        workspace = Workspace(Path.cwd(), state_folder(None))
        return run_confined(workspace, command, select_vm(workspace.state, DRIVER), Watching())
    finally:
        os.close(reader)
        os.close(writer)


def test_edits_are_published_with_piped_input_and_a_read_only_git(checkout):
    commit(checkout, "First", {"edit é.txt": "old\n", "remove.txt": "", "same.txt": "same", "a/b.txt": ""})
    (checkout / "same.txt").write_text("unstaged")
    data = random.Random(0).randbytes(300_000)
    script = """set -e
        cat > data.bin; echo new > 'edit é.txt'; rm remove.txt; chmod +x a/b.txt; mkdir -m 700 empty
        git status --short -uno; git log --format=%an; git remote; echo said > /dev/stderr
        if git add . 2>/dev/null; then exit 1; fi
        sleep 600 &"""
    argv = [sys.executable, "-m", "pytest_xcb", "exec", "--vm", DRIVER, "--json", "--", "sh", "-c", script]
    result = json.loads(subprocess.run(argv, input=data, capture_output=True, check=True).stdout)
    assert result["published"] == ["a/b.txt", "data.bin", "edit é.txt", "remove.txt", "empty/"]
    assert " D remove.txt\n M same.txt\n" in result["stdout"] and AUTHOR not in result["stdout"]
    assert result["stderr"] == "said\n"
    assert [(checkout / name).read_bytes() for name in ("data.bin", "edit é.txt")] == [data, b"new\n"]
    assert os.stat("empty").st_mode & 0o777 == 0o700
    assert os.access("a/b.txt", os.X_OK) and not (checkout / "remove.txt").exists()


def test_a_conflict_keeps_the_users_edit(checkout):
    write(checkout, {"shared.txt": "old"})
    result = interrupted_by(
        lambda _: write(checkout, {"shared.txt": "mine"}), "echo its > shared.txt; : > new"
    )
    assert result.diagnostic.code == "WORKSPACE_CONFLICT"
    assert {path.name: path.read_text() for path in checkout.iterdir()} == {"shared.txt": "mine"}
    assert (state_folder(None) / result.kept / "files/shared.txt").read_text() == "its\n"


def test_the_hosts_files_variables_and_listener_are_out_of_reach_and_a_failure_publishes_nothing(
    checkout, home, monkeypatch
):
    write(home, {"canary": "CANARY"})
    write(checkout, {".env": "CANARY"})
    monkeypatch.setenv("MADE_UP", "CANARY")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        result = shell(f"""
            cat {home}/canary '{checkout}/.env' .env; env; touch made {home}/planted
            bash -c ': > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}'
            echo user $(id -u) $(grep NoNewPrivs /proc/self/status) has $(grep -o '.*:' /proc/net/dev)
            exit 7""")
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (result.status, "CANARY" in result.out) == (7, False)
    assert "user 65534 NoNewPrivs: 1 has lo:\n" in result.json["stdout"]
    assert "Connection refused" in result.json["stderr"]
    assert (os.listdir(), (home / "planted").exists()) == ([".env"], False)


def test_a_link_in_the_result_cannot_lead_out(checkout, home):
    write(checkout, {"folder/.gitconfig": ""})
    before = (home / ".gitconfig").read_text()
    result = shell(f"rm -r folder; ln -s {home} folder; ln -s {home}/.gitconfig stolen; touch made")
    assert (result.code, result.json["diagnostic"]["subjects"]) == (
        "WORKSPACE_PATH_UNSAFE",
        ["folder", "stolen"],
    )
    assert (os.listdir(), (home / ".gitconfig").read_text()) == (["folder"], before)


def test_a_killed_vm_publishes_nothing_and_leaves_no_process():
    processes = []

    def kill(machine):
        processes.extend([machine, *machine.children(recursive=True)])
        for process in processes:  # A machine dies at once, so no part of the stand-in may see another end.
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        machine.kill()

    result = interrupted_by(kill, "touch made; echo; sleep 600")
    assert (result.diagnostic.code, result.exit_code, os.listdir()) == ("VM_DIED", None, [])
    assert processes and not any(process.is_running() for process in processes)


def test_a_command_that_overruns_or_cannot_start_publishes_nothing():
    assert shell("touch made; sleep 600", "--timeout-ms", "300").code == "COMMAND_TIMED_OUT"
    assert xcb("exec", "--vm", DRIVER, "--json", "--", "no-such-program").code == "COMMAND_NOT_STARTED"
    assert os.listdir() == []


def test_each_command_of_a_session_gets_a_fresh_guest_and_its_records():
    script = "ls /tmp /home >> seen; touch /tmp/left /home/left; pwd >> seen"
    with StandIn([*[call("claude", EXEC, "sh", "-c", script)] * 2, Text("Done.")]) as server:
        options = ("--provider", "claude", "--endpoint", server.url, "--vm", DRIVER)
        result = xcb("run", "--json", *options, "-p", "Go.")
    assert result.status == 0, result.err
    assert Path("seen").read_text().split() == ["/home:", "/tmp:", "/mnt/work"] * 2
    shown = xcb("native", "inspect", "--json", "--session", result.json["session"]).json
    assert [effect["state"] for effect in shown["effects"]] == ["succeeded"] * 2


@pytest.mark.slow
def test_an_author_runs_its_commands_in_the_guest(checkout):
    test = "from fees import fee\n\n\ndef test_edge():\n    assert (fee(100), fee(110)) == (0, 11)\n"
    script = "cat > test_edge.py; pwd" + (
        "; python -c 'import six' && python -m pytest -q" if PREPARED else ""
    )

    def author(request):
        if not request.tool_results:
            return call("codex", EXEC, "sh", "-c", script, stdin=test)
        return Answer({"files": [{"path": "test_edge.py", "content": test}]})

    commit(lock_without_running(write(checkout, FEES)), "First", {".gitignore": "__pycache__\n"})
    with StandIn(roles({}, author=author)) as server:
        options = ["--xcb-execute", "--xcb-author-tools", "--xcb-vm", DRIVER, "--xcb-endpoint", server.url]
        subprocess.run([sys.executable, "-m", "pytest", *options], check=True)
    (told,) = (json.loads(text) for request in server.requests for text in request.tool_results)
    assert (told["exit_code"], told["stdout"].split()[0]) == (0, "/mnt/work")
    assert not PREPARED or "1 passed" in told["stdout"]
