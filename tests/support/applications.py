"""A user's project in a shell with few variables, on a machine with or without namespaces."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_xcb.sandbox import backends
from tests.support import contracts
from tests.support.hosts import Host
from tests.support.trees import commit, write


@dataclass
class Run:
    status: int
    output: str
    folder: Path

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    @property
    def verdicts(self):
        """The different pairs of a file and an outcome in a scan that passed."""
        assert self.status == 0
        return {(mutant["path"], mutant["outcome"]) for mutant in self.report["mutants"]}


class Application:
    def __init__(self, folder, backend=None):
        self._folder, self._backend, self._runs = folder, backend, 0
        self.root = folder / "project"
        self.root.mkdir(parents=True)
        if backend and backend not in {sandbox.backend for sandbox in backends.candidates()}:
            pytest.skip("this machine does not offer that back end")

    def commit(self):
        commit(self.root)

    def contract(self, files):
        """These files, with a locked contract on `fees.py` whose reference is `test_fees.py`."""
        settings = 'sources = ["fees.py"]\nroot = "../.."\nreference = ["test_fees.py"]\n'
        write(self.root, {"contracts/fees/contract.toml": settings, **files})
        fault = files["fees.py"].replace("// 10", "// 11")
        write(self.root, {"contracts/fees/requirements.md": "A tenth.", "faults/fees/share.py": fault})
        contracts.lock_without_running(self.root, "fees")

    def candidate(self, text):
        return write(self._folder / "candidate", {"test_new.py": text}) / "test_new.py"

    def pytest(self, *arguments, folder="", bare=False, **variables):
        """`bare` types `pytest`, and not `python -m pytest`."""
        self._runs += 1
        output = self._folder / f"run-{self._runs}"
        more = [f"--xcb-output={output}"] if arguments else []
        program = [str(Path(sys.executable).with_name("pytest"))] if bare else ["-m", "pytest"]
        return Run(*self._run([*program, "-pxcb", *arguments, *more], folder, variables), output)

    def xcb(self, *arguments, **variables):
        return Run(
            *self._run(
                ["-m", "pytest_xcb", *arguments], "", {"PYTEST_PLUGINS": "pytest_xcb.plugin", **variables}
            ),
            None,
        )

    def _run(self, words, folder, variables):
        argv = [sys.executable, *words]
        if self._backend == backends.LANDLOCK:
            argv = Host(ordinary=os.geteuid() != 0, namespaces="forbidden").command(argv)
        shell = {
            name: os.environ[name] for name in ("PATH", "XCB_STATE", "LD_LIBRARY_PATH") if name in os.environ
        }
        shell |= {"HOME": str(self._folder / "home"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 600}
        done = subprocess.run(argv, cwd=self.root / folder, env=shell | variables, **options)
        print(done.stdout)
        return done.returncode, done.stdout
