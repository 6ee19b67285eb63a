"""A repository for a staged copy in which `git status` and `git diff` tell the truth, and nothing else.

It is built anew from the entries of the user's HEAD and index that the copy may show: one made-up commit,
and no history, remote, hook, author or setting. The host never runs Git in it once a command has run.
"""

import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from pytest_xcb.project.walk import list_files
from pytest_xcb.transaction import stays_inside
from pytest_xcb.workspace.hostgit import HostGit, host_git
from pytest_xcb.workspace.stage import WorkspaceCopy, write_files

_LINK, _SUBMODULE = b"120000", b"160000"
_NOBODY = b"xcb <xcb@invalid> 0 +0000"

Entry = tuple[list[bytes], str]
"""The fields of a line of `ls-tree` or `ls-files --stage`, and its path."""


def attach_git(workspace: Path, stage: WorkspaceCopy, store: Path, withheld_blobs: Collection[str]) -> None:
    """Fills the folder `store` and points the copy at it, if the workspace is under Git."""
    if (users := host_git(workspace)) is None:
        return
    ours = HostGit(users.program, store, (f"--git-dir={store}",))
    listing = users("ls-files", "--stage", "-t", "-z", check=False)
    if listing.returncode or not (listing.stdout or os.path.exists(workspace / ".git")):
        return
    tagged = _entries(listing.stdout)
    index = [(fields[1:], path) for fields, path in tagged]
    sparse = {path for fields, path in tagged if fields[0] == b"S"}
    head = _entries(users("ls-tree", "-r", "-z", "HEAD", check=False).stdout)
    links = {path for fields, path in head + index if fields[0] == _LINK}
    deleted = {path for _, path in head + index if not os.path.lexists(workspace / path)}
    deleted = {path for path in deleted - sparse if not stage.leaves_out(path)}
    visible = {*stage.revisions, *_would_be_staged(deleted)} - links
    # A native command can write the index, and so give a fault's content another name.
    visible -= {path for fields, path in head + index if any(f.decode() in withheld_blobs for f in fields)}
    head, index = ([e for e in part if e[1] in visible or e[0][0] == _SUBMODULE] for part in (head, index))
    blobs = {fields[2] for fields, _ in head if fields[0] != _SUBMODULE}
    blobs |= {fields[1] for fields, _ in index if fields[0] != _SUBMODULE}

    _create(store, links, sha256=any(len(blob) == 64 for blob in blobs))
    if blobs:
        pack = users("pack-objects", "--stdout", "--window=0", input=b"\n".join(blobs) + b"\n")
        ours("index-pack", "--stdin", input=pack.stdout)
    _set_index(ours, head)
    snapshot = ours("write-tree").stdout.strip()
    commit = b"tree %b\nauthor %b\ncommitter %b\n\nWorkspace\n" % (snapshot, _NOBODY, _NOBODY)
    name = ours("hash-object", "-w", "-t", "commit", "--stdin", input=commit).stdout
    write_files(store, {"refs/heads/workspace": name})
    _set_index(ours, index)
    write_files(stage.tree, {".git": b"gitdir: %b\n" % os.fsencode(store)})


def _entries(listing: bytes) -> list[Entry]:
    lines = (line.partition(b"\t") for line in listing.split(b"\0") if line)
    return [(fields.split(), os.fsdecode(path)) for fields, _, path in lines]


def _would_be_staged(paths: Collection[str]) -> list[str]:
    """A secret file stays out even where only Git still has it. A `.pem` cannot be told by its name."""
    with tempfile.TemporaryDirectory(prefix="xcb-") as folder:
        folders = {str(parent) for path in paths for parent in Path(path).parents}
        write_files(Path(folder), {path: b"" for path in paths if stays_inside(path) and path not in folders})
        return list_files(Path(folder), exclude=["*.pem"])


def _create(store: Path, links: Collection[str], *, sha256: bool) -> None:
    extensions = b"[extensions]\nobjectformat = sha256\n" if sha256 else b""
    files = {
        "HEAD": b"ref: refs/heads/workspace\n",
        "config": b"[core]\nrepositoryformatversion = 1\n" + extensions,
        # The copy has a link's content in its place, which is no change of the user's.
        "info/exclude": b"".join(b"/%b\n" % os.fsencode(link) for link in links),
    }
    write_files(store, files)
    for folder in ("objects/pack", "refs"):
        (store / folder).mkdir(parents=True)


def _set_index(ours: HostGit, entries: list[Entry]) -> None:
    (ours.folder / "index").unlink(missing_ok=True)
    lines = (b"%b\t%b\0" % (b" ".join(fields), os.fsencode(path)) for fields, path in entries)
    ours("update-index", "-z", "--index-info", input=b"".join(lines))
