"""What a change is, by real Git, in the checkouts that CI systems and large repositories make."""

import shutil

import pytest

from pytest_xcb.scan.gitdiff import FileEdit, GitDiff, compare_texts
from tests.support.contracts import commit, git, refused, write

LINES = b"".join(b"value_%d = %d\n" % (n, n) for n in range(10))


def test_committed_staged_untracked_and_outside_files_are_all_in_the_change(tmp_path):
    files = {"app/a.py": "1", "app/b.py": "1", "app/same.py": "1", "lib/c.py": "1", ".gitignore": "*.log"}
    base = commit(tmp_path, "Base", files)
    commit(tmp_path, "Edit", {"app/a.py": "2"})
    write(tmp_path, {"app/b.py": None, "app/né w.py": "1", "app/x.log": "", "lib/c.py": "2"})
    git(tmp_path, "config", "diff.relative", "true")
    diff = GitDiff(tmp_path / "app", base)
    existed = {path: diff.existed(path) for path in diff.paths}
    assert existed == {"a.py": True, "b.py": True, "né w.py": False, "../lib/c.py": True}
    assert diff.read("../lib/c.py") == b"1"


def test_a_base_file_that_a_partial_clone_cannot_fetch_is_an_error(tmp_path):
    origin = tmp_path / "origin"
    commit(origin, "Base", {"test_a.py": "strong"})
    commit(origin, "Gut", {"test_a.py": "weak"})
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", origin.as_uri(), "clone")
    shutil.rmtree(origin)
    with refused("GIT_FAILED", "test_a.py", "partial clone"):
        GitDiff(tmp_path / "clone", "HEAD^1").read("test_a.py")


def test_the_base_is_read_through_its_filters(tmp_path):
    commit(tmp_path, "Start", {".gitattributes": "*.json filter=store"})
    for step in ("clean", "smudge"):
        git(tmp_path, "config", f"filter.store.{step}", "tr a-z n-za-m")
    commit(tmp_path, "Base", {"cases.json": "data"})
    assert git(tmp_path, "cat-file", "blob", "HEAD:cases.json") == b"qngn"
    assert GitDiff(write(tmp_path, {"cases.json": "less"}), "HEAD").read("cases.json") == b"data"


def test_a_sparse_checkout_has_removed_nothing(tmp_path):
    commit(tmp_path, "Base", {"app/a.py": "", "contracts/fees/contract.toml": ""})
    git(tmp_path, "sparse-checkout", "set", "app")
    assert not (tmp_path / "contracts").exists()
    assert GitDiff(tmp_path, "HEAD").paths == set()


@pytest.fixture
def outer(tmp_path):
    commit(tmp_path / "inner", "Start", {"m.py": "old"})
    commit(tmp_path / "outer", "Start", {"a.py": ""})
    git(tmp_path / "outer", "-c", "protocol.file.allow=always", "submodule", "add", "-q", "../inner", "lib")
    commit(tmp_path / "outer", "Add lib", {})
    return tmp_path / "outer"


def test_a_submodule_is_compared_inside(outer):
    assert GitDiff(outer, "HEAD^").paths == {".gitmodules", "lib/m.py"}
    diff = GitDiff(write(outer, {"lib/m.py": "new", "lib/more.py": ""}), "HEAD")
    assert (diff.paths, diff.read("lib/m.py"), diff.uncompared) == ({"lib/m.py", "lib/more.py"}, b"old", [])


def test_a_submodule_that_moved_and_is_not_checked_out_is_named(outer):
    commit(outer / "lib", "Edit", {"m.py": "new"})
    commit(outer, "Move lib", {})
    git(outer, "submodule", "deinit", "-q", "-f", "lib")
    assert GitDiff(outer, "HEAD^").uncompared == ["lib"]


def test_renames_and_lines_are_gits_own_whatever_the_line_ends():
    edited = LINES.replace(b"= 3", b"= -3").replace(b"value_7 = 7\n", b"") + b"@@ -1 +1 @@\n"
    before = {"old.py": LINES, "gone.py": b"x\n", "ends.py": b"a\nb\n"}
    after = {"new.py": edited, "added.py": b"y\nz", "ends.py": b"a\r\nb", "empty.py": b""}
    assert compare_texts(before, after) == {
        "new.py": FileEdit("old.py", {4, 10}),
        "added.py": FileEdit(None, {1, 2}),
        "ends.py": FileEdit("ends.py", set()),
        "empty.py": FileEdit(None, set()),
    }
