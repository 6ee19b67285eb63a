"""What a run gets besides the bytes of its files: folders, links, modes, variables and services."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_xcb.masking import VariableNames
from pytest_xcb.sandbox.services import Service


@dataclass(frozen=True)
class Folder:
    """An empty folder."""


@dataclass(frozen=True)
class Link:
    """A symbolic link. With an absolute target, it shows a real file or folder in place, read-only."""

    target: str


Entry = bytes | Folder | Link


@dataclass(frozen=True)
class Access:
    """What a run's processes are given and may reach. A fork server serves only runs that agree on it."""

    variables: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    readable: tuple[Path, ...] = ()
    services: tuple[Service, ...] = ()
    reset: str = ""
    """A shell command that restores the services. It runs in `root`, unconfined, before each run."""
    root: Path | None = None
    """The real project, so that a variable which names a path in it can be pointed at the copy."""
    installed: tuple[str, ...] = ()
    """The modules and packages that an editable install imports from the real project or its siblings."""
    own_tests: bool = False
    """Only the user's own tests run."""
    names_tmp: bool = False


@dataclass(frozen=True, eq=False)
class Surroundings:
    """All that a suite has from its project but files. Paths are relative to the project's folder."""

    entries: Mapping[str, Entry] = field(default_factory=dict, repr=False)
    """Staged where the suite has no file."""
    modes: Mapping[str, int] = field(default_factory=dict)
    """Of the files that do not have 0o644."""
    home: Mapping[str, Entry] = field(default_factory=dict, repr=False)
    """What the private home folder starts with."""
    access: Access = Access()
    withheld: tuple[str, ...] = ()
    """The names of the shell's variables that the run does not get."""
    included: Mapping[str, Link] = field(default_factory=dict)
    """What `xcb_include` names by a path that begins with `../`."""
    unneeded: tuple[str, ...] = ()
    """The patterns of `xcb_exclude` that can match outside the project."""
    personal: tuple[str, ...] = ()
    """The variables whose names stand for their values in all that is stored."""

    @cached_property
    def variable_names(self) -> VariableNames:
        return VariableNames({name: value for name, value in self.access.variables if name in self.personal})
