import functools
import sys
import tempfile
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_xcb.sandbox import backends, launcher
from pytest_xcb.sandbox.child import SetupFailed, interpreter_environment
from pytest_xcb.sandbox.policy import Jail

# An older kernel is stood in for by using no more of Landlock than it has.
VARIANTS = {
    "auto": None,
    "linux_5_15": (backends.NAMESPACES, 0),
    "container": (backends.LANDLOCK, 99),
    "linux_6_8_container": (backends.LANDLOCK, 4),
    "linux_6_1_container": (backends.LANDLOCK, 2),
}


@functools.cache
def admitted(variant):
    if variant == "auto":
        return launcher.select_sandbox("auto")
    backend, newest_abi = VARIANTS[variant]
    for sandbox in backends.candidates():
        if sandbox.backend == backend:
            try:
                return launcher.self_check(
                    replace(sandbox, landlock_abi=min(newest_abi, sandbox.landlock_abi))
                )
            except SetupFailed:
                break
    return None


@pytest.fixture(params=VARIANTS)
def sandbox(request):
    return admitted(request.param) or pytest.skip("this machine does not offer that back end")


class Cell:
    """A jail with a writable folder, beside a folder that it was not given."""

    def __init__(self, root, sandbox):
        self.root, self.sandbox = root, sandbox
        self.own, self.outside, self.shm = (root / name for name in ("own", "outside", "shm"))
        for folder in (self.own, self.outside, self.shm):
            folder.mkdir()

    def options(self, **policy):
        env = {"PATH": "/usr/bin:/bin", "HOME": str(self.own), "TMPDIR": str(self.own)}
        jail = Jail(**{"writable": (self.own,), "shared_memory": self.shm, **policy})
        return {
            "env": env | interpreter_environment(),
            "cwd": self.own,
            "policy": jail,
            "sandbox": self.sandbox,
        }

    def run(self, *argv, **policy):
        return launcher.run(argv, timeout=120, **self.options(**policy))

    def python(self, code, *arguments, **policy):
        """What the code printed. It must end well."""
        done = self.run(sys.executable, "-S", "-c", textwrap.dedent(code), *map(str, arguments), **policy)
        assert (done.returncode, done.gone) == (0, True), done.stderr.decode()
        return done.stdout.decode().strip()

    def launch(self, *argv, pass_fds=(), **policy):
        pipes = {"stdin": launcher.PIPE, "stdout": launcher.PIPE}
        return launcher.launch(argv, pass_fds=pass_fds, **pipes, **self.options(**policy))


@pytest.fixture
def cell(sandbox):
    # Not `tmp_path`, which is too long for the path of a unix socket.
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        yield Cell(Path(root).resolve(), sandbox)
