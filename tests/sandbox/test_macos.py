"""What can be checked of the macOS back end on any system. The self-check tries the rest on a Mac."""

import os
import sys
from contextlib import suppress
from subprocess import PIPE

import psutil
import pytest

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.sandbox import grants, launcher, macos, monitor_portable, probe, seatbelt, selfcheck
from pytest_xcb.sandbox.policy import Jail


def test_the_profile_denies_by_name_what_the_default_leaves_open(tmp_path):
    rules = seatbelt.jail_profile(grants.jail_view(Jail((tmp_path,))))[0].splitlines()
    # The last rule that matches wins.
    assert [rule for rule in rules if "process-info" in rule or "fcntl" in rule] == [
        "(deny process-info*)",
        "(allow process-info* (target self))",
        "(allow process-info* (target same-sandbox))",
        "(deny system-fcntl (fcntl-command 80 110))",
    ]


def test_on_a_mac_the_probe_counts_an_fcntl_that_the_sandbox_did_not_refuse(tmp_path, monkeypatch):
    for folder in ("own", "readable"):
        (tmp_path / folder).mkdir()
    (tmp_path / "readable/file").write_text("canary")
    monkeypatch.chdir(tmp_path / "own")
    monkeypatch.setattr(sys, "platform", "darwin")
    attempt = probe.attempts(0, 0, 0, "")["move a readable file's extents"]
    assert attempt() is None  # It fails here too, but not with the sandbox's error.


def test_a_probe_that_cannot_start_is_explained_without_a_path(monkeypatch):
    fail = "echo 'sandbox-exec: /Users/me/python: sandbox_apply: Operation not permitted' >&2; exit 71"
    monkeypatch.setattr(selfcheck, "python_command", lambda module: ["/bin/sh", "-c", fail])
    with pytest.raises(XcbError) as refusal:
        launcher.self_check(launcher.select_sandbox("none"))
    assert refusal.value.diagnostic.detail.splitlines() == [
        "A jailed Python ended with status 71.",
        "sandbox-exec: .../python: sandbox_apply: Operation not permitted",
    ]


@pytest.mark.parametrize(
    ("selected", "granted"),
    [("Xcode_16.4.app/Contents/Developer", "Xcode_16.4.app/Contents"), ("Tools", "Tools"), ("gone", None)],
)
def test_the_selected_git_is_granted_and_comes_before_the_shim(selected, granted, tmp_path, monkeypatch):
    root = tmp_path.resolve()
    if granted:
        (root / selected / "usr/bin").mkdir(parents=True)
        (root / selected / "usr/bin/git").touch()
    (select := root / "xcode-select").write_text(f"#!/bin/sh\necho {root / selected}\n")
    select.chmod(0o755)
    monkeypatch.setattr(macos, "XCODE_SELECT", str(select))
    monkeypatch.setattr(macos, "developer_folder", macos.developer_folder.__wrapped__)
    monkeypatch.setattr(sys, "platform", "darwin")
    real = [f"{root / selected}/usr/bin"] if granted else []
    assert macos.system_path() == ["/usr/local/bin", "/opt/homebrew/bin", *real, "/usr/bin", "/bin"]
    assert macos.developer_paths() == ([str(root / granted)] if granted else [])


def test_a_sample_visits_only_the_programs_relatives_and_clearing_ends_them(monkeypatch):
    every_pid = psutil.pids

    def list_pids(kind, of):
        """What libproc answers."""
        found = set()
        for pid in every_pid():
            with suppress(OSError, psutil.Error):
                key = os.getpgid(pid) if kind == monitor_portable._IN_GROUP else psutil.Process(pid).ppid()
                found |= {pid} if key == of else set()
        return found

    if sys.platform != "darwin":
        monkeypatch.setattr(monitor_portable, "_list_pids", list_pids)
    argv = ["/bin/sh", "-c", "sleep 60 & sleep 60 & echo; read _"]
    with launcher.launch(argv, env={"PATH": os.defpath}, cwd="/", stdin=PIPE, stdout=PIPE) as child:
        child.stdout.readline()
        monitor = monitor_portable.PortableMonitor(child.pid)
        with monkeypatch.context() as patch:
            patch.setattr(psutil, "pids", lambda: pytest.fail("A sample visited every process."))
            assert (monitor.usage(False).processes, monitor.usage(True).processes) == (3, 2)
        assert monitor.clear_below()
        assert (monitor.usage(False).processes, child.poll()) == (1, None)
