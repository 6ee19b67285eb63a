"""A VM that is missing, unprepared, open, hung, dead or hostile. The guest here is a script."""

import os
import subprocess
import sys

import pytest

from pytest_xcb.accounts import state_folder
from pytest_xcb.workspace.vm import answer
from pytest_xcb.workspace.vm import protocol as wire
from pytest_xcb.workspace.vm.protocol import frame
from tests.support.accounts import xcb
from tests.support.contracts import FEES, commit, lock_without_running, write
from tests.support.standin import StandIn
from tests.support.vm import install_limactl, lima_calls, lima_home, lima_instances, prepare_lima

SUCCESS = frame(wire.STARTED) + frame(wire.EXITED, b"0")


@pytest.fixture
def limactl(checkout, home):
    install_limactl(home.parent / "bin")


@pytest.fixture
def base(limactl):
    assert prepare_lima().status == 0
    (name,) = lima_instances()
    return name


def file(path, content=b"x"):
    return wire.entry(wire.FILE, path, 0o644) + frame(wire.DATA, content)


def guest_says(data, then="time.sleep(600)"):
    write(lima_home(), {"_config/guest.py": f"import os, time\nos.write(1, {data!r})\n{then}"})


def run(*options):
    return xcb("exec", "--vm", "lima", "--json", *options, "--", "touch", "ran")


def test_a_missing_or_unprepared_vm_starts_nothing_in_its_place(checkout, home, monkeypatch):
    monkeypatch.setattr("subprocess.Popen", lambda argv, **_: pytest.fail(f"Started {argv}"))
    session = ("run", "--json", "--vm", "lima", "--provider", "codex", "-p", "Go.")
    install_limactl(checkout)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{checkout}:.")
        assert (run().code, xcb(*session).code, prepare_lima().code) == ("VM_MISSING",) * 3
    install_limactl(home.parent / "bin")
    assert (run().code, xcb(*session).code) == ("VM_UNPREPARED",) * 2
    drivers = xcb("vm", "status", "--json").json["drivers"]
    assert [(each["driver"], each["ready"]) for each in drivers] == [("lima", False), ("qemu", False)]
    assert os.listdir() == ["limactl"]


@pytest.mark.slow
def test_an_exercise_takes_the_choice_only_as_typed_and_spends_nothing_on_an_unprepared_vm(limactl, checkout):
    commit(lock_without_running(write(checkout, FEES)), "First", {".gitignore": "__pycache__\nreports\n"})
    with StandIn([]) as server:
        argv = [
            sys.executable,
            "-m",
            "pytest",
            "--xcb-execute",
            "--xcb-author-tools",
            "--xcb-endpoint",
            server.url,
        ]
        typed = subprocess.run([*argv, "--xcb-vm=lima"], capture_output=True, text=True)
        configured = subprocess.run([*argv, "-o", "addopts=--xcb-vm=lima"], capture_output=True, text=True)
    assert "VM_UNPREPARED" in typed.stdout and "OPTIONS_INVALID" in configured.stderr
    assert server.requests == []


@pytest.mark.parametrize(
    "option", ["--apt=-oX=y", "--apt=a b", "--apt=a;b", "--pip=-e.", "--pip=a\nb", "--pip="]
)
def test_a_package_is_only_a_name(limactl, option):
    assert prepare_lima(option).code == "VM_PACKAGE_INVALID"


def test_preparing_again_replaces_the_base_and_names_the_packages(base):
    status = prepare_lima("--apt", "g++", "--pip", "attrs >= 23").json["drivers"][0]
    assert (status["ready"], status["apt"], status["pip"]) == (True, ["g++"], ["attrs >= 23"])
    assert len(lima_instances()) == 1 and base not in lima_instances()
    *_, packages, requirement = [words for words in lima_calls() if words[0] == "shell"][-1]
    assert ({"git", "python3", "g++"} <= set(packages.split()), requirement) == (True, "attrs >= 23")


