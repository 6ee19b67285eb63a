"""The user's own Git, unconfined, and never waiting for a person."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.sandbox import GIT_DISTRUSTS_OWNER, GIT_FAILED, GIT_MISSING, NOT_COMMITTED
from pytest_xcb.sandbox.launcher import Completed, run_trusted

_TIMEOUT_SECONDS = 120
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_PAGER": "cat", "LC_ALL": "C"}
# A hook that runs pytest has these set, and they would point every command at the hook's repository.
_OF_ANOTHER_REPOSITORY = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}
# The pytest that runs us makes these before we can look.
_UNTRACKED_CACHE = re.compile(rb"\?\? (.*/)?(__pycache__/|\.pytest_cache/|[^/]*\.pyc$)")
_OTHER_OWNER = re.compile(
    rb"fatal: (?:detected dubious ownership in repository at|unsafe repository) \(?'(.*)'"
)


def git(
    cwd: Path,
    *args: str,
    input: bytes = b"",
    check: bool = True,
    program: Path | None = None,
    variables: Mapping[str, str] | None = None,
) -> Completed:
    """With `check`, a failure is an error. So are a missing Git and a refused owner, in any case."""
    found = program or shutil.which("git")
    if found is None:
        raise GIT_MISSING.error()
    env = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
    env.update(variables or {})
    argv = [os.path.abspath(found), *args]
    try:
        done = run_trusted(argv, env=env | _UNATTENDED, cwd=cwd, input=input, timeout=_TIMEOUT_SECONDS)
    except OSError as error:
        raise GIT_FAILED.error(detail=f"Git could not be started: {error.strerror}.") from error
    if done.returncode and (refused := _OTHER_OWNER.match(done.stderr)):
        raise GIT_DISTRUSTS_OWNER.error(os.fsdecode(refused[1]))
    if done.timed_out or (check and done.returncode):
        command = next((word for word in args if word.replace("-", "").isalpha() and word[0] != "-"), "")
        ending = "did not end in time" if done.timed_out else f"ended with status {done.returncode}"
        raise GIT_FAILED.error(detail=f"`git {command}` {ending}.")
    return done


def head_commit(project: Path) -> str | None:
    """None without Git, outside a repository, and before the first commit."""
    if shutil.which("git") is None:
        return None
    done = git(project, "rev-parse", "--verify", "--quiet", "HEAD^{commit}", check=False)
    return None if done.returncode else done.stdout.decode().strip()


def dated_head(project: Path) -> tuple[str, int] | None:
    """The commit and its time. None where Git cannot tell, for whatever reason."""
    with suppress(XcbError, ValueError):
        seconds, commit = git(
            project, "rev-list", "--timestamp", "--max-count=1", "HEAD", "--"
        ).stdout.split()
        return commit.decode(), int(seconds)
    return None


def is_tracked(path: Path) -> bool:
    """In any spelling of its name. Where there is a repository and Git cannot tell, it may be."""
    if not any(os.path.lexists(folder / ".git") for folder in path.parents):
        return False
    with suppress(XcbError):
        return bool(git(path.parent, "ls-files", "--", f":(icase,literal){path.name}").stdout)
    return True


def require_clean_commit(project: Path, ignore: Sequence[Path] = ()) -> str:
    """The commit, if no file under `project` is changed or untracked, apart from those under `ignore`."""
    place = git(project, "rev-parse", "--show-prefix", check=False)
    commit = head_commit(project)
    if place.returncode or commit is None:
        raise NOT_COMMITTED.error(detail="Git finds no commit here. A new project needs `git init` first.")
    prefix = os.fsdecode(place.stdout).removesuffix("\n")
    listing = git(project, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--", ".")
    entries = [entry for entry in listing.stdout.split(b"\0") if entry and not _UNTRACKED_CACHE.match(entry)]
    names = [os.fsdecode(entry[3:]).removeprefix(prefix) for entry in entries]
    root = project.resolve()
    ignored = [(root / path).resolve() for path in ignore]
    if dirty := {name for name in names if not any((root / name).is_relative_to(path) for path in ignored)}:
        raise NOT_COMMITTED.error(*sorted(dirty))
    if not git(project, "ls-files", "--", ".").stdout:
        raise NOT_COMMITTED.error(detail="The repository around the project tracks none of its files.")
    return commit
