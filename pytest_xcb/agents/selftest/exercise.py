"""A whole exercise in a throwaway project.

A pytest of its own runs it, so that no report or receipt of the user's ever holds a stand-in's result.
"""

import json
import os
import site
import sys
from pathlib import Path

from pytest_xcb.agents.common.options import NativeOptions
from pytest_xcb.agents.standin.replies import Answer
from pytest_xcb.contracts.load import load
from pytest_xcb.contracts.lock import encode_lock, lock_of, lock_path
from pytest_xcb.sandbox import launcher
from pytest_xcb.sandbox.git import git
from pytest_xcb.source.patches import unified_diff

_NAME = "selftest"
_SOURCE = "def double(number):\n    return number * 2\n"
_TEST = "from doubling import double\n\n\ndef test_double():\n    assert double(3) == 6\n"
_FILES = {
    "pytest.ini": "[pytest]\n",
    f"contracts/{_NAME}/contract.toml": 'sources = ["doubling.py"]\n',
    f"contracts/{_NAME}/requirements.md": "`double(number)` returns twice the number.\n",
    f"contracts/{_NAME}/doubling.py": _SOURCE,
    f"faults/{_NAME}/adds.patch": unified_diff("doubling.py", _SOURCE, _SOURCE.replace("*", "+")),
    f"reference_tests/{_NAME}/test_doubling.py": _TEST.replace("(3) == 6", "(-4) == -8"),
}
ANSWERS = (
    Answer({"plan": [{"behaviour": "It doubles.", "cases": ["3 gives 6."]}]}),
    Answer({"files": [{"path": "test_written.py", "content": _TEST}]}),
    Answer({"approved": True, "reasons": ["A scripted review."]}),
)
"""What qualifies, role by role."""

_INHERITED = ("PATH", "USER", "LOGNAME", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_GIT_SETTINGS = {
    "user.name": "pytest-xcb",
    "user.email": "selftest@example.invalid",
    "commit.gpgSign": "false",
    "core.autocrlf": "false",
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "maintenance.auto": "false",
}
_SECONDS = 900


def run_exercise(provider: str, options: NativeOptions) -> str | None:
    """Makes `options.project` and exercises it. Returns what went wrong, or `None` if it qualified."""
    project = options.project
    _commit_contract(project)
    output = project.parent / "run"
    argv = [
        *(sys.executable, "-m", "pytest", "-p", "xcb", "-p", "no:cacheprovider", "--xcb-execute"),
        *(f"--xcb-provider={provider}", "-o", f"xcb_{provider}={options.executable}"),
        *(f"--xcb-endpoint={options.endpoint}", f"--xcb-state={options.state}", f"--xcb-output={output}"),
        *(f"--xcb-sandbox={options.sandbox}", f"--xcb-timeout-ms={options.timeout_ms}"),
    ]
    done = launcher.run(argv, env=_environment(project.parent), cwd=project, timeout=_SECONDS)
    try:
        (attempt,) = json.loads((output / "report.json").read_bytes())["attempts"]
    except (OSError, ValueError):
        return f"pytest ended with status {done.returncode} and reported no attempt."
    return None if attempt["qualified"] else f"It ended with {attempt['diagnostic']['code']}."


def _commit_contract(project: Path) -> None:
    for name, text in _FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")
    # The exercise demonstrates the fault, so the lock can be written without a run.
    (project / lock_path(_NAME)).write_bytes(encode_lock(lock_of(load(project, _NAME))))
    settings = [word for key, value in _GIT_SETTINGS.items() for word in ("-c", f"{key}={value}")]
    for command in (["init", "--template="], ["add", "--force", "."], ["commit", "--message=Start"]):
        git(project, *settings, *command)


def _environment(home: Path) -> dict[str, str]:
    """Enough to find this Python's packages, and none of the user's settings or plugins."""
    libraries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        "HOME": str(home),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, libraries)),
        "PYTHONUSERBASE": site.getuserbase(),
    }
