import itertools
import json
import os
import signal

import pytest

from pytest_xcb.project.catalog import JOURNAL
from pytest_xcb.transaction import FileChange, commit, recover, revision
from tests.support.contracts import contents, refused, write
from tests.support.killing import after_each_write, kill_at

OLD = {"edited": b"old", "gone/file": b"gone"}
CHANGES = [
    FileChange("a/b/new", None, b"new"),
    FileChange("edited", revision(b"old"), b"edited"),
    FileChange("gone/file", revision(b"gone"), None),
]
BEFORE = OLD | {"gone": False}
AFTER = {"a": False, "a/b": False, "a/b/new": b"new", "edited": b"edited"}


def killed(root, number, action):
    """Whether `action` made that many writes, and was killed after the last."""
    if not (pid := os.fork()):
        try:
            after_each_write(root, kill_at(number))
            action(root)
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


def change(root):
    commit(root, CHANGES, removed_folders=["gone"])


def each_kill(folder):
    for number in itertools.count(1):
        root = write(folder / str(number), OLD)
        if not killed(root, number, change):
            assert number > 8
            return
        yield root


@pytest.fixture(params=["hard links", "no hard links"])
def file_system(request, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


def test_a_recovery_that_is_itself_killed_after_each_write_still_gets_there(tmp_path, file_system):
    results = []
    for root in each_kill(tmp_path):
        while killed(root, 1, recover):
            pass
        results.append(contents(root))
    undone = results.count(BEFORE)
    assert 0 < undone < len(results) and results[undone:] == [AFTER] * (len(results) - undone)


def test_what_the_user_saves_after_a_kill_stands(tmp_path, file_system):
    mine = dict.fromkeys(["a/b/new", "edited", "gone/file"], b"mine")
    for root in each_kill(tmp_path):
        recover(write(root, mine))
        assert {path: data for path, data in contents(root).items() if data} == mine


def test_the_users_own_copy_of_a_new_file_is_not_taken_for_ours(tmp_path):
    root = next(root for root in each_kill(tmp_path) if "swapping" in (root / JOURNAL).read_text())
    assert not (root / "a/b/new").exists()
    recover(write(root, {"a/b/new": b"new"}))
    assert (root / "a/b/new").read_bytes() == b"new"


def test_the_next_transaction_recovers_first(tmp_path):
    root = next(root for root in each_kill(tmp_path) if (root / "edited").read_bytes() == b"edited")
    change(root)
    assert contents(root) == AFTER


@pytest.mark.parametrize("text", ["", '{"format": 1, "ste', '{"format": 1}\n"swap'])
def test_a_line_that_was_cut_short_does_not_count(tmp_path, text):
    assert len(recover(write(tmp_path, OLD | {JOURNAL: text}))) == 1
    assert contents(tmp_path) == BEFORE


def planted(path, token="0" * 12):
    step = {"path": path, "before": None, "after": revision(b"old"), "token": token}
    return json.dumps({"format": 1, "steps": [step]}) + '\n"swapping"\n'


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("<<<\n", "WRITE_UNFINISHED"),
        (planted("../edited"), "WRITE_UNFINISHED"),
        (planted("x", token="/../../edited"), "WRITE_UNFINISHED"),
        ('{"format": 2}\n', "FORMAT_TOO_NEW"),
    ],
    ids=["damaged", "path", "token", "newer"],
)
def test_a_journal_that_cannot_be_trusted_changes_nothing(tmp_path, text, code):
    before = contents(write(tmp_path, OLD | {f"project/{JOURNAL}": text}))
    with refused(code, JOURNAL):
        recover(tmp_path / "project")
    assert contents(tmp_path) == before
