"""Which of the mutants a shard or a sample gets. Each choice is the same on every machine."""

import hashlib
import os
from collections.abc import Sequence

from pytest_xcb.cache.host import is_code
from pytest_xcb.mutants import Mutant
from pytest_xcb.sandbox.git import git
from pytest_xcb.scan.reproducing import shareable_options
from pytest_xcb.scan.subject import Subject


def shuffled(mutants: Sequence[Mutant]) -> list[Mutant]:
    """Any prefix of this is a uniform sample, as the interval of its ratio assumes."""
    return sorted(mutants, key=lambda mutant: _number(f"sample {mutant.id}"))


def share_of(mutants: Sequence[Mutant], shard: tuple[int, int], *, by_line: bool) -> list[Mutant]:
    """By its id, a mutant stays with one shard, and so with that shard's cache, while others come and go."""
    index, count = shard
    names = (f"{mutant.edit.path}:{mutant.line}" if by_line else mutant.id for mutant in mutants)
    return [mutant for mutant, name in zip(mutants, names, strict=True) if _number(name) % count == index - 1]


def _number(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="backslashreplace")).digest()[:8])


def likeness_of(subject: Subject) -> object:
    """What shards must have in common. Each may have its own places for output and for pytest's cache."""
    options = [word for word in shareable_options(subject) if "cache_dir=" not in word]
    invocation = subject.invocation
    return checkout_of(subject), options, invocation.python_options, invocation.folder, invocation.config


def checkout_of(subject: Subject) -> dict[str, bytes]:
    """The SHA-256 of each file that shards and workers must share: not untracked data, such as logs."""
    project, named = subject.project, {subject.invocation.config}
    if project.repository:
        listed = git(project.root, "ls-files", "-z", "--", ":/", check=False).stdout
        named.update(os.fsdecode(listed).split("\0"))
    paths = (
        path for path in project.files if path in named or (is_code(path) and path not in project.ignored)
    )
    return {path: hashlib.sha256(project.files[path]).digest() for path in sorted(paths)}
