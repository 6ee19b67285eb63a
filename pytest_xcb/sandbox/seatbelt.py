"""Seatbelt profiles for macOS. Their text is tested; they have not been run on a Mac."""

import os
from collections.abc import Iterable
from pathlib import Path

from pytest_xcb.sandbox.grants import View
from pytest_xcb.sandbox.keeper.plan import COVERED, DEVICE, LIST, PINNED, READ, WRITE, LaunchPlan

SANDBOX_EXEC = b"/usr/bin/sandbox-exec"

# `(deny default)` covers neither `process-info*`, which shows other processes' arguments and environment,
# nor the `fcntl` commands F_MAKECOMPRESSED and F_TRANSFEREXTENTS, which change a file that is open to read.
_JAIL = """\
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal (target same-sandbox))
(deny process-info*)
(allow process-info* (target self))
(allow process-info* (target same-sandbox))
(deny system-fcntl (fcntl-command 80 110))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax") (sysctl-name "kern.hostname") (sysctl-name "kern.maxfilesperproc")
  (sysctl-name "kern.ngroups") (sysctl-name "kern.secure_kernel") (sysctl-name "kern.sysv.semmns")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.version") (sysctl-name "sysctl.proc_translated"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read-data file-write-data (subpath "/dev/fd"))
(allow ipc-posix-sem (ipc-posix-name-prefix "/mp-"))
(allow ipc-posix-shm (ipc-posix-name-prefix "/psm_"))
(allow system-socket (socket-domain AF_UNIX))
"""
_ALLOWED = {
    LIST: ("file-read-data", "literal"),
    READ: ("file-read* file-map-executable", "subpath"),
    WRITE: (
        "file-read* file-write* file-map-executable network-bind network-inbound network-outbound",
        "subpath",
    ),
    DEVICE: ("file-read* file-write-data file-ioctl", "literal"),
}
_DENIED = {
    COVERED: ("file-read* file-write* file-map-executable", "subpath"),
    READ: ("file-write*", "subpath"),
    PINNED: ("file-write-unlink", "literal"),
}
_NETWORK = """\
(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"""

Profile = tuple[str, list[str]]
"""The text, and the paths that it refers to as parameters, so that no path is ever parsed as profile."""


def jail_profile(view: View, network: bool = False) -> Profile:
    rules = [
        f'(allow {_ALLOWED[right][0]} ({_ALLOWED[right][1]} (param "P{index}")))\n'
        for index, (_, right) in enumerate(view.grants)
    ]
    # These rules go by path, so a covered one must not be moved away with its folder.
    holders = {str(folder): PINNED for path, _ in view.inside for folder in Path(path).parents}
    inside = list((holders | dict(view.inside)).items())
    rules += [  # A later rule wins.
        f'(deny {_DENIED[right][0]} ({_DENIED[right][1]} (param "P{index}")))\n'
        for index, (_, right) in enumerate(inside, len(rules))
    ]
    paths = [path for path, _ in (*view.grants, *inside)]
    return _JAIL + (_NETWORK if network else "") + "".join(rules), paths


def hiding_profile(hidden: Iterable[str]) -> Profile:
    paths = list(hidden)
    rules = [f'(deny file-read* file-write* (subpath (param "P{index}")))\n' for index in range(len(paths))]
    return "(version 1)\n(allow default)\n" + "".join(rules), paths


def wrap(plan: LaunchPlan, profile: Profile) -> None:
    text, paths = profile
    os.stat(os.path.join(plan.cwd, plan.argv[0]))  # A missing program is the same error as elsewhere.
    parameters = [b"-DP%d=%s" % (index, os.fsencode(path)) for index, path in enumerate(paths)]
    command = [plan.argv[0], *plan.argv[2:]]
    plan.argv = [SANDBOX_EXEC, SANDBOX_EXEC, b"-p", text.encode(), *parameters, b"--", *command]
