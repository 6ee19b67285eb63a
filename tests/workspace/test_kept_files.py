"""A command's publication keeps permissions, and the bytes that Git could not give back."""

import os

from pytest_xcb.accounts import state_folder
from tests.support.accounts import xcb
from tests.support.contracts import commit, contents, git, write


def shell(script):
    result = xcb("exec", "--json", "--", "sh", "-c", script)
    assert result.status == 0, result.out
    return result.json


def kept(result):
    files = contents(state_folder(None) / result["kept"] / "files")
    return {path: data.decode() for path, data in files.items() if data}


def test_only_what_git_does_not_have_is_kept(checkout):
    commit(checkout, "Start", {"clean": "committed", "edited": "committed", "staged": "committed"})
    write(checkout, {"edited": "unsaved", "staged": "in the index", "data/new": "untracked"})
    git(checkout, "add", "staged")
    assert kept(shell("echo | tee clean edited staged; rm -r data")) == {
        "edited": "unsaved",
        "data/new": "untracked",
    }
    git(checkout, "add", "-A")
    assert shell("rm clean; touch more")["kept"] is None


def test_the_only_copy_outlives_an_edit_whose_backup_is_discarded(checkout):
    write(checkout, {"notes.txt": "my only copy"})
    result = xcb("exec", "--", "sed", "-i.bak", "s/only copy/gone/", "notes.txt")
    [copy] = state_folder(None).glob("kept/*/files/notes.txt")
    assert (result.status, copy.read_text()) == (0, "my only copy")
    assert str(copy.parents[1]) in result.err


def test_permissions_arrive_as_the_command_left_them(checkout):
    write(checkout, dict.fromkeys(["private", "token", "edited", "folder/file"], "x"))
    for name, mode in {"private": 0o600, "edited": 0o640, "folder": 0o700}.items():
        os.chmod(name, mode)
    shell(
        "echo y > edited; cp -p private copy; mv private moved; chmod 600 token; mv folder renamed;"
        "umask 077; echo > new"
    )
    expected = dict.fromkeys(["copy", "moved", "token", "new"], 0o600) | {"edited": 0o640, "renamed": 0o700}
    assert {name: os.stat(name).st_mode & 0o777 for name in os.listdir()} == expected
