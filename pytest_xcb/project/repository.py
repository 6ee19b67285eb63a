"""What Git says of a project, and a read-only repository for its staged copy."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pytest_xcb.project.surroundings import Entry, Link
from pytest_xcb.sandbox.git import git

_QUIET = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
_LIST_IGNORED = ("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")
_SHOWN = re.compile(r"objects|refs|packed-refs|reftable|shallow|logs|modules|lfs|description|[A-Z]+_HEAD")
_PERSONAL = re.compile(r"user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|quotepath)")
# These lead outside the copy, or hold credentials.
_NOT_COPIED = re.compile(
    r"(include|includeif|credential|http|gpg)\..*|.*\.gpgsign|extensions\.worktreeconfig|index\.sparse"
    r"|core\.(worktree|bare|fsmonitor|hookspath|excludesfile|attributesfile|sparsecheckout|splitindex)"
)


@dataclass(frozen=True)
class GitView:
    """A repository with the user's history and index, through which nothing of theirs can change."""

    entries: dict[str, Entry]
    """Relative to its `.git` folder."""
    personal: bytes
    """A `~/.gitconfig` with the user's name and defaults."""
    borrowed: tuple[Path, ...]
    """The stores of other repositories in which it keeps objects."""


@dataclass(frozen=True)
class Repository:
    """The work tree that holds a project."""

    top: Path
    folder: Path
    common_folder: Path
    """Differs from `folder` in a linked worktree."""

    @classmethod
    def around(cls, root: Path) -> "Repository | None":
        """None without Git, outside a repository, and in a folder that the repository ignores."""
        if not shutil.which("git") or not any(os.path.lexists(p / ".git") for p in (root, *root.parents)):
            return None
        done = git(root, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir", check=False)
        paths = [(root / line).resolve() for line in os.fsdecode(done.stdout).splitlines()]
        if done.returncode or len(paths) != 3 or not root.is_relative_to(paths[0]):
            return None
        if root != paths[0] and git(root, *_QUIET, "check-ignore", "-q", ".", check=False).returncode == 0:
            return None
        return cls(*paths)

    def view(self, is_copied: Callable[[str], bool], unlisted: Iterable[str]) -> GitView:
        """Paths are relative to `top`. `unlisted` are those that `git status` should say nothing of."""
        entries: dict[str, Entry] = {
            name: Link(str(folder / name))
            for folder in (self.common_folder, self.folder)
            for name in os.listdir(folder)
            if _SHOWN.fullmatch(name) and (folder == self.common_folder or name.endswith("_HEAD"))
        }
        local, personal = self._settings()
        patterns = ("/" + re.sub(r"([][*?\\ ])", r"\\\1", path) for path in unlisted if "\n" not in path)
        entries["info/exclude"] = os.fsencode(
            "\n".join(["__pycache__/", ".pytest_cache/", ".xcb-*", *patterns])
        )
        entries |= {"HEAD": (self.folder / "HEAD").read_bytes(), "config": local}
        if (self.folder / "index").is_file():
            entries["index"] = self._index(is_copied)
        alternates = self.common_folder / "objects/info/alternates"
        stores = os.fsdecode(alternates.read_bytes()).splitlines() if alternates.is_file() else []
        return GitView(
            entries, personal, tuple(self.common_folder / "objects" / line for line in stores if line)
        )

    def _index(self, is_copied: Callable[[str], bool]) -> bytes:
        """The user's, in which a file that we left out does not count as deleted."""
        tracked = _names(git(self.top, *_QUIET, "ls-files", "-z").stdout)
        absent = [path for path in tracked if not is_copied(path) and os.path.lexists(self.top / path)]
        with tempfile.TemporaryDirectory(prefix="xcb-") as folder:
            index = Path(shutil.copy(self.folder / "index", folder))
            if absent or any(self.folder.glob("sharedindex.*")):
                git(
                    self.top,
                    *(*_QUIET, "update-index", "--no-split-index", "--skip-worktree", "-z", "--stdin"),
                    input=b"".join(os.fsencode(path) + b"\0" for path in absent),
                    variables={"GIT_INDEX_FILE": str(index)},
                    check=False,  # It refuses files in conflict, and then they show as deleted.
                )
            return index.read_bytes()

    def _settings(self) -> tuple[bytes, bytes]:
        words = _names(git(self.top, "config", "--list", "--show-scope", "-z", check=False).stdout)
        local, personal = [], []
        for scope, setting in zip(words[::2], words[1::2], strict=False):
            key, has_value, value = setting.partition("\n")
            line = _setting(key, value if has_value else "true")
            if scope in ("local", "worktree") and not _NOT_COPIED.fullmatch(key):
                local.append(line)
            elif _PERSONAL.fullmatch(key):
                personal.append(line)
        return os.fsencode("".join(local)), os.fsencode("".join(personal))


def ignored_in(folder: Path, *, tracked: bool) -> set[str]:
    """The outermost files and folders that Git ignores. Outside a repository, `.gitignore` alone decides."""
    if tracked:
        listing = git(folder, *_QUIET, *_LIST_IGNORED, check=False)
    elif shutil.which("git") and (folder / ".gitignore").is_file():
        with tempfile.TemporaryDirectory(prefix="xcb-") as empty:
            git(Path(empty), "init", "--quiet", "--bare", "--template=")
            listing = git(folder, *_QUIET, f"--git-dir={empty}", "--work-tree=.", *_LIST_IGNORED)
    else:
        return set()
    return {name.rstrip("/") for name in _names(listing.stdout)}


def without_ignored(folder: Path, paths: Sequence[str]) -> list[str]:
    """Paths are relative to `folder`. If Git ignores that folder itself, only its own `.gitignore` counts."""
    ignored = ignored_in(folder, tracked=Repository.around(folder) is not None) if paths else set()
    return [path for path in paths if ignored.isdisjoint([path, *map(str, PurePosixPath(path).parents)])]


def _names(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]


def _setting(key: str, value: str) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    return f"[{section}{' ' + quoted(subsection) if subsection else ''}]\n{name} = {quoted(value)}\n"
