"""What `Project` makes of a folder."""

import os
import subprocess
import tracemalloc
import zipfile

import pytest

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.project.model import Project
from pytest_xcb.project.settings import ProjectSettings
from pytest_xcb.project.surroundings import Folder, Link
from pytest_xcb.runner.stage import Stage, tree_of
from pytest_xcb.sandbox.services import Service
from tests.support.trees import commit, git, write


def sparse(path, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)


@pytest.mark.parametrize("under_git", [True, False])
def test_ignored_files_are_copied_and_known(tmp_path, under_git):
    write(tmp_path, {".gitignore": "local.py\nvar/\n*.log\n", "app.py": ""})
    if under_git:
        commit(tmp_path)
    write(tmp_path, {"local.py": "", "var/db": "", "new/a.log": "", "new/b.py": ""})
    project = Project.read(tmp_path)
    assert project.ignored & project.files.keys() == {"local.py", "var/db", "new/a.log"}
    assert project.files.keys() - project.ignored == {".gitignore", "app.py", "new/b.py"}


def test_a_candidate_gets_no_key_archive_backup_dot_folder_or_git(tmp_path):
    private = {"tests/server.key": "", ".env": "", ".data/table": "", "app.py.bak": "", "build/app.py": ""}
    write(tmp_path, {"app.py": "", **private})
    with zipfile.ZipFile(tmp_path / "tests/old.zip", "w") as archive:
        archive.writestr("test_app.py", "")
    (tmp_path / "spool").mkdir()
    (tmp_path / "settings").symlink_to(".env")
    commit(tmp_path)
    project = Project.read(tmp_path)
    assert project.files.keys() == {"app.py", "tests/old.zip", *private}
    assert project.public_files.keys() == {"app.py"}
    assert project.for_candidate().entries == {"spool": Folder()}
    assert project.for_candidate().access.readable == ()


def test_large_and_ignored_data_is_not_read(tmp_path):
    write(
        tmp_path,
        {".gitignore": "data/\nmany/\nnode_modules\n", "data/notes.txt": "", "node_modules/a/b.js": ""},
    )
    write(tmp_path, {f"many/{number}": "" for number in range(600)})
    commit(tmp_path)
    for name in ("data/train.parquet", "data/raw/part", "model.bin"):
        sparse(tmp_path / name, 4 << 30)
    tracemalloc.start()
    project = Project.read(tmp_path)
    own, candidate = project.for_own_tests(inherit_env=False), project.for_candidate()
    assert project.public_files.keys() == {".gitignore", "data/notes.txt"}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    in_place = ["data/raw", "data/train.parquet", "many", "model.bin", "node_modules"]
    assert project.entries == {name: Link(str(tmp_path / name)) for name in in_place}
    assert {tmp_path / name for name in in_place} <= set(own.access.readable)
    assert candidate.access.readable == (tmp_path / "model.bin",)
    assert peak < 5 << 20


def test_include_copies_and_exclude_leaves_out(tmp_path):
    config = "[pytest]\nxcb_include = data/deep/app.db\nxcb_exclude =\n  *.mp4\n  my docs/\n"
    write(tmp_path, {"pytest.ini": config, ".gitignore": "data", "my docs/a": "", "clips/a.mp4": ""})
    for name in ("data/deep/app.db", "data/deep/other.db"):
        sparse(tmp_path / name, 5 << 20)
    project = Project.read(tmp_path)
    assert project.files.keys() == {"pytest.ini", ".gitignore", "data/deep/app.db"}
    assert project.entries.keys() == {"data/deep/other.db"}


def test_a_linked_worktree_is_left_out(tmp_path):
    commit(write(tmp_path, {"app.py": ""}))
    git(tmp_path, "worktree", "add", "-q", "trees/feature")
    assert Project.read(tmp_path).files.keys() == {"app.py"}


