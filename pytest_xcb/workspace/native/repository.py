"""What a native command may do to the workspace's repository: commit and push, but not make Git run code."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.workspace.hostgit import HostGit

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
_CREDENTIAL = re.compile(r"://([^/@\s]*:[^/@\s]+|gh[a-z]_\w+|github_pat_\w+)@|\.extraheader\n")


@dataclass(frozen=True)
class GitFolders:
    """The Git folders of a workspace that is the top of a checkout."""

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
        fields = self.git.entries("config", "--list", "-z", "--show-scope", "--show-origin")
        for scope, origin, setting in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            key, _, value = setting.partition("\n")
            if scope in ("local", "worktree") and _CREDENTIAL.search(setting):
                raise codes.NATIVE_GIT_HOLDS_SECRET.error()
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
                path.parent.chmod(path.parent.stat().st_mode | 0o700)
                path.rename(f"{path}.refused-{secrets.token_hex(2)}")
            if path in self._links and path.parent.is_dir():
                path.symlink_to(self._links[path])
        return changed

    def _first_link_to(self, path: Path) -> Path:
        """Its folders were real before the command. A link among them now could lead our rename outside."""
        return next((folder for folder in reversed(path.parents) if folder.is_symlink()), path)
