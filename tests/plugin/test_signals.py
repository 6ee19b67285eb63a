"""Ctrl-C, SIGTERM and SIGKILL in the middle of an attempt."""

import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support import contracts
from tests.support.projects import providers, wait_for

SLEEPING = "import time\nimport fees\n\n\ndef test_sleep():\n    time.sleep(600)\n"
WAITING = "def wait(request):\n    open('waiting', 'w').close()\n    __import__('time').sleep(600)"


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def begin(project, scratch, *arguments, provider, ready, **options):
    """Returns a run of two attempts that is in its first, and every process below it."""
    project.write({"conftest.py": providers(f"{{'mine': {provider}}}", WAITING)})
    arguments = ["--xcb-provider=mine", "--xcb-attempts=2", "--xcb-output=run", *arguments]
    process = project.start(*arguments, env={"TMPDIR": str(scratch)}, **options)
    wait_for(lambda: any(project.path.glob(ready)), process)
    children = psutil.Process(process.pid).children(recursive=True)
    assert children
    return process, children


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "term"])
def test_an_interruption_leaves_a_valid_report_and_no_child(project, scratch, number):
    provider = f"scripted({SLEEPING!r})"
    process, children = begin(
        project, scratch, "--xcb-fail-under=0", provider=provider, ready="run/*/*-proposed.json"
    )
    os.killpg(process.pid, number)
    run = project.finish(process)
    assert run.status == 2
    assert run.attempts("code", "role_invocations", "fault_opportunities") == [("INTERRUPTED", 3, 1)]
    assert (run.report["runs"][0]["ending"], len(run.report["unstarted"])) == ("interrupted", 1)
    assert not any(map(is_alive, children))
    assert list(scratch.iterdir()) == []


def test_terminating_the_controller_stops_its_worker_too(project, scratch):
    process, children = begin(
        project, scratch, "-n1", provider="wait", ready="waiting", plugins=("xcb", "xdist")
    )
    process.terminate()
    run = project.finish(process)
    assert (run.status, run.attempts("code", "role_invocations")) == (2, [("INTERRUPTED", 1)])
    assert not any(map(is_alive, children))
    assert list(scratch.glob("xcb-*")) == []


def test_a_killed_run_changes_no_tracked_file_and_is_resumed_and_cleaned_up_after(project, scratch):
    project.write(
        {"conftest.py": providers("{'mine': wait}", WAITING), ".gitignore": "waiting\n__pycache__\n"}
    )
    project.commit()
    process, children = begin(project, scratch, provider="wait", ready="waiting")
    project.pytest("--xcb-resume=run").require_refusal(4, "RUN_IN_USE")
    process.kill()
    project.finish(process)
    wait_for(lambda: not any(map(is_alive, children)))
    assert contracts.git(project.path, "status", "--porcelain") == b""
    assert any(scratch.iterdir())

    project.write({"conftest.py": providers("{'mine': scripted(architect={})}")})
    run = project.pytest("--xcb-resume=run", env={"TMPDIR": str(scratch)})
    assert run.attempts("code", "role_invocations") == [("INTERRUPTED", 1), ("ANSWER_INVALID", 1)]
    assert list(scratch.iterdir()) == []
