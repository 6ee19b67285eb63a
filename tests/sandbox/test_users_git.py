import pytest

from pytest_xcb.diagnostics.core import XcbError
from pytest_xcb.sandbox.git import git, head_commit, require_clean_commit


@pytest.fixture(autouse=True)
def no_personal_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))


@pytest.fixture
def project(tmp_path):
    """A folder inside a repository."""
    (tmp_path / "app").mkdir()
    (tmp_path / "app/code.py").write_text("one")
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    git(tmp_path, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "First")
    return tmp_path / "app"


def refusal(call, *arguments):
    with pytest.raises(XcbError) as caught:
        call(*arguments)
    return caught.value.diagnostic


def test_changed_and_untracked_files_are_named(project):
    (project / "code.py").write_text("two")
    (project / "new").mkdir()
    (project / "new/café x.py").touch()
    diagnostic = refusal(require_clean_commit, project)
    assert (diagnostic.code, diagnostic.subjects) == ("NOT_COMMITTED", ("code.py", "new/café x.py"))


def test_ignored_folders_caches_and_the_rest_of_the_repository_do_not_count(project):
    (project / "reports").mkdir()
    (project / "reports/report.json").touch()
    (project / "__pycache__").mkdir()
    (project / "__pycache__/code.pyc").touch()
    (project.parent / "elsewhere").touch()
    commit = git(project, "rev-parse", "HEAD").stdout.decode().strip()
    assert require_clean_commit(project, [project / "reports"]) == head_commit(project) == commit


def test_a_project_that_its_repository_ignores_is_not_committed(project):
    (project / "scratch").mkdir()
    (project / "scratch/.gitignore").write_text("*")
    assert refusal(require_clean_commit, project / "scratch").code == "NOT_COMMITTED"


def test_no_repository_means_no_commit(tmp_path):
    assert head_commit(tmp_path) is None
    assert refusal(require_clean_commit, tmp_path).code == "NOT_COMMITTED"


def test_a_hooks_variables_do_not_redirect_git(project, monkeypatch):
    monkeypatch.setenv("GIT_DIR", "/nonexistent")
    assert head_commit(project)


def test_a_failure_names_the_command_and_quotes_nothing(project):
    diagnostic = refusal(git, project, "show", "canary")
    assert (diagnostic.code, diagnostic.detail) == ("GIT_FAILED", "`git show` ended with status 128.")
    assert git(project, "show", "canary", check=False).returncode == 128


def test_a_missing_git_has_its_own_code(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project))
    assert refusal(git, project, "status").code == "GIT_MISSING"
    assert head_commit(project) is None


@pytest.mark.parametrize("call", [head_commit, require_clean_commit])
def test_a_repository_of_another_user_is_named_with_the_command_that_trusts_it(project, monkeypatch, call):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    diagnostic = refusal(call, project)
    assert (diagnostic.code, diagnostic.subjects) == ("GIT_DISTRUSTS_OWNER", (str(project.parent),))
    assert "safe.directory" in diagnostic.next_action
