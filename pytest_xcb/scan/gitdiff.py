"""What Git knows of a change: its base, the files that differ from it, and their renames and lines."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.diagnostics.exercise import REF_UNKNOWN
from pytest_xcb.diagnostics.sandbox import GIT_FAILED
from pytest_xcb.sandbox.git import git

_ABSENT, _LINK, _SUBMODULE = "000000", "120000", "160000"
_FILE_HEADER = re.compile(rb"^diff --git \w+/(\d+) \w+/(\d+)\n", re.MULTILINE)
_HUNK_HEADER = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
# Spelled out, so that the user's settings cannot change what is printed.
_PLAIN_DIFF = (
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-prefix",
    "--inter-hunk-context=0",
    "--text",
)


@dataclass(frozen=True)
class _Stored:
    """Where the base keeps a file: in the project's repository, or in a submodule."""

    repository: Path
    commit: str
    path: str


class GitDiff:
    """The whole working tree against the commit at which it forked from `ref`.

    Paths are relative to `folder`, so those of the repository's other files begin with `../`.
    """

    def __init__(self, folder: Path, ref: str) -> None:
        self._folder = folder.resolve()
        commit = answer(folder, "rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")
        if not commit:
            shallow = answer(folder, "rev-parse", "--is-shallow-repository")
            details = {"true": "This is a shallow clone.", "false": ""}
            raise REF_UNKNOWN.error(ref, detail=details.get(shallow, "Git finds no repository here."))
        # What the base branch has gained since is no part of this change. A shallow clone may not know.
        fork = answer(folder, "merge-base", commit, "HEAD")
        self.commit, self.has_fork = fork or commit, bool(fork)
        self.uncompared: list[str] = []
        """Changed submodules that are not checked out, or that lack their base commit."""
        top = Path(answer(folder, "rev-parse", "--show-toplevel"))
        self._stored: dict[str, _Stored | None] = {}
        for path, stored in self._compare(top, self.commit):
            # A file that was only taken out of the index is listed twice: as removed, and as untracked.
            self._stored.setdefault(self._name(path), stored)
        self.paths = frozenset(self._stored)
        """Those added, edited or removed, untracked ones too."""

    def existed(self, path: str) -> bool:
        """Whether one of `paths` was a file at the base."""
        return self._stored.get(path) is not None

    def read(self, path: str) -> bytes:
        """One of `paths` as a checkout of the base would have it: LFS content, not its pointer."""
        stored = self._stored[path]
        assert stored is not None
        done = git(stored.repository, "cat-file", "--filters", f"{stored.commit}:{stored.path}", check=False)
        if done.returncode:
            detail = (
                "Git cannot read it at the base. A partial clone, or LFS, must be able to reach its remote."
            )
            raise GIT_FAILED.error(path, detail=detail)
        return done.stdout

    def _name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._folder)).as_posix()

    def _compare(self, repository: Path, commit: str) -> Iterator[tuple[Path, _Stored | None]]:
        options = ("--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
        fields = _fields(repository, "diff", *options, commit, "--")
        for entry, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, *_ = entry.lstrip(":").split()
            if _SUBMODULE in (old_mode, new_mode):
                yield from self._compare_submodule(
                    repository / path, old_id if old_mode == _SUBMODULE else ""
                )
            elif old_mode != _LINK:
                yield repository / path, None if old_mode == _ABSENT else _Stored(repository, commit, path)
        for path in _fields(repository, "ls-files", "--others", "--exclude-standard", "-z"):
            if not path.endswith("/"):  # A clone or a worktree inside this one is no part of its change.
                yield repository / path, None

    def _compare_submodule(self, folder: Path, commit: str) -> Iterator[tuple[Path, _Stored | None]]:
        """Without `commit` it is new, and is compared with the empty tree."""
        if (folder / ".git").exists():
            base = commit or answer(folder, "hash-object", "-t", "tree", os.devnull)
            if answer(folder, "cat-file", "-t", base):
                yield from self._compare(folder, base)
                return
        self.uncompared.append(self._name(folder))


@dataclass(frozen=True)
class FileEdit:
    """What became of one file: its path at the base, if it had one, and the lines that are new."""

    earlier: str | None
    lines: frozenset[int]


def compare_texts(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> dict[str, FileEdit]:
    """For each file of `after`, what a pull request would show.

    Git compares two scratch folders, because in the repository it finds no rename to an untracked file.
    """
    names = sorted({*before, *after})
    edits = {path: FileEdit(path if path in before else None, frozenset()) for path in after}
    with tempfile.TemporaryDirectory(prefix="xcb-diff-") as scratch:
        for side, files in (("old", before), ("new", after)):
            Path(scratch, side).mkdir()
            for number, path in enumerate(names):
                if path in files:
                    text = b"".join(line + b"\n" for line in files[path].splitlines())
                    Path(scratch, side, str(number)).write_bytes(text)
        done = git(
            Path(scratch), "diff", "--no-index", "-M", "-l0", "-U0", *_PLAIN_DIFF, "old", "new", check=False
        )
    if done.returncode > 1:
        raise GIT_FAILED.error(detail=f"`git diff` ended with status {done.returncode}.")
    _, *parts = _FILE_HEADER.split(done.stdout)
    for old, new, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        earlier, path = names[int(old)], names[int(new)]
        if path in after:
            hunks = ((int(start), int(count or 1)) for start, count in _HUNK_HEADER.findall(body))
            lines = frozenset(line for start, count in hunks for line in range(start, start + count))
            edits[path] = FileEdit(earlier if earlier in before else None, lines)
    return edits


def answer(folder: Path, *arguments: str) -> str:
    """The line that Git prints; empty if it fails."""
    done = git(folder, *arguments, check=False)
    return "" if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def _fields(repository: Path, *arguments: str) -> list[str]:
    return [os.fsdecode(field) for field in git(repository, *arguments).stdout.split(b"\0") if field]
