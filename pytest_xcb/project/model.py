"""A project as it was read, once, and what of it the user's own tests and a candidate get."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pytest_xcb import limits
from pytest_xcb.project import catalog, outside, walk
from pytest_xcb.project.reader import TreeReader
from pytest_xcb.project.repository import GitView, Repository, ignored_in
from pytest_xcb.project.secret_values import Secret, find_secrets
from pytest_xcb.project.settings import ProjectSettings
from pytest_xcb.project.shown_in_place import InPlaceSearch
from pytest_xcb.project.surroundings import Access, Entry, Folder, Link, Surroundings
from pytest_xcb.project.typed_options import typed_configuration
from pytest_xcb.project.variables import paths_named, personal_names, variables_for, withheld_names
from pytest_xcb.project.workspace import import_places, siblings_of, top_of


@dataclass(frozen=True, eq=False)
class Project:
    """The user's files and settings, read once for a scan or an attempt.

    Paths are POSIX and relative to `root`. Those of a sibling package begin with `../`.
    """

    root: Path
    top: Path
    """The monorepo around it, or `root`."""
    settings: ProjectSettings
    files: Mapping[str, bytes] = field(repr=False)
    """All that is copied for the user's own tests."""
    entries: Mapping[str, Entry] = field(repr=False)
    """Folders, links, and the large data and tools that are shown in place."""
    modes: Mapping[str, int] = field(repr=False)
    ignored: frozenset[str] = field(repr=False)
    """The files and entries that Git ignores."""
    private: frozenset[str] = field(repr=False)
    """Those that only the user's own tests get: keys, archives, backups, dot-folders and builds."""
    included: frozenset[str] = field(repr=False)
    """Those that `xcb_include` names."""
    siblings: tuple[str, ...]
    pythonpath: tuple[str, ...]
    """The folders that editable installs and `PYTHONPATH` lead to."""
    importable: tuple[str, ...]
    repository: Repository | None

    @classmethod
    def read(
        cls,
        root: Path,
        settings: ProjectSettings | None = None,
        *,
        also: Iterable[Path] = (),
        alone: bool = False,
    ) -> "Project":
        """`also` are more places in siblings that may be mutated. `alone` leaves out all around `root`."""
        root = root.resolve()
        settings = settings or ProjectSettings.configured(root)
        repository = Repository.around(root)
        top = root if alone else top_of(root, repository.top if repository else None)
        pythonpath, importable = import_places(root, top, settings.shell)
        named = [place for place in map(Path.resolve, also) if place.is_relative_to(top) and place.exists()]

        def relative(paths: Iterable[Path]) -> tuple[str, ...]:
            return tuple(os.path.relpath(path, root) for path in paths)

        siblings = relative(siblings_of(root, [*importable, *named]))
        tree = TreeReader(root, top, settings, under_git=repository is not None)
        for path in (".", *siblings):
            tree.read(path)
        return cls(
            root=root,
            top=top,
            settings=settings,
            files=tree.files,
            entries=tree.entries,
            modes=tree.modes,
            ignored=frozenset(tree.ignored),
            private=frozenset(tree.private),
            included=frozenset(tree.included),
            siblings=siblings,
            pythonpath=relative(pythonpath),
            importable=relative(importable),
            repository=repository if repository and repository.top == top else None,
        )

    def for_own_tests(self, *, inherit_env: bool) -> Surroundings:
        """What plain pytest would show them."""
        entries, view = dict(self._own_entries), self._git
        home: dict[str, Entry] = dict(outside.links_in_home(self.settings))
        access = self._access(inherit=inherit_env and self.settings.inherit_env)
        readable = [*access.readable, *paths_named(dict(access.variables))]
        if view:
            git_folder = os.path.relpath(self.top / ".git", self.root)
            entries |= {f"{git_folder}/{name}": entry for name, entry in view.entries.items()}
            home |= {".gitconfig": view.personal} if view.personal else {}
            readable += view.borrowed
        # A variable's path inside the tree is pointed at the copy, and the real one must stay hidden.
        readable = [path for path in readable if not path.resolve().is_relative_to(self.top)]
        access = replace(access, own_tests=True, readable=self._may_show([*readable, *_targets(entries)]))
        return Surroundings(
            *(entries, self.modes, home, access, self._withheld(access)),
            included=outside.links_above(self.root, self.settings),
            unneeded=outside.excluded_patterns(self.settings),
            personal=self._personal if inherit_env else (),
        )

    def for_candidate(self) -> Surroundings:
        """To go with `public_files`: no Git, nothing outside the project, and only the named variables."""
        entries = {
            path: entry
            for path, entry in self.entries.items()
            if self._is_public(path)
            and (entry == Folder() or (self._is_large_file(path) and path not in self.ignored))
        }
        access = self._access(inherit=False)
        access = replace(
            access,
            readable=self._may_show([*access.readable, *_targets(entries)]),
            installed=tuple(path for path in access.installed if not path.startswith("..")),
        )
        home = outside.links_in_home(self.settings)
        return Surroundings(entries, self.modes, home, access, self._withheld(access))

    @cached_property
    def public_files(self) -> dict[str, bytes]:
        """The most that a candidate may be given. A link counts for what it reaches among the other files."""
        files = {path: data for path, data in self.files.items() if self._is_public(path)}
        links = {p: e for p, e in self.entries.items() if isinstance(e, Link) and self._is_public(p)}
        for path, link in links.items():
            if link.target == str(self.root / path) and path not in self.ignored:
                files |= self._read_in_place(path)
        real = dict(files)
        for path in links.keys() - files.keys():
            if os.path.islink(self.root / path):
                target = os.path.relpath(os.path.realpath(self.root / path), self.root)
                files |= {path + p[len(target) :]: d for p, d in real.items() if walk.is_within(p, target)}
        return files

    @cached_property
    def secrets(self) -> tuple[Secret, ...]:
        """With those that are shown in place. Their origin is the link, or the included path."""
        ignored = set(self.ignored)
        if self.top != self.root:
            at_top = ignored_in(self.top, tracked=self.repository is not None)
            ignored |= {os.path.relpath(self.top / path, self.root) for path in at_top}
        search = InPlaceSearch(self.root, self.top, ignored, self.files)
        places = [path for path, entry in self._own_entries.items() if entry != Folder()]
        typed = typed_configuration(self.settings.options, self.settings.folder, self.root)
        config = [typed.config] if typed and typed.config else []
        found = {
            place: search.below(place)
            for place in (*places, *config, *map(str, outside.included_paths(self.root, self.settings)))
        }
        origins = {path: place for place, files in found.items() for path in files if path not in self.files}
        shown = {path: found[place][path] for path, place in origins.items()}
        private = self.private | {path for path, place in origins.items() if place in self.private}
        secrets = find_secrets(
            {**shown, **self.files}, {*ignored, *shown}, private - {*config}, self.settings
        )
        return tuple(replace(secret, origin=origins.get(secret.origin, secret.origin)) for secret in secrets)

    @cached_property
    def _personal(self) -> tuple[str, ...]:
        shared = {
            p: data for p, data in self.files.items() if p not in self.ignored and p not in self.private
        }
        names = os.fsencode("\n".join(shared))
        return personal_names(variables_for(self.settings, inherit=True), [names, *shared.values()])

    def _read_in_place(self, path: str) -> dict[str, bytes]:
        """These too must pass the search for copies of tests, unless they are too large to be one."""
        if (self.root / path).is_dir():
            names = walk.list_files(self.root, self.settings.exclude, under=path)
        else:
            names = [] if self._is_large_file(path) else [path]
        files = {}
        for name in names:
            with suppress(OSError):
                files[name] = (self.root / name).read_bytes()
        return files

    def _is_public(self, path: str) -> bool:
        return path not in self.private and not path.startswith("../")

    def _is_large_file(self, path: str) -> bool:
        real = self.root / path
        in_place = self.entries[path] == Link(str(real))
        return in_place and real.is_file() and real.stat().st_size > limits.TEXT_BYTES

    def _access(self, *, inherit: bool) -> Access:
        variables = variables_for(self.settings, inherit=inherit)
        modules = (
            data for path, data in self.files.items() if path.endswith((".py", ".toml", ".ini", ".cfg"))
        )
        return Access(
            variables=tuple(sorted(variables.items())),
            readable=tuple(outside.included_paths(self.root, self.settings)),
            services=self.settings.services,
            reset=self.settings.reset,
            root=self.root,
            installed=self.importable,
            names_tmp=any(b"/tmp" in data for data in modules)
            or any("/tmp" in v for v in self.settings.env.values()),
        )

    def _withheld(self, access: Access) -> tuple[str, ...]:
        return withheld_names(self.settings, dict(access.variables))

    def _may_show(self, paths: Iterable[Path]) -> tuple[Path, ...]:
        """Not a folder that holds the project: the other runs' copies may be in it too."""
        return tuple(sorted({path for path in paths if not self.root.is_relative_to(path.resolve())}))

    @cached_property
    def _own_entries(self) -> dict[str, Entry]:
        """With the rest of the monorepo: its small files, and links to all else."""
        copied = {self.root, *(Path(os.path.normpath(self.root / path)) for path in self.siblings)}
        between = {p for place in copied for p in place.parents if p.is_relative_to(self.top)}
        entries = dict(self.entries)
        for place in (child for folder in between for child in folder.iterdir()):
            path = os.path.relpath(place, self.root)
            if place in copied or place in between:
                continue
            if not (walk.matches_any(path, self.settings.exclude) or _is_never_shown(place)):
                with suppress(OSError):
                    is_small = place.is_file() and place.stat().st_size <= limits.MIB
                    is_plain = is_small and not os.access(place, os.X_OK)
                    entries[path] = place.read_bytes() if is_plain else Link(str(place))
        return entries

    @cached_property
    def _git(self) -> GitView | None:
        if self.repository is None:
            return None
        prefix = self.root.relative_to(self.top)

        def from_top(paths: Iterable[str]) -> set[str]:
            return {posixpath.normpath(f"{prefix}/{path}") for path in paths}

        entries = self._own_entries
        in_place = {p for p, e in entries.items() if isinstance(e, Link) and os.path.isabs(e.target)}
        copied = from_top(
            [*self.files, *(p for p, e in entries.items() if p not in in_place and e != Folder())]
        )
        outermost = (path for path in self.ignored if posixpath.dirname(path) not in self.ignored)
        return self.repository.view(copied.__contains__, sorted(from_top([*in_place, *outermost])))


def _is_never_shown(place: Path) -> bool:
    if place.name in (catalog.CONTRACTS, catalog.REPORTS) and catalog.contract_names(place.parent):
        return True
    is_ours = place.name in (".git", "__pycache__", ".pytest_cache")
    return is_ours or walk.is_linked_worktree(place) or walk.holds_our_files(place)


def _targets(entries: Mapping[str, Entry]) -> Iterator[Path]:
    links = (entry for entry in entries.values() if isinstance(entry, Link))
    return (Path(link.target) for link in links if os.path.isabs(link.target))
