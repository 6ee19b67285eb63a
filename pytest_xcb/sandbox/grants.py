"""Turns a policy into a flat list of real paths to allow, which is the only form that Landlock takes."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.sandbox import installation
from pytest_xcb.sandbox.keeper.plan import COVERED, DEVICE, LIST, PINNED, READ, WRITE
from pytest_xcb.sandbox.policy import Jail

_MOST_LINKS = 40
_NEVER_WHOLE = ("/proc", "/sys", "/dev")

Links = dict[str, str]


@dataclass(frozen=True)
class View:
    """The file system as one jail sees it."""

    grants: list[tuple[str, str]]
    links: Links
    """Symbolic links on the way to the grants, which a new root must have too."""
    inside: Sequence[tuple[str, str]] = ()
    """Exceptions inside the writable grants, each after those that hold it."""

    def shows(self, path: str, *, hides_links: bool) -> bool:
        """Whether a path that exists leads to a grant, or to a folder on the way to one."""
        followed: Links = {}
        real = _resolve([path], followed)
        whole = {granted for granted, right in self.grants if right != LIST}
        needed = [*real, *(followed.keys() - self.links.keys() if hides_links else ())]
        return all(
            _is_below(place, whole)
            or any(f"{granted}/".startswith(f"{place}/") for granted, _ in self.grants)
            for place in needed
        )


def jail_view(jail: Jail) -> View:
    system, python, editable, import_roots, fixed_links = _fixed()
    links = dict(fixed_links)
    hidden = {*_real(jail.hidden), *_NEVER_WHOLE}
    concealed = set(hidden)
    home = os.path.realpath(os.path.expanduser("~"))
    if _is_below(home, system):
        hidden.add(home)

    def visible(paths: Iterable[str]) -> list[str]:
        return [path for path in paths if path not in concealed and not _is_below(path, concealed)]

    for_network = installation.NETWORK_FILES if jail.network else ()
    named = [path for path in _resolve([*jail.readable, *for_network], links) if path not in hidden]
    writable = _outermost(_carve(_resolve(jail.writable, links, missing_ok=False), hidden, links))
    roots = [*(set(system) - hidden), *visible(editable), *named]
    readable = _outermost(_carve(roots, hidden, links) + _carve(python, hidden - set(python), links))
    # An import looks through a folder's listing, and a carved folder is itself not granted.
    listed = {*visible(import_roots), *visible(editable), *named, *python}
    listed |= {folder for path in hidden for folder in _ancestors(path) if _is_below(folder, listed)} - hidden
    listed.add(os.path.realpath(installation.own_import_root()))
    whole = {*readable, *writable}

    grants = [(path, READ) for path in readable if path not in writable and not _is_below(path, writable)]
    grants += [(path, WRITE) for path in writable]
    grants += [(path, LIST) for path in sorted(listed - whole) if not _is_below(path, whole)]
    grants += [(path, DEVICE) for path in installation.DEVICES if os.path.exists(path)]
    # A link can stand only where nothing else has to be.
    taken = {place for path in (*whole, *links) for place in (path, *_ancestors(path))}
    aliases = {str(path): str(target) for path, target in jail.aliases if str(path) not in taken}
    links |= {path: aliases[path] for path in _outermost(aliases)}
    links = {path: target for path, target in links.items() if not _is_below(path, whole)}
    return View(grants, links, _exceptions(jail, writable))


def _exceptions(jail: Jail, writable: list[str]) -> list[tuple[str, str]]:
    covered, read_only = (_outermost(map(str, paths)) for paths in (jail.covered, jail.read_only))
    rights = {folder: PINNED for path in read_only for folder in _ancestors(path)}
    rights |= dict.fromkeys(read_only, READ) | dict.fromkeys(covered, COVERED)
    hiding = set(covered)
    return sorted(
        item for item in rights.items() if _is_below(item[0], writable) and not _is_below(item[0], hiding)
    )


def reserved_in_tmp(view: View) -> set[str]:
    """The entries of the real `/tmp` that lead to granted paths. A private one must have them too."""
    paths = [*(path for path, _ in view.grants), *view.links]
    return {path.split("/")[2] for path in paths if path.startswith("/tmp/")}


def all_but(hidden: Iterable[str]) -> list[str]:
    return _carve(["/"], set(hidden), {})


def outermost_real(paths: Iterable[Path]) -> list[str]:
    """Those that exist, without any that lies inside another."""
    return _outermost(_real(paths))


def _real(paths: Iterable[Path]) -> list[str]:
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


@functools.cache
def _fixed() -> tuple[list[str], list[str], list[str], list[str], Links]:
    links: Links = {}
    import_roots, importable = installation.editable_installs()
    return (
        _outermost(_resolve(installation.system_paths(), links)),
        _resolve(installation.python_paths(), links),
        _resolve(importable, links),
        _resolve(import_roots, links),
        links,
    )


def _resolve(paths: Iterable[str | Path], links: Links, *, missing_ok: bool = True) -> list[str]:
    """Like `realpath`, and notes each link that it follows."""
    found = []
    for path in paths:
        if missing_ok and not os.path.exists(path):
            continue
        os.stat(path)
        real, ahead, followed = "/", os.fspath(Path(path).absolute()).split("/"), 0
        while ahead and followed < _MOST_LINKS:
            step = os.path.normpath(os.path.join(real, ahead.pop(0)))
            if os.path.islink(step):
                target = links[step] = os.readlink(step)
                real, ahead = "/" if target.startswith("/") else real, target.split("/") + ahead
                followed += 1
            else:
                real = step
        found.append(real)
    return found


def _carve(roots: Iterable[str], hidden: set[str], links: Links) -> list[str]:
    """Replaces each folder that holds something hidden by its other entries."""
    holders = {folder for path in hidden for folder in _ancestors(path)}
    kept, pending = [], list(roots)
    while pending:
        path = pending.pop()
        if path not in holders:
            kept.append(path)
            continue
        for entry in _entries(path):
            if entry.is_symlink():  # It leads only to what is granted in its own right.
                links[entry.path] = os.readlink(entry.path)
            elif entry.path not in hidden:
                pending.append(entry.path)
    return kept


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _ancestors(path: str) -> Iterator[str]:
    while path != "/":
        path = path.rpartition("/")[0] or "/"
        yield path


def _is_below(path: str, folders: Iterable[str]) -> bool:
    return not set(_ancestors(path)).isdisjoint(folders)


def _outermost(paths: Iterable[str]) -> list[str]:
    unique = set(paths)
    return sorted(path for path in unique if not _is_below(path, unique))
