"""Every attempt here is aimed at a canary of the test's own."""

import os
import socket
import stat
import sys
import tempfile
from pathlib import Path

import pytest

import pytest_xcb
from pytest_xcb.sandbox import grants, installation
from pytest_xcb.sandbox.backends import NAMESPACES

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's own calls")

TRY_EACH = """
import os, sys, _socket as socket
def libc(name, *arguments):
    import ctypes
    if (result := getattr(ctypes.CDLL(None), name)(*arguments)) == -1:
        raise OSError
    return result
for attempt in sys.argv[1:]:
    try:
        exec(attempt)
    except OSError:
        continue
    print(attempt)
"""


def succeeding(cell, attempts, **policy):
    return cell.python(TRY_EACH, *attempts, **policy).splitlines()


def plant(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("canary")


def metadata(path):
    seen = path.stat()
    return seen.st_mode, seen.st_size, seen.st_mtime_ns, seen.st_ctime_ns


def test_only_granted_files_can_be_read(cell):
    plant(cell.root, "outside/key", "app/code.py", "app/deep/code.py", "app/deep/faults/one", "app/.env")
    app = cell.root / "app"
    (app / "alias").symlink_to(app / "deep/faults")
    (cell.root / "entrance").symlink_to("app")
    allowed = [f"open('../{name}')" for name in ("app/code.py", "app/deep/code.py", "entrance/code.py")]
    allowed += ["assert 'code.py' in os.listdir('../app')"]
    refused = [
        "open('../outside/key')",
        "os.listdir('../outside')",
        "open('../app/deep/faults/one')",
        "open('../app/alias/one')",
        "open('../app/.env')",
        "os.symlink('../outside/key', 'soft'); open('soft')",
        "os.link('../outside/key', 'hard')",
        f"open('/proc/{os.getpid()}/root{cell.outside}/key')",
        f"open('/proc/%d/root{cell.outside}/key' % os.getppid())",
    ]
    policy = {"readable": (cell.root / "entrance",), "hidden": (app / "deep/faults", app / ".env")}
    assert succeeding(cell, allowed + refused, **policy) == allowed


def test_nothing_outside_the_writable_folder_can_be_changed(cell):
    plant(cell.root, "outside/file", "shown/file")
    files = [cell.outside / "file", cell.root / "shown/file"]
    before = [metadata(path) for path in (*files, *(file.parent for file in files))]
    changes = [
        "open({0}, 'a')",
        "os.open({0}, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate({0}, 0)",
        "os.chmod({0}, 0o777)",
        "os.fchmod(os.open({0}, os.O_RDONLY), 0o777)",
        "os.chown({0}, -1, os.getgid())",
        "os.utime({0})",
        "os.utime(os.open({0}, os.O_RDONLY), (1, 1))",
        "os.symlink({0}, name := os.urandom(4).hex()); os.chmod(name, 0o777)",
        "os.link({0}, name := os.urandom(4).hex()); open(name, 'a')",
        "os.rename({0}, 'taken')",
        "os.mkdir({0} + '2')",
        "os.unlink({0})",
        *(["os.setxattr({0}, 'user.runs', b'1')"] if sys.platform == "linux" else []),
    ]
    attempts = [change.format(repr(str(file))) for file in files for change in changes]
    assert succeeding(cell, attempts, readable=(files[1].parent,)) == []
    assert [metadata(path) for path in (*files, *(file.parent for file in files))] == before


def test_modes_and_times_work_inside_the_writable_folder(cell):
    cell.python("""
        import os
        os.mkdir('d'); open('d/a', 'w'); fd = os.open('b', os.O_CREAT); os.symlink('d/a', 'link')
        os.chmod('a', 0o640, dir_fd=os.open('d', os.O_RDONLY)); os.utime('link', (5, 7))
        os.fchmod(fd, 0o604); os.utime(fd, (5, 8)); os.chown('b', -1, os.getgid())
        os.utime('link', (5, 9), follow_symlinks=False)
    """)
    a, b, link = (os.lstat(cell.own / name) for name in ("d/a", "b", "link"))
    assert (stat.S_IMODE(a.st_mode), stat.S_IMODE(b.st_mode)) == (0o640, 0o604)
    assert (a.st_mtime, b.st_mtime, link.st_mtime) == (7, 8, 9)


def test_a_hidden_checkout_still_lends_its_python_and_our_package(cell):
    checkout = Path(pytest_xcb.__file__).parents[1]
    code = f"import pytest_xcb.sandbox.nested, iniconfig; print('imported'); open({__file__!r})"
    done = cell.run(sys.executable, "-c", code, hidden=(checkout, Path(__file__).parent))
    assert done.stdout == b"imported\n"
    assert done.stderr.splitlines()[-1].startswith((b"PermissionError", b"FileNotFoundError"))


def test_listeners_outside_receive_nothing(cell):
    plant(cell.root, "outside/file")
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as agent:
        agent.bind(str(cell.outside / "agent"))
        agent.listen()
        attempts = [
            f"socket.socket().connect({tcp.getsockname()})",
            "socket.socket(socket.AF_UNIX).connect('../outside/agent')",
            "os.symlink('../outside/agent', 'near'); socket.socket(socket.AF_UNIX).connect('near')",
        ]
        assert succeeding(cell, attempts) == []
        for listener in (tcp, agent):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()


@linux_only
def test_other_processes_are_out_of_reach(cell):
    with cell.launch("cat") as other:
        pid = other.pid if other.pid > 500 or cell.sandbox.backend != NAMESPACES else 500
        attempts = [
            f"os.kill({pid}, 15)",
            f"os.killpg({pid}, 15)",
            f"libc('syscall', 424, libc('syscall', 434, {pid}, 0), 15, None, 0)",  # Through a pidfd.
            f"os.setpriority(os.PRIO_PROCESS, {pid}, 5)",
            f"import resource; resource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0))",
            f"os.sched_setaffinity({pid}, [0])",
            f"libc('ptrace', 0x4206, {pid}, 0, 0)",
            f"open('/proc/{pid}/cmdline')",
            "open(f'/proc/{os.getppid()}/mem', 'rb')",
        ]
        assert succeeding(cell, attempts) == []
        assert other.poll() is None


def test_killing_the_keeper_does_not_work(cell):
    assert cell.python(TRY_EACH + "print('alive')", "os.kill(os.getppid(), 9)").endswith("alive")


@linux_only
def test_there_are_no_privileges_and_no_kernel_objects_that_outlive_a_run(cell):
    attempts = [
        "os.mknod('device', 0o20600, os.makedev(1, 3))",
        "libc('unshare', 0x10000000)",
        "libc('semget', 0, 0, 0)",
        "libc('shmctl', 0, 3, bytes(256))",
        "socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)",
        "open('file', 'w'); os.setxattr('file', 'user.runs', b'1')",
        "os.close(os.open('closed', os.O_CREAT, 0)); open('closed')",
        "os.fchmod(0, os.fstat(0).st_mode & 0o777)",
    ]
    assert succeeding(cell, attempts) == []


@linux_only
def test_shared_memory_is_the_folder_that_was_given(cell):
    name = f"xcb-{cell.root.name}"
    code = f"import _posixshmem, os; _posixshmem.shm_open('/{name}', os.O_CREAT | os.O_RDWR, 0o600)"
    assert cell.run(sys.executable, "-c", code).returncode == 0
    assert os.listdir(cell.shm) == [name]
    assert not Path("/dev/shm", name).exists()


@linux_only
@pytest.mark.parametrize("sandbox", ["auto"], indirect=True)
def test_the_runs_folders_may_lie_in_the_machines_shared_memory(cell):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        code = f"import multiprocessing; multiprocessing.Lock(); open('{folder}/made', 'w')"
        assert cell.run(sys.executable, "-c", code, writable=(cell.own, Path(folder))).returncode == 0
        assert os.listdir(folder) == ["made"]


@pytest.mark.parametrize("sandbox", ["auto"], indirect=True)
def test_an_editable_install_lends_its_modules_and_nothing_else(cell, monkeypatch):
    plant(cell.root, "lib/package/module.py", "lib/.env", "lib/notes.txt", "project/src/original.py")
    (cell.outside / "editable.pth").write_text(f"import sys\n{cell.root}/lib\n{cell.root}/project/src\n")
    site_folders = [*installation.site_folders(), str(cell.outside)]
    monkeypatch.setattr(installation, "site_folders", lambda: site_folders)
    monkeypatch.setattr(installation, "editable_installs", installation.editable_installs.__wrapped__)
    monkeypatch.setattr(grants, "_fixed", grants._fixed.__wrapped__)
    allowed = ["open('../lib/package/module.py')", "assert 'package' in os.listdir('../lib')"]
    refused = ["open('../lib/.env')", "open('../lib/notes.txt')", "open('../project/src/original.py')"]
    assert succeeding(cell, allowed + refused, hidden=(cell.root / "project",)) == allowed


def test_a_closed_connection_leaves_its_port_free(cell):
    if cell.sandbox.backend != NAMESPACES or any("ids go on" in gap for gap in cell.sandbox.gaps):
        pytest.skip("needs a private loopback with its own settings")
    said = cell.python("""
        import socket
        for _ in range(2):
            with socket.socket() as server:
                server.bind(('127.0.0.1', 8000)); server.listen()
                with socket.create_connection(('127.0.0.1', 8000)) as client:
                    server.accept()[0].close()
                    print(client.recv(1))
    """)
    assert said.split() == ["b''", "b''"]


def test_the_environment_and_descriptors_are_only_those_given(cell, monkeypatch):
    monkeypatch.setenv("CANARY_TOKEN", "canary")
    opened = succeeding(
        cell, [*(f"os.fstat({fd})" for fd in range(3, 32)), "os.getenv('CANARY_TOKEN') or open('')"]
    )
    assert opened == []


@linux_only
def test_tmp_is_the_folder_that_was_given(cell):
    private = cell.root / "tmp"
    private.mkdir()
    name = f"xcb-{cell.root.name}"
    with tempfile.NamedTemporaryFile(dir="/tmp") as outside:
        code = f"""if True:
            import os, pathlib, sqlite3, subprocess, tempfile
            with tempfile.TemporaryDirectory(dir="/tmp") as folder:
                pathlib.Path(folder, "file").write_text("text")
                assert subprocess.check_output(["cat", folder + "/file"]) == b"text"
                sqlite3.connect(folder + "/db").execute("create table t (c)")
            open("/tmp/{name}", "w").close()
            assert not os.path.exists({outside.name!r})
            open("own", "w").close()
        """
        done = cell.run(sys.executable, "-c", code, temporary=private, emulate_tmp=True)
    assert done.returncode == 0, done.stderr.decode()
    assert ((private / name).exists(), Path("/tmp", name).exists()) == (True, False)
    assert os.listdir(cell.own) == ["own"]


@linux_only
def test_only_the_users_own_tests_read_more_of_proc_than_the_machines_facts(cell):
    own = [
        "open('/proc/self/status').read()",
        "open('/proc/self/net/dev').read()",
        "os.listdir('/sys/class')",
    ]
    facts = [
        "open('/proc/cpuinfo').read()",
        "open('/proc/stat').read()",
        "os.listdir('/sys/devices/system/cpu')",
    ]
    never = [f"open('/proc/{os.getpid()}/environ').read()", "open('/proc/self/comm', 'w')"]
    assert succeeding(cell, facts + own + never, sees_processes=True) == facts + own
    if cell.sandbox.landlock_abi:
        assert succeeding(cell, facts + own + never) == facts


def test_a_file_inside_the_writable_folder_can_be_truncated(cell):
    cell.python("import os; open('a', 'w').write('text'); os.truncate('a', 1)")
    assert (cell.own / "a").read_text() == "t"


@linux_only
def test_a_subprocess_with_its_own_environment_imports_the_copy_of_an_editable_install(cell):
    real, staged = cell.root / "project/m.py", cell.own / "copy/m.py"
    for path, text in ((real, "print('original')"), (staged, "print('copy')")):
        path.parent.mkdir()
        path.write_text(text)
    installed = f"import sys; sys.path.append({str(real.parent)!r}); import m"
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {installed!r}], env={{}})"
    done = cell.run(sys.executable, "-c", code, hidden=(real.parent,), aliases=((real, staged),))
    assert done.stdout == b"copy\n", done.stderr.decode()
