"""A jail on a folder of the user's own: exceptions inside it, and the machine's network."""

import socket

import pytest

from pytest_xcb.sandbox import grants, seatbelt
from pytest_xcb.sandbox.policy import Jail
from tests.support.contracts import write


@pytest.fixture
def sharing(cell):
    if not cell.sandbox.shares_folders:
        with pytest.raises(ValueError, match="cannot enforce"):
            cell.run("true", network=True)
        pytest.skip("this back end refuses such a jail")
    return cell


def test_covered_and_read_only_paths_stay_as_they_are(sharing):
    own = write(sharing.own, {"secret": "s", "hidden/file": "h", "outer/config": "c", "outer/free": ""})
    script = """cat secret hidden/file outer/config; echo x > outer/free; echo x > new
        for path in secret hidden/file outer/config; do echo x > $path; chmod 777 $path; rm -f $path; done
        mv outer moved; mv hidden moved; ln secret linked"""
    policy = {"covered": (own / "secret", own / "hidden"), "read_only": (own / "outer/config",)}
    assert sharing.run("sh", "-c", script, **policy).stdout == b"c"
    files = {str(path.relative_to(own)): path.read_text() for path in own.rglob("*") if path.is_file()}
    assert files == {
        "secret": "s",
        "hidden/file": "h",
        "outer/config": "c",
        "outer/free": "x\n",
        "new": "x\n",
    }


def test_only_a_jail_with_the_network_reaches_the_machines_loopback(sharing):
    code = "import socket, sys; print(socket.socket().connect_ex(('127.0.0.1', int(sys.argv[1]))) == 0)"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reached = [sharing.python(code, listener.getsockname()[1], network=given) for given in (False, True)]
    assert reached == ["False", "True"]


def test_seatbelt_denies_the_exceptions_after_it_allows_their_folder(tmp_path):
    own = write(tmp_path.resolve(), {"a/secret": "", "config": ""})
    jail = Jail((own,), covered=(own / "a/secret",), read_only=(own / "config",))
    text, paths = seatbelt.jail_profile(grants.jail_view(jail))
    rules = [line for line in text.splitlines() if "(param" in line]
    last = {path: rule.rpartition(" (param")[0] for path, rule in zip(paths, rules, strict=True)}
    assert [last[str(own / path)] for path in ("a/secret", "config", "a")] == [
        "(deny file-read* file-write* file-map-executable (subpath",
        "(deny file-write* (subpath",
        "(deny file-write-unlink (literal",
    ]
    assert "remote ip" not in text
