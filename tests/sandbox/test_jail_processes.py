import os
import resource
import signal
import socket
import sys
import time

import psutil
import pytest

from pytest_xcb.sandbox.backends import NAMESPACES
from pytest_xcb.sandbox.policy import ResourceLimits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="macOS promises less: see its gaps")

MIB = 1024 * 1024
# Forks a child for each line of code, and prints its exit status.
SERVER = """
import os, sys, time
import pytest_xcb.sandbox.nested
separate = pytest_xcb.sandbox.nested.prepare_separation()
for line in sys.stdin:
    if not (pid := os.fork()):
        separate()
        try:
            exec(line)
        except OSError:
            os._exit(13)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""
ESCAPE = "os.fork() or (os.setsid(), os.fork() and os._exit(0), print('free', flush=True), time.sleep(60))"


@pytest.fixture
def server(cell):
    # The child must separate itself as it would on the kernel that this back end stands in for.
    older = f"import pytest_xcb.sandbox.keeper.landlock as it; it.abi = lambda: {cell.sandbox.landlock_abi}"
    with cell.launch(sys.executable, "-c", older + SERVER) as child:
        yield child


def ask(server, code, lines=1):
    server.stdin.write(code.encode() + b"\n")
    return sorted(server.stdout.readline().decode().strip() for _ in range(lines))


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_child_cannot_reach_its_server_but_commands_its_own_children(server):
    for attack in (
        "os.kill(os.getppid(), 9)",
        "os.killpg(os.getppid(), 9)",
        "import ctypes; call = ctypes.CDLL(None).syscall; "  # Through a pidfd.
        "call(424, call(434, os.getppid(), 0), 9, None, 0) and open('')",
        "open(f'/proc/{os.getppid()}/mem', 'rb')",
    ):
        assert ask(server, attack) == ["13"], attack
    assert ask(server, "os.kill(0, 9)") == ["-9"]
    assert ask(server, "pid = os.fork() or time.sleep(60); os.kill(pid, 9); os.waitpid(pid, 0)") == ["0"]
    assert ask(server, "os.mkdir('d'); open('f', 'w'); os.rename('f', 'd/f')") == ["0"]


def test_escapees_are_counted_and_cleared_and_the_server_lives_on(server):
    assert ask(server, ESCAPE, 2) == ["0", "free"]
    eventually(lambda: server.usage(below=True).processes == 1)
    assert server.usage().processes == 2
    assert server.clear_below()
    assert server.usage(below=True).processes == 0
    assert ask(server, "pass") == ["0"]


def test_a_process_that_keeps_changing_its_pid_is_cleared(server, cell):
    hop = "[os.fork() and os._exit(0) or os.setsid() for _ in range(3000)]; open('finished', 'w')"
    assert ask(server, f"import fcntl; fcntl.flock(os.open('lock', os.O_CREAT), 2); {hop}") == ["0"]
    assert server.clear_below()
    assert ask(server, "import fcntl; fcntl.flock(os.open('lock', 0), 2 | 4)") == ["0"]
    assert not (cell.own / "finished").exists()


def test_usage_tells_work_from_sleep_and_reaches_our_own_account(server):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work = "held = b'x' * 40_000_000; list(iter(lambda: time.process_time() > 0.1, True))"
    orphan = f"os.fork() and os._exit(0); {work}; print('tired', flush=True); time.sleep(60)"
    assert ask(server, orphan, 2) == ["0", "tired"]
    eventually(lambda: not server.usage(below=True).runnable)
    usage = server.usage(below=True)
    assert usage.cpu_seconds >= 0.08
    assert usage.memory_bytes > 40_000_000

    spin = "import _thread; _thread.start_new_thread(exec, ('while True: pass', {})); time.sleep(60)"
    ask(server, f"os.fork() and os._exit(0); {spin}")
    eventually(lambda: server.usage(below=True).runnable)
    spent = server.usage().cpu_seconds
    assert server.join()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime >= spent


def test_pids_do_not_count_the_runs(server, cell):
    if any("ids go on" in gap for gap in cell.sandbox.gaps):
        pytest.skip("a listed gap here")
    seen = []
    for forks in (0, 5, 2):
        server.forget_last_run()
        code = f"print(os.getpid(), flush=True); [os.system(':') for _ in range({forks})]"
        seen.append(ask(server, code, 2))
    assert seen[0] == seen[1] == seen[2]


def test_joining_ends_an_escapee(server):
    ask(server, ESCAPE, 2)
    everyone = psutil.Process(server.pid).parent().children(recursive=True)
    assert len(everyone) >= 2
    assert server.join()
    assert not any(process.is_running() for process in everyone)


def test_descriptors_can_be_sent_in(cell):
    ours, theirs = socket.socketpair()
    code = """if True:
        import os, socket, sys
        os.write(socket.recv_fds(socket.socket(fileno=int(sys.argv[1])), 1, 1)[1][0], b'hi')
    """
    argv = (sys.executable, "-S", "-c", code, str(theirs.fileno()))
    with ours, theirs, cell.launch(*argv, pass_fds=[theirs.fileno()]):
        reader, writer = os.pipe()
        socket.send_fds(ours, [b"."], [writer])
        os.close(writer)
        with open(reader, "rb") as pipe:
            assert pipe.read() == b"hi"


def test_memory_and_file_size_are_limited(cell):
    limits = ResourceLimits(memory_bytes=64 * MIB, file_bytes=MIB)
    code = "try: bytearray(100 << 20)\nexcept MemoryError: print('refused')"
    assert cell.python(code, limits=limits) == "refused"
    done = cell.run("dd", "if=/dev/zero", "of=big", "bs=1048576", "count=2", limits=limits)
    assert (done.returncode, (cell.own / "big").stat().st_size) == (-signal.SIGXFSZ, MIB)


def test_many_children_meet_the_limit(cell):
    limits = ResourceLimits(processes=4)
    done = cell.run(
        "sh", "-c", f"for n in $(seq {limits.tasks + 1}); do sleep 60 & done; wait", limits=limits
    )
    assert done.gone
    if any("limit on processes" in gap for gap in cell.sandbox.gaps):
        assert done.over_limit
    else:
        assert cell.sandbox.backend == NAMESPACES
        assert b"fork" in done.stderr


@pytest.mark.parametrize("sandbox", ["auto"], indirect=True)
def test_memory_that_the_kernel_does_not_limit_is_sampled(cell):
    code = "import mmap, time; m = mmap.mmap(-1, 60 << 20); m[::4096] = b'x' * 15360; time.sleep(60)"
    done = cell.run(sys.executable, "-S", "-c", code, limits=ResourceLimits(memory_bytes=40 * MIB))
    assert (done.over_limit, done.timed_out, done.gone) == (True, False, True)


@pytest.mark.parametrize("sandbox", ["auto"], indirect=True)
def test_pages_shared_by_forks_count_once_against_the_limit(cell):
    code = (
        "import os, time; held = b'x' * (30 << 20); os.fork(); os.fork(); os.write(1, b'.'); time.sleep(60)"
    )
    with cell.launch(sys.executable, "-S", "-c", code, limits=ResourceLimits(memory_bytes=80 * MIB)) as child:
        assert [child.stdout.read(1) for _ in range(4)] == [b"."] * 4
        assert 30 * MIB < child.usage().memory_bytes < 80 * MIB


@pytest.mark.parametrize("sandbox", ["auto"], indirect=True)
def test_cpu_time_is_limited(cell):
    assert cell.run("sh", "-c", "ulimit -Ht", limits=ResourceLimits(cpu_seconds=7)).stdout == b"7\n"
