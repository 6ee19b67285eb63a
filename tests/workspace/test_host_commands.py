import os
import sys
from contextlib import suppress

import psutil
import pytest

from pytest_xcb.accounts import leases, state_folder
from pytest_xcb.workspace.command import Command, Unrecorded
from pytest_xcb.workspace.credentials import acquire
from pytest_xcb.workspace.host import run_on_host
from pytest_xcb.workspace.rules import HOST_EXEC, HOST_TASK_VARIABLE
from tests.support.accounts import raises
from tests.support.contracts import write
from tests.support.workspace import (
    ADDRESS,
    AUTHOR,
    TOKEN,
    files_holding,
    log_in_to_gh,
    new_task,
    require,
    session,
)


@pytest.fixture
def login(checkout, home):
    require("gh")
    return log_in_to_gh(home)


@pytest.fixture
def managed(checkout, monkeypatch):
    task = new_task()
    monkeypatch.setenv(HOST_TASK_VARIABLE, task)
    with session(task=task) as opened:
        yield opened


def test_output_is_scrubbed_even_of_a_token_that_comes_a_byte_at_a_time(login, managed):
    drip = (
        "import os, time\nfor byte in os.environb[b'GH_TOKEN']: os.write(2, bytes([byte])); time.sleep(.002)"
    )
    assert managed.call(HOST_EXEC, sys.executable, "-Sc", drip).text.count('"stderr":"[redacted]"') == 1
    output = managed.shell(HOST_EXEC, "env; printf x-access-token:$GH_TOKEN | base64")["stdout"]
    assert "GIT_AUTHOR_NAME=[redacted]" in output and "eC1hY2Nlc3MtdG9rZW46[redacted]" in output
    assert not any(secret in output for secret in (TOKEN, AUTHOR, ADDRESS, HOST_TASK_VARIABLE))


def test_git_gets_the_token_from_gh_and_no_other_helper_can_store_it(login, managed, home, tmp_path):
    write(home, {".config/git/config": "[credential]\nhelper = store\n"})
    script = "echo url=https://github.com | git credential fill | tee /dev/stderr | git credential approve"
    assert "password=[redacted]\n" in managed.shell(HOST_EXEC, script)["stderr"]
    assert files_holding(TOKEN, tmp_path, state_folder(None)) == [login]


def test_no_command_line_holds_a_credential_while_the_command_runs(login, checkout):
    lines = []

    def look(_):
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):  # Each `sleep` is soon gone.
                lines.append(" ".join(child.cmdline()))
        (checkout / "seen").touch()

    argv = ["sh", "-c", "seq 100; until test -e seen; do sleep 0.01; done"]
    assert run_on_host(checkout, Command(argv, 60, echo=(look, look)), Unrecorded()).succeeded
    assert any("seq 100" in line for line in lines)
    assert not any(secret in line for line in lines for secret in (TOKEN, AUTHOR, ADDRESS))


def test_the_env_file_is_private_and_has_no_name_and_the_buffers_are_wiped(login, checkout):
    with acquire(checkout) as credentials, credentials.env_file() as descriptor:
        status, duplicate = os.fstat(descriptor), os.dup(descriptor)
        assert (status.st_nlink, status.st_mode & 0o077) == (0, 0)
        assert f"GH_TOKEN={TOKEN}\n".encode() in os.pread(descriptor, 4096, 0)
    with open(duplicate, "rb") as file:
        assert set(file.read()) == set(b"".join(credentials.secrets)) == {0}


def test_credentials_are_acquired_for_each_command_and_without_any_nothing_starts(login, managed):
    assert managed.call(HOST_EXEC, "true").success
    login.unlink()
    assert managed.call(HOST_EXEC, "true").text.startswith("HOST_CREDENTIALS_UNAVAILABLE")
    assert managed.records() == (["succeeded", "refused"], ["joined"])


def test_a_gh_in_the_workspace_is_never_asked(login, managed, checkout, monkeypatch):
    write(checkout, {"gh": "#!/bin/sh\n: > asked\n"})
    (checkout / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f".:{checkout}:{os.environ['PATH']}")
    assert managed.shell(HOST_EXEC, "gh auth token")["stdout"] == "[redacted]\n"
    assert not (checkout / "asked").exists()


def test_work_left_in_the_background_ends_before_success_is_reported(login, managed, checkout):
    assert managed.shell(HOST_EXEC, "(sleep 0.2; touch pushed) >/dev/null 2>&1 &")["exit_code"] == 0
    assert (checkout / "pushed").exists()


def test_a_missing_program_is_refused_and_holds_nothing(login, managed):
    assert managed.call(HOST_EXEC, "no-such-program").text.startswith("COMMAND_NOT_STARTED")
    assert managed.lease.is_current()


@pytest.mark.parametrize("ending", ["exit 1", "kill -KILL $$", "sleep 600"])
def test_anything_but_success_is_uncertain_holds_the_account_and_never_reruns(
    login, managed, checkout, ending
):
    with raises("HOST_COMMAND_UNCERTAIN"):
        managed.shell(HOST_EXEC, ending, timeout_seconds=0.3)
    with raises("ACCOUNT_HELD"):
        managed.shell(HOST_EXEC, "touch again")
    assert managed.records() == (["uncertain"], ["joined"])
    assert leases.blocked(None, managed.lease.account).code == "ACCOUNT_HELD"
    assert not (checkout / "again").exists()
