"""Tries a new base from inside, through the same protocol as any command."""

import json
import socket

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import vm as codes
from pytest_xcb.workspace.command import Command, Unrecorded
from pytest_xcb.workspace.stage import scratch_folder, write_files
from pytest_xcb.workspace.vm import protocol
from pytest_xcb.workspace.vm.replay import VirtualMachine

_SECONDS = 300
_PROBE = """
import importlib.util, json, os, platform, shutil, socket, subprocess, sys

canary, port, git = sys.argv[1:]
def succeeds(*argv):
    return bool(shutil.which(argv[0])) and not subprocess.run(argv, capture_output=True).returncode
kinds = {line.split()[2] for line in open("/proc/mounts")}
faults = {
    "The command runs as root.": 0 in (os.geteuid(), os.getegid()),
    "The command can use sudo.": succeeds("sudo", "-n", "true"),
    "The command has a network.": len(open("/proc/net/dev").readlines()) != 3,
    "The command reaches the host's loopback.": not socket.socket().connect_ex(("127.0.0.1", int(port))),
    "The command reaches the guest's services.": bool(os.listdir("/run")),
    "The guest has a host's folder.": os.path.exists(canary) or kinds & {"9p", "virtiofs", "fuse.sshfs"},
    "The Git view is writable.": os.access(git, os.W_OK),
    "The guest has no Git.": not succeeds("git", "--version"),
    "The guest has no pytest.": not importlib.util.find_spec("pytest"),
}
os.rename("sent", "returned")
print(json.dumps([platform.python_version(), [fault for fault, found in faults.items() if found]]))
"""


def check(machine: VirtualMachine) -> str:
    """The guest's version of Python. Raises unless the guest is isolated and gives a change back."""
    with scratch_folder() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        write_files(folder, {f"{protocol.WORK}/sent": b"canary", f"{protocol.GIT}/HEAD": b""})
        arguments = [str(folder), str(listener.getsockname()[1]), f"{protocol.ROOT}/{protocol.GIT}"]
        command = Command(["python", "-c", _PROBE, *arguments], _SECONDS)
        result = machine.replay(command, folder, {"PATH": protocol.PATH}, Unrecorded())
        if result.diagnostic:
            raise XcbError(result.diagnostic)
        if result.exit_code:
            raise codes.VM_CHECK_FAILED.error(detail=machine.driver.keep_log(result.stderr))
        version, faults = json.loads(result.stdout)
        returned = folder / protocol.WORK / "returned"
        if not (returned.is_file() and returned.read_bytes() == b"canary"):
            faults.append("A changed file does not come back.")
    if faults:
        raise codes.VM_CHECK_FAILED.error(detail="\n".join(faults))
    return str(version)
