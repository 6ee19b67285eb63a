"""Keeps committed faults and reference tests from a command that can read the repository's objects.

The files that hold them are covered. All else in a covered pack is packed again into an alternate object
folder, so Git works until it needs one of those objects, and still writes new ones to the real folder.
"""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from pytest_xcb.project.walk import is_within
from pytest_xcb.workspace.hostgit import HostGit
from pytest_xcb.workspace.native.repository import GitFolders


def blobs_under(git: HostGit, places: Sequence[Path]) -> set[str]:
    """Of every version of the files in `places`, unless another file has the same content now."""
    folders = [str(place.relative_to(git.folder)) for place in places if place.is_relative_to(git.folder)]
    if not folders:
        return set()
    listing = git(
        *("--literal-pathspecs", "rev-list", "--all", "--reflog", "--full-history", "--missing=allow-any"),
        *("--objects", "--filter=object:type=blob", "--", *folders),
    )
    named = (os.fsdecode(line).partition(" ") for line in listing.stdout.splitlines())
    inside = {blob for blob, _, path in named if path}
    outside: set[str] = set()
    for entry in git.entries("ls-files", "--stage", "-z"):
        fields, _, path = entry.partition("\t")
        (inside if any(is_within(path, folder) for folder in folders) else outside).add(fields.split()[1])
    return inside - outside


def hide_blobs(repository: GitFolders, blobs: Collection[str], alternate: Path) -> list[Path]:
    """Adds to the object folder `alternate`, and returns the files to cover."""
    git, objects = repository.git, repository.common / "objects"
    covered = [objects / blob[:2] / blob[2:] for blob in blobs]
    others: set[str] = set()
    for index in objects.glob("pack/*.idx") if blobs else ():
        lines = git("show-index", input=index.read_bytes()).stdout.decode().splitlines()
        packed = {line.split()[1] for line in lines}
        if not packed.isdisjoint(blobs):
            covered += [index, index.with_suffix(".pack"), objects / "pack/multi-pack-index"]
            others |= packed.difference(blobs)
    if others:
        pack = git(
            "pack-objects", "--stdout", "--quiet", "--window=0", input="\n".join([*others, ""]).encode()
        )
        (alternate / "pack").mkdir(exist_ok=True)
        name = f"pack/pack-{pack.stdout[-20:].hex()}.pack"  # A pack ends with its checksum.
        git("index-pack", "--stdin", str(alternate / name), input=pack.stdout)
    return [file.resolve() for file in covered if file.exists()]
