import socket
import sys

import pytest

from pytest_xcb.sandbox import backends
from pytest_xcb.sandbox.launcher import PIPE, launch
from pytest_xcb.sandbox.policy import HiddenPaths


@pytest.fixture
def with_hidden_paths(tmp_path):
    for name in ("project/faults/one", "project/reference.py", "project/code.py", "login/auth", "home/keep"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{name}\n")
    (tmp_path / "home/auth").symlink_to(tmp_path / "login/auth")
    hidden = tuple(tmp_path / "project" / name for name in ("faults", "reference.py", "absent"))

    def start(*argv):
        options = {"env": {"PATH": "/usr/bin:/bin"}, "cwd": tmp_path, "stdout": PIPE}
        with launch(argv, policy=HiddenPaths(hidden), **options) as child:
            return child.stdout.read().decode(), child.enforced

    return start


@pytest.fixture
def only(sandbox, monkeypatch):
    monkeypatch.setattr(backends, "candidates", lambda: [sandbox])


@pytest.mark.usefixtures("only")
def test_hidden_files_cannot_be_read_or_changed(with_hidden_paths, tmp_path):
    script = """cd project; cat faults/one reference.py code.py "/proc/$PPID/root$PWD/faults/one"
        echo x > reference.py; echo x > faults/two; rm -f faults/one
        ln faults/one ../home/l; cat ../home/l"""
    assert with_hidden_paths("sh", "-c", script) == ("project/code.py\n", True)
    assert [path.name for path in (tmp_path / "project/faults").iterdir()] == ["one"]
    assert (tmp_path / "project/reference.py").read_text() == "project/reference.py\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.usefixtures("only")
def test_a_cli_keeps_its_network_proc_and_login_file(with_hidden_paths, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"""if True:
            import _socket, os
            _socket.socket().connect({server.getsockname()})
            open('home/auth', 'w').write('refreshed')
            open('home/new', 'w'); os.rename('home/new', 'login/new')
            print(open('/proc/self/status').read(4))
        """
        assert with_hidden_paths(sys.executable, "-S", "-c", code) == ("Name\n", True)
    assert (tmp_path / "login/auth").read_text() == "refreshed"


def test_where_nothing_can_enforce_it_the_child_says_so(with_hidden_paths, monkeypatch):
    monkeypatch.setattr(backends, "candidates", list)
    assert with_hidden_paths("cat", "project/faults/one") == ("project/faults/one\n", False)
