import re
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_xcb.diagnostics.core import XcbError
from pytest_xcb.sandbox import backends, filters, grants, launcher, probe, seatbelt
from pytest_xcb.sandbox.keeper import syscalls
from pytest_xcb.sandbox.keeper.plan import LaunchPlan
from pytest_xcb.sandbox.policy import Jail
from tests.support.hosts import CHECKOUT, HOSTS, Host

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="about the Linux back ends")


def refusal(call, *arguments):
    with pytest.raises(XcbError) as caught:
        call(*arguments)
    return caught.value.diagnostic


@linux_only
def test_without_walls_every_probe_succeeds_and_the_self_check_fails():
    diagnostic = refusal(launcher.self_check, launcher.select_sandbox("none"))
    assert diagnostic.code == "SANDBOX_CHECK_FAILED"
    forbidden = [
        name for name in probe.attempts(0, 0, 0, "") if not re.match("use|see|read a readable", name)
    ]
    assert diagnostic.detail.splitlines() == [f"A jailed process could {name}." for name in sorted(forbidden)]


@linux_only
@pytest.mark.parametrize("sandbox", ["linux_6_8_container"], indirect=True)
def test_landlock_alone_is_not_admitted(sandbox, monkeypatch):
    monkeypatch.setattr(filters, "jail_filter", lambda *_: (filters.assemble({}), {}))
    detail = refusal(launcher.self_check, sandbox).detail
    assert all(hole in detail for hole in ("send by UDP", "signal the harness", "change a file's mode"))


def test_a_machine_with_no_back_end_is_refused(monkeypatch):
    monkeypatch.setattr(backends, "candidates", list)
    diagnostic = refusal(launcher._strongest_backend.__wrapped__)
    assert diagnostic.code == "SANDBOX_UNAVAILABLE"
    assert "--xcb-sandbox none" in diagnostic.next_action


def test_windows_is_pointed_to_wsl(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert "WSL" in refusal(launcher.select_sandbox, "none").next_action


def test_none_is_unconfined_and_says_so(tmp_path):
    sandbox = launcher.select_sandbox("none")
    argv = ["touch", tmp_path / "outside"]
    with launcher.launch(argv, env={}, cwd=tmp_path, policy=Jail(()), sandbox=sandbox) as child:
        assert (child.wait(), child.enforced, sandbox.backend) == (0, False, "none")
    assert "unconfined" in sandbox.gaps[0]


@pytest.mark.parametrize("host", [host for host in HOSTS if host != Host(ordinary=False)], ids=str)
def test_the_jail_holds_on_other_hosts(host, tmp_path):
    names = ("jail_walls", "jail_processes", "jail_network", "hidden_paths")
    files = [Path(__file__).with_name(f"test_{name}.py") for name in names]
    options = ["-q", "-p", "no:cacheprovider", "--assert=plain", "--disable-plugin-autoload"]
    argv = [sys.executable, "-m", "pytest", *files, *options, "-k", "auto", f"--basetemp={tmp_path}/t"]
    done = subprocess.run(host.command(argv, [tmp_path]), cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("namespaces", ["forbidden", "useless"])
@pytest.mark.parametrize("sandbox", ["container"], indirect=True)
def test_without_namespaces_landlock_is_admitted_with_its_gaps(sandbox, namespaces):
    code = "from pytest_xcb.sandbox.launcher import select_sandbox; print(select_sandbox('auto'))"
    said = subprocess.check_output(Host(True, namespaces).command([sys.executable, "-c", code]), text=True)
    assert said == f"{sandbox}\n"
    assert "sizes and times of outside files" in said


@pytest.mark.parametrize("ordinary", [False, True])
@pytest.mark.parametrize("sandbox", ["linux_5_15"], indirect=True)
def test_namespaces_hold_without_the_calls_that_gvisor_lacks(sandbox, ordinary):
    code = "from pytest_xcb.sandbox import launcher as l; print(l.self_check(l.Sandbox('namespaces')))"
    said = subprocess.check_output(Host(ordinary, "gvisor").command([sys.executable, "-c", code]), text=True)
    assert "No service can be opened" in said


@pytest.mark.parametrize(
    ("machine", "header"),
    [("x86_64", "x86_64-linux-gnu/asm/unistd_64.h"), ("aarch64", "asm-generic/unistd.h")],
)
def test_system_call_numbers_are_the_kernels(machine, header):
    path = Path("/usr/include", header)
    if not path.exists():
        pytest.skip("no kernel headers")
    theirs = {
        name: int(n) for name, n in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", path.read_text())
    }
    theirs.setdefault("newfstatat", theirs.get("fstatat"))  # The generic table defines it by that name.
    ours = syscalls.numbers(machine)
    assert {name: n for name, n in ours.items() if n and n <= 448} == {
        name: n for name, n in theirs.items() if name in ours and n <= 448
    }
    assert filters.jail_filter(False, 3, "serve", machine)[1][ours["connect"]] == "connect"


def test_a_misspelt_system_call_is_never_left_open():
    with pytest.raises(KeyError):
        filters.assemble({"ptarce": filters.refuse()}, "x86_64")


def test_a_seatbelt_profile_denies_by_default_and_never_parses_a_path(tmp_path):
    own = tmp_path.resolve() / '")) (allow default'
    own.mkdir()
    plan = LaunchPlan()
    plan.argv = [b"/bin/sh", b"sh", b"-c", b"true"]
    seatbelt.wrap(plan, seatbelt.jail_profile(grants.jail_view(Jail((own,)))))
    text = plan.argv[3].decode()
    name = next(word for word in plan.argv if word.endswith(bytes(own))).decode()[2:].partition("=")[0]
    assert "(deny default)" in text
    assert "allow default" not in text
    assert text.count("(") == text.count(")")
    assert [line for line in text.splitlines() if "network" in line or "file-write*" in line] == [
        line for line in text.splitlines() if f'"{name}"' in line
    ]
    assert plan.argv[-4:] == [b"--", b"/bin/sh", b"-c", b"true"]