@pytest.mark.parametrize("linked", [False, True])
def test_the_copys_git_answers_as_the_users_does(tmp_path, linked):
    real = write(tmp_path / "real", {"app/m.py": "1", "app/run": "", "docs/a.txt": "", ".gitignore": "*.log"})
    (real / "app/run").chmod(0o755)
    (real / "app/alias").symlink_to("m.py")
    commit(real)
    git(real, "tag", "v1")
    git(real, "remote", "add", "origin", 'odd "name"')
    if linked:
        git(real, "worktree", "add", "-q", "-b", "feature", str(real := tmp_path / "linked"))
    write(real, {"app/m.py": "2", "app/new.py": "", "app/a.log": ""})
    project = Project.read(real / "app")
    own = project.for_own_tests(inherit_env=False)
    stage = Stage(tmp_path / "stage")

    def from_top(mapping):
        return {os.path.normpath(f"app/{path}"): value for path, value in mapping.items()}

    stage.prepare(tree_of(from_top({**own.entries, **project.files}), from_top(own.modes)), {})
    questions = "status --short", "describe --tags --dirty", "ls-files", "diff", "log -- .", "remote -v"
    for question in (*questions, "rev-parse --show-prefix --abbrev-ref HEAD"):
        assert git(stage.project / "app", *question.split()) == git(real / "app", *question.split())
    assert subprocess.check_output(["cat", "../docs/a.txt", "alias"], cwd=stage.project / "app") == b"2"


def test_only_the_imported_siblings_are_copied(tmp_path):
    packages = {"app/m.py": "", "lib/pyproject.toml": "", "lib/src/shared/__init__.py": "", "other/o.py": ""}
    commit(write(tmp_path, packages))
    project = Project.read(tmp_path / "app", ProjectSettings(shell={"PYTHONPATH": f"{tmp_path}/lib/src"}))
    assert project.files.keys() == {"m.py", "../lib/pyproject.toml", "../lib/src/shared/__init__.py"}
    assert (project.siblings, project.pythonpath) == (("../lib",), ("../lib/src",))
    assert project.for_own_tests(inherit_env=False).entries["../other"] == Link(str(tmp_path / "other"))
    assert project.public_files.keys() == {"m.py"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\nxcb_env =\n  ONE, ABSENT\n  TWO=a b=c\nxcb_services = db:1 [::1]:2\n"),
        ("tox.ini", "\ufeff[pytest]\r\nxcb_env = ONE\r\n  TWO=a b=c \r\nxcb_services =\r\n DB:1\r\n [::1]:2"),
        (
            "pyproject.toml",
            '[tool.pytest.ini_options]\nxcb_env = ["ONE", "TWO=a b=c"]\nxcb_services = ["db:1", "[::1]:2"]',
        ),
    ],
)
def test_a_candidate_gets_only_named_variables_and_plain_configuration(tmp_path, monkeypatch, name, text):
    for variable in ("ONE", "TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "DJANGO_SETTINGS_MODULE"):
        monkeypatch.setenv(variable, "value")
    for variable in ("TZ", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(variable, raising=False)
    project = Project.read(write(tmp_path, {name: text}))
    candidate = project.for_candidate()
    assert dict(candidate.access.variables) == {
        "ONE": "value",
        "TWO": "a b=c",
        "DJANGO_SETTINGS_MODULE": "value",
    }
    assert candidate.access.services == (Service("db", 1), Service("::1", 2))
    assert "TOKEN" in candidate.withheld
    inherited = dict(project.for_own_tests(inherit_env=True).access.variables)
    assert (inherited["TOKEN"], inherited.get("CLAUDE_CODE_OAUTH_TOKEN")) == ("value", None)
    assert "value" not in repr((project, candidate))


def test_a_value_without_a_name_is_refused_and_not_repeated(tmp_path):
    with pytest.raises(XcbError, match="VARIABLE_INVALID") as caught:
        ProjectSettings.configured(tmp_path, env=["pg://u:secret@db/x"])
    assert "secret" not in str(caught.value)
