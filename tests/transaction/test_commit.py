import os

import pytest

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.transaction import FileChange, commit, revision, writer


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "workspace"
    folder.mkdir()
    (folder / "kept.txt").write_bytes(b"kept")
    (folder / "old.txt").write_bytes(b"old")
    return folder


def tree(root):
    return {str(p.relative_to(root)): p.read_bytes() if p.is_file() else None for p in root.rglob("*")}


def refused(root, changes):
    with pytest.raises(XcbError) as raised:
        commit(root, changes)
    return raised.value.diagnostic.code, raised.value.diagnostic.subjects


EVERY_KIND = [
    FileChange("a/b/new.txt", None, b"new"),
    FileChange("old.txt", revision(b"old"), None),
    FileChange("kept.txt", revision(b"kept"), b"edited"),
]


def test_files_are_added_edited_and_removed_and_nothing_else_is_left(root):
    commit(root, EVERY_KIND)
    assert tree(root) == {"a": None, "a/b": None, "a/b/new.txt": b"new", "kept.txt": b"edited"}


def test_a_file_system_without_hard_links_works_too(root, monkeypatch):
    def no_links(*_, **__):
        raise PermissionError

    monkeypatch.setattr(os, "link", no_links)
    commit(root, EVERY_KIND[1:])
    assert tree(root) == {"kept.txt": b"edited"}


@pytest.mark.parametrize(
    ("before", "mode", "after"), [(0o600, None, 0o600), (0o755, None, 0o755), (0o640, 0o750, 0o750)]
)
def test_an_edit_keeps_the_permissions_unless_it_has_its_own(root, before, mode, after):
    (root / "kept.txt").chmod(before)
    commit(root, [FileChange("kept.txt", revision(b"kept"), b"edited", mode)])
    assert (root / "kept.txt").stat().st_mode & 0o777 == after


@pytest.mark.parametrize("edited", ["kept.txt", "old.txt", "a/b/new.txt"])
def test_one_edit_by_the_user_stops_every_change(root, edited):
    (root / edited).parent.mkdir(parents=True, exist_ok=True)
    (root / edited).write_bytes(b"mine")
    before = tree(root)
    assert refused(root, EVERY_KIND) == ("WORKSPACE_CONFLICT", (edited,))
    assert tree(root) == before


@pytest.mark.parametrize("edited", ["kept.txt", "old.txt", "late.txt"])
def test_an_edit_saved_after_the_check_still_wins(root, monkeypatch, edited):
    check = writer.conflicts

    def check_then_edit(*arguments):
        found = check(*arguments)
        (root / edited).write_bytes(b"mine")
        return found

    monkeypatch.setattr(writer, "conflicts", check_then_edit)
    before = tree(root)
    assert refused(root, [*EVERY_KIND, FileChange("late.txt", None, b"x")]) == (
        "WORKSPACE_CONFLICT",
        (edited,),
    )
    assert tree(root) == {**before, edited: b"mine"}


def test_a_file_that_the_user_removed_is_not_brought_back(root):
    (root / "kept.txt").unlink()
    assert refused(root, EVERY_KIND) == ("WORKSPACE_CONFLICT", ("kept.txt",))


@pytest.mark.parametrize(
    "path",
    [
        "../out.txt",
        "a/../../out.txt",
        "{outside}/out.txt",
        ".git/hooks/x",
        "sub/.GIT/config",
        "",
        "a\0b",
        "a/.xcb-journal",
    ],
)
def test_a_path_cannot_lead_out_or_into_git(root, tmp_path, path):
    before = tree(tmp_path)
    change = FileChange(path.format(outside=tmp_path), None, b"x")
    assert refused(root, [change])[0] == "WORKSPACE_PATH_UNSAFE"
    assert tree(tmp_path) == before


@pytest.mark.parametrize(
    "change",
    [
        FileChange("folder/new.txt", None, b"x"),
        FileChange("folder/theirs.txt", revision(b"theirs"), None),
        FileChange("file", revision(b"theirs"), b"x"),
        FileChange("dangling", None, b"x"),
    ],
    ids=lambda change: change.path,
)
def test_no_link_is_followed(root, tmp_path, change):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "theirs.txt").write_bytes(b"theirs")
    (root / "folder").symlink_to(outside)
    (root / "file").symlink_to(outside / "theirs.txt")
    (root / "dangling").symlink_to(outside / "absent")
    assert refused(root, [change]) == ("WORKSPACE_PATH_UNSAFE", (change.path,))
    assert tree(outside) == {"theirs.txt": b"theirs"}


def test_an_edit_does_not_write_through_a_hard_link(root, tmp_path):
    os.link(root / "kept.txt", tmp_path / "outside.txt")
    commit(root, EVERY_KIND)
    assert (tmp_path / "outside.txt").read_bytes() == b"kept"
