"""A user's project, and real pytest processes in it."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pytest_xcb.reporting.integrity import inspect_run
from tests.support import contracts

THREE_FAULTS = {
    "faults/fees/share.patch": contracts.patch("// 10", "// 7919"),
    "faults/fees/minimum.patch": contracts.patch("return 0", "return 1"),
}
STRONG = "from fees import fee\n\n\ndef test_fee():\n    assert [fee(100), fee(300)] == [0, 30]\n"
WEAK = "from fees import fee\n\n\ndef test_fee():\n    assert [fee(50), fee(300)] == [0, 30]\n"
"""It misses the fault `boundary`."""
SCRIPTED = f'''
def scripted(tests={STRONG!r}, **replaced):
    """A provider. Each keyword gives a role another answer, or a function of the request."""
    answers = {{
        "architect": {{"plan": []}},
        "author": {{"files": [{{"path": "test_written.py", "content": tests}}]}},
        "reviewer": {{"approved": True, "reasons": []}},
    }} | replaced
    return lambda request: answer(request) if callable(answer := answers[request.role]) else answer
'''


def providers(table, preamble=""):
    """A conftest.py whose hook returns this table, in which `scripted` can be used."""
    return f"{SCRIPTED}\n{preamble}\n\ndef pytest_xcb_providers():\n    return {table}\n"


def wait_for(condition, process=None):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.communicate()[0]
        time.sleep(0.02)


@dataclass
class Run:
    status: int
    output: str
    folder: Path | None

    @property
    def report(self):
        """It is also checked against the receipts."""
        assert inspect_run(self.folder).problems == ()
        return json.loads((self.folder / "report.json").read_text())

    def attempts(self, *keys):
        """Those keys of each attempt, and `code` for its diagnostic's."""
        attempts = [
            a | {"code": a["diagnostic"] and a["diagnostic"]["code"]} for a in self.report["attempts"]
        ]
        return [tuple(attempt[key] for key in keys) for attempt in attempts]

    def facts(self, kind):
        paths = sorted(self.folder.glob(f"receipts/*-{kind}.json"))
        return [json.loads(path.read_text())["fact"] for path in paths]

    def require_refusal(self, status, code, *words):
        assert self.status == status, self.output
        assert [word for word in (f"{code}: ", "Next: ", *words) if word not in self.output] == [], (
            self.output
        )
        assert "Traceback" not in self.output
        assert "pytest_xcb/" not in self.output


class Project:
    """It has the frozen contract `fees`, with one fault unless `files` adds more."""

    def __init__(self, folder, files=None, *, frozen=("fees",)):
        self.path = folder / "project"
        self.write({"pytest.ini": "[pytest]\n", **(contracts.FEES if frozen else {}), **(files or {})})
        for name in frozen:
            contracts.lock_without_running(self.path, name)

    def write(self, files):
        contracts.write(self.path, files)

    def commit(self):
        return contracts.commit(self.path, "Start", {})

    def environment(self, **more):
        dropped = ("PYTEST_", "GITHUB_", "PYTHONDONTWRITEBYTECODE")
        env = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
        # Loading the suite's other plugins would double the time of each start.
        ours = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "XCB_STATE": str(self.path.parent / "state")}
        return env | ours | {"COLUMNS": "200"} | more

    def start(self, *arguments, env=None, cwd="", plugins=("xcb",), **options):
        self._earlier = self._runs()
        command = [sys.executable, "-m", "pytest", *(f"-p{name}" for name in plugins), *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
        # A suite that runs in the background inherits Ctrl-C as ignored.
        options["preexec_fn"] = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        environment = self.environment(**env or {})
        return subprocess.Popen(
            command, cwd=self.path / cwd, env=environment, start_new_session=True, **options
        )

    def finish(self, process):
        output = process.communicate(timeout=600)[0]
        print(output)
        return Run(process.returncode, output, next(iter(self._runs() - self._earlier), None))

    def pytest(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def xdist(self, *arguments, **options):
        return self.pytest(*arguments, plugins=("xcb", "xdist"), **options)

    def collected(self, *arguments, **options):
        run = self.pytest("--collect-only", "-q", *arguments, **options)
        assert run.folder is None
        return [line for line in run.output.splitlines() if "::" in line]

    def xcb(self, *arguments):
        command = [sys.executable, "-m", "pytest_xcb", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, env=self.environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def _runs(self):
        return {path.parent for path in self.path.parent.rglob("receipts")}


def second_contract(name="tolls"):
    """The files of `fees` under another name. Add that name to `frozen`."""
    return {path.replace("/fees/", f"/{name}/"): text for path, text in contracts.FEES.items()}