def test_a_base_that_fails_its_check_is_removed_and_the_old_one_stays(base):
    report = frame(wire.STDOUT, b'["3.13.0", ["The command has a network."]]')
    guest_says(frame(wire.STARTED) + report + frame(wire.EXITED, b"0") + frame(wire.DONE))
    result = xcb("vm", "prepare", "lima", "--json")
    assert (result.code, lima_instances()) == ("VM_CHECK_FAILED", [base])
    assert "has a network" in result.err and "does not come back" in result.err


@pytest.mark.parametrize("record", ["", "{}", '{"name": "base-gone"}'])
def test_a_damaged_base_is_unprepared(base, record):
    write(state_folder(None), {"vm/lima.json": record})
    assert run().code == "VM_UNPREPARED"


def test_each_guest_is_a_clone_that_is_checked_before_it_starts_and_then_deleted(base):
    write(lima_home(), {"_calls": "", f"run-{2**22 + 1}-left/lima.yaml": ""})
    guest_says(SUCCESS + file(b"made") + frame(wire.DONE))
    assert (run().json["published"], lima_instances()) == (["made"], [base])
    assert [words[0] for words in lima_calls()] == ["delete", "clone", "list", "start", "shell", "delete"]


@pytest.mark.parametrize(
    "setting", ["plain: false", 'mounts: [{"location": "~"}]', 'ssh: {"forwardAgent": true}']
)
def test_a_guest_that_lima_would_open_to_the_host_is_never_started(base, setting):
    write(lima_home(), {"_calls": "", "_config/override.yaml": setting})
    assert (run().code, lima_instances()) == ("VM_CHECK_FAILED", [base])
    assert "start" not in [words[0] for words in lima_calls()]


def test_a_guest_that_cannot_be_deleted_publishes_nothing(base):
    guest_says(SUCCESS + file(b"made") + frame(wire.DONE))
    write(lima_home(), {"_config/protected": ""})
    assert (run().code, os.listdir()) == ("VM_NOT_REMOVED", [])


@pytest.mark.parametrize("said", [b"", frame(wire.STARTED), SUCCESS + file(b"made")], ids=len)
def test_a_guest_that_dies_or_hangs_at_any_step_publishes_nothing(base, said, monkeypatch):
    guest_says(said, then="os.write(2, b'Kernel panic')")
    assert run().code == "VM_DIED"
    assert "Kernel panic" in (state_folder(None) / "vm/lima.log").read_text()
    monkeypatch.setattr(answer, "TRANSFER_SECONDS", 0.3)
    monkeypatch.setattr(answer, "GRACE_SECONDS", 0)
    guest_says(said)
    assert (run("--timeout-ms", "1").code, os.listdir(), lima_instances()) == ("VM_HUNG", [], [base])


HOSTILE = {
    "noise": b"Welcome to Debian\n",
    "no start": frame(wire.EXITED, b"0"),
    "no status": frame(wire.STARTED) + frame(wire.EXITED, b"256"),
    "parent": SUCCESS + file(b"../git/escaped"),
    "absolute": SUCCESS + file(b"/escaped"),
    "null": SUCCESS + file(b"a\0b"),
    "twice": SUCCESS + file(b"a") + file(b"a"),
    "no folder": SUCCESS + file(b"a/b"),
    "through a special file": SUCCESS + frame(wire.IRREGULAR, b"a") + file(b"a/b"),
    "stray data": SUCCESS + frame(wire.DATA, b"x"),
    "never sent": SUCCESS + frame(wire.UNCHANGED, b"../git"),
    "too large": SUCCESS + file(b"a", bytes(2000)),
}


def test_a_hostile_answer_is_refused_whole(base, checkout, monkeypatch):
    monkeypatch.setattr(answer, "_MOST_BYTES", 1000)
    write(checkout, {"mine": ""})
    for name, said in HOSTILE.items():
        guest_says(said + frame(wire.DONE))
        assert (name, run().code, os.listdir()) == (name, "VM_RESULT_REFUSED", ["mine"])


def test_a_guest_cannot_publish_what_the_sandbox_could_not(base, checkout):
    guest_says(
        SUCCESS
        + wire.entry(wire.FOLDER, b".git", 0o755)
        + file(b".git/config")
        + file(b".env")
        + frame(wire.DONE)
    )
    assert (run().json["discarded"], os.listdir()) == ([".env"], [])
