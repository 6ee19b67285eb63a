import os
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from pytest_xcb.sandbox.launcher import PIPE, STDOUT, launch, run
from pytest_xcb.sandbox.policy import Jail

PLAIN = {"env": {"PATH": "/usr/bin:/bin"}, "cwd": Path("/")}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper")


def shell(script, **options):
    return run(["sh", "-c", script], **{"timeout": 60, **PLAIN, **options})


def test_the_programs_own_status_and_streams_come_back():
    done = shell("cat; echo oops >&2; exit 3", input=b"x" * 300_000)
    assert (done.returncode, done.stdout, done.stderr) == (3, b"x" * 300_000, b"oops\n")
    assert (done.timed_out, done.truncated, done.gone) == (False, False, True)
    assert shell("kill -PIPE $$").returncode == -signal.SIGPIPE


def test_input_that_is_never_read_is_no_error():
    assert shell("exit 0", input=b"x" * 300_000).returncode == 0


def test_arguments_and_environment_arrive_byte_for_byte():
    odd = os.fsdecode(b"caf\xc3\xa9 \xff $HOME")
    assert run(["/usr/bin/env"], env={"A": odd}, cwd=Path("/"), timeout=60).stdout == b"A=%s\n" % os.fsencode(
        odd
    )


def test_endless_output_is_cut_and_the_deadline_ends_it():
    done = shell("while :; do echo yes; sleep 0.01; done", timeout=0.1, max_output=0)
    assert (done.timed_out, done.gone, done.stdout) == (True, True, b"")
    done = shell("head -c 200000 /dev/zero", max_output=10)
    assert (done.returncode, done.truncated, done.stdout) == (0, True, bytes(10))


@pytest.mark.parametrize("program", ["no-such-program", "/no/such/program"])
def test_a_missing_program_is_an_os_error(program):
    with pytest.raises(FileNotFoundError):
        launch([program], **PLAIN)


def test_a_jail_is_never_started_without_a_sandbox(tmp_path):
    with pytest.raises(ValueError, match="select_sandbox"):
        launch(["true"], policy=Jail((tmp_path,)), **PLAIN)


def test_joining_asks_first_and_then_kills():
    with launch(
        ["sh", "-c", "trap 'echo asked >&2; exit 4' TERM; echo; read _"],
        **PLAIN,
        stdin=PIPE,
        stdout=PIPE,
        stderr=STDOUT,
    ) as polite:
        polite.stdout.readline()
        assert os.getsid(polite.pid) == polite.pid
        assert (polite.join(grace=60), polite.poll(), polite.stdout.read()) == (True, 4, b"asked\n")
    with launch(["sh", "-c", "trap '' TERM; echo; exec sleep 60"], **PLAIN, stdout=PIPE) as deaf:
        deaf.stdout.readline()
        assert deaf.wait(0.01) is None
        assert (deaf.join(grace=0.01), deaf.poll()) == (True, -signal.SIGKILL)


@linux_only
def test_a_daemon_ends_with_the_program_that_started_it():
    done = shell("(setsid sleep 60 & echo $!)")
    assert (done.gone, done.timed_out) == (True, False)
    assert not psutil.pid_exists(int(done.stdout))


def test_a_child_outlives_the_thread_that_launched_it():
    with ThreadPoolExecutor(1) as pool:
        child = pool.submit(launch, ["cat"], **PLAIN, stdin=PIPE, stdout=PIPE).result()
    with child:
        child.stdin.write(b"here\n")
        assert child.stdout.readline() == b"here\n"


@linux_only
@pytest.mark.parametrize("policy", ["None", "Jail((), ())"])
def test_everything_dies_with_a_killed_harness(policy):
    code = f"""if True:
        import pathlib, time
        from pytest_xcb.sandbox.launcher import Jail, select_sandbox, launch
        policy = {policy}
        argv, root = ["sh", "-c", "setsid sleep 600 & echo; exec sleep 600"], pathlib.Path("/")
        sandbox = policy and select_sandbox("auto")
        child = launch(argv, env={{}}, cwd=root, stdout=1, policy=policy, sandbox=sandbox)
        time.sleep(600)
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=PIPE, bufsize=0) as harness:
        started = harness.stdout.read(1)
        harness.kill()
        assert started == b"\n"
        assert select.select([harness.stdout], [], [], 60)[0], "someone still holds the pipe"
        assert harness.stdout.read() == b""


@linux_only
def test_nothing_is_called_proven_once_the_keeper_was_killed():
    with launch(["sleep", "60"], **PLAIN) as child:
        psutil.Process(child.pid).parent().kill()
        assert child.wait(60) == -signal.SIGKILL
        assert child.join() is False


def test_launches_leak_no_descriptors():
    before = psutil.Process().num_fds()
    shell("true", input=b"x")
    with pytest.raises(FileNotFoundError):
        launch(["/no/such/program"], **PLAIN, stdout=PIPE)
    assert psutil.Process().num_fds() == before
