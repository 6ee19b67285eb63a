"""What a native command may do to the workspace's repository: commit and push, but not make Git run code."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.diagnostics.sandbox import GIT_FAILED
from pytest_xcb.workspace.hostgit import HostGit
from pytest_xcb.workspace.withheld import WorkspaceListing
from pytest_xcb.workspace.withheld_record import Identity

# `commondir` moves all the others, and `modules` holds the submodules' own.
_SETTINGS = (
    "config",
    "config.worktree",
    "hooks",
    "commondir",
    "gitdir",
    "modules",
    "objects/info/alternates",
)
_INCLUDE = re.compile(r"include(if\..*)?\.path")
_WILDCARD = re.compile(r"[\\*?\[ ]")
_CREDENTIAL = re.compile(
    r"://([^/@\s]*:[^/@\s]+|(gh[a-z]_|github_pat_|glpat-)[^/@\s]+|\w{32,})@|\.extraheader\n"
)
_GITLINK = "160000"


@dataclass(frozen=True)
class GitFolders:
    """The Git folders of a checkout whose top is the workspace, or lies in it."""

    git: HostGit
    own: Path
    common: Path
    """Differs from `own` in a linked worktree."""

    @classmethod
    def of(cls, git: HostGit) -> "GitFolders":
        own, common = (
            (git.folder / os.fsdecode(git("rev-parse", option).stdout.removesuffix(b"\n"))).resolve()
            for option in ("--git-dir", "--git-common-dir")
        )
        return cls(git, own, common)

    def require_in_place(self) -> None:
        """Its folders become writable, and an earlier command may have led Git to another repository's."""
        usual = self.git.folder / ".git"
        if usual.is_dir() and {self.own, self.common} != {usual.resolve()}:
            detail = "Git does not use this folder's `.git`. Look at `.git/HEAD` and `.git/commondir`."
            raise GIT_FAILED.error(detail=detail)

    def require_no_credential(self) -> None:
        """In any configuration file that a command could read, a submodule's too."""
        files = self.common.glob("modules/**/config")
        for scope in ((), *(("--file", str(file)) for file in files if file.is_file())):
            listing = self.git("config", *scope, "--list", "-z", "--show-scope", check=False).stdout
            fields = os.fsdecode(listing).split("\0")
            for source, setting in zip(fields[::2], fields[1::2], strict=False):
                if (scope or source in ("local", "worktree")) and _CREDENTIAL.search(setting):
                    raise codes.NATIVE_GIT_HOLDS_SECRET.error()

    def gitlinks(self) -> list[str]:
        """The folders in which `git status` runs another Git, under that folder's own configuration."""
        entries = self.git.entries("ls-files", "--stage", "-z")
        return [entry.partition("\t")[2] for entry in entries if entry.startswith(_GITLINK)]

    def excludes(self, withheld: Iterable[str]) -> bytes:
        """The user's own patterns and the withheld paths, on which `git add -A` would otherwise fail."""
        named = self.git("config", "--path", "core.excludesFile", check=False).stdout.removesuffix(b"\n")
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
        file = self.git.folder / os.fsdecode(named) if named else usual
        # One in the workspace could be a link that a command has aimed at a secret.
        trusted = file.is_file() and not file.is_relative_to(self.git.folder)
        patterns = "".join("\n/" + _WILDCARD.sub(r"\\\g<0>", path).replace("\n", "?") for path in withheld)
        return (file.read_bytes() if trusted else b"") + os.fsencode(patterns)

    def settings(self) -> Iterator[Path]:
        """Every path from which Git takes a setting or a hook, whether it exists or not."""
        yield from (folder / name for folder in {self.own, self.common} for name in _SETTINGS)
        yield from (other for other in self.common.glob("worktrees/*") if other != self.own)
        hooks = [self.common / "hooks"]
        fields = self.git.entries("config", "--list", "-z", "--show-origin")
        for origin, setting in zip(fields[::2], fields[1::2], strict=True):
            key, _, value = setting.partition("\n")
            if not origin.startswith("file:"):
                continue
            yield (file := self.git.folder / origin.removeprefix("file:"))
            if _INCLUDE.fullmatch(key):
                yield file.parent / os.path.expanduser(value)
            elif key == "core.hookspath" and value:
                folder = self.git.folder / os.path.expanduser(value)
                hooks.append(folder.parent if folder.name == "_" else folder)  # Husky's call those above.
        yield from hooks
        yield from (hook for folder in hooks for hook in folder.glob("*") if hook.is_symlink())


class Unchangeable:
    """Paths that must stay as they are. The sandbox holds those that exist; the rest are put back after."""

    def __init__(self, paths: Sequence[Path], writable: Sequence[Path]) -> None:
        def inside(path: Path) -> bool:
            return any(map(path.is_relative_to, writable))

        real = {Path(os.path.realpath(path)) for path in paths}
        steps = {
            Path(os.path.realpath(step.parent), step.name) for path in paths for step in (path, *path.parents)
        }
        self.read_only = sorted(path for path in real if inside(path) and os.path.exists(path))
        self._absent = [path for path in real if inside(path) and not os.path.lexists(path)]
        self._links = {step: os.readlink(step) for step in steps if inside(step) and step.is_symlink()}

    def restore(self) -> list[Path]:
        """Only once every process is gone. Renames what a command put in their place, and returns those."""
        replaced = [
            link for link, to in self._links.items() if not link.is_symlink() or os.readlink(link) != to
        ]
        changed = [
            self._first_link_to(path)
            for path in (*replaced, *self._absent)
            if path in replaced or os.path.lexists(path)
        ]
        for path in changed:
            if os.path.lexists(path):
                _set_aside(path)
            if path in self._links and path.parent.is_dir():
                path.symlink_to(self._links[path])
        return changed

    def _first_link_to(self, path: Path) -> Path:
        """Its folders were real before the command. A link among them now could lead our rename outside."""
        return next((folder for folder in reversed(path.parents) if folder.is_symlink()), path)


def set_aside_new_repositories(root: Path, before: WorkspaceListing, found: Iterable[Path]) -> list[Path]:
    """Renames each `.git` in `found` that a command made, as its configuration is the command's too."""
    users = {*before.withheld.values(), *(_identity(root / path) for path in before.repositories)}
    made = [
        path
        for path in sorted(set(found))
        # The index can name any path, also one that leads outside.
        if path.is_relative_to(root)
        and os.path.realpath(path.parent) == str(path.parent)
        and os.path.lexists(path)
        and users.isdisjoint(map(_identity, (path, *path.parents)))
    ]
    for path in made:
        _set_aside(path)
    return made


def _identity(path: Path) -> Identity:
    status = path.lstat()
    return status.st_dev, status.st_ino


def _set_aside(path: Path) -> None:
    path.parent.chmod(path.parent.stat().st_mode | 0o700)
    path.rename(f"{path}.refused-{secrets.token_hex(2)}")
