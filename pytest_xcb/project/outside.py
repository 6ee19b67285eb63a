"""What `xcb_include` and `xcb_exclude` say about the places outside a project."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from pytest_xcb.project.settings import ProjectSettings
from pytest_xcb.project.surroundings import Link


def included_paths(root: Path, settings: ProjectSettings) -> Iterator[Path]:
    for pattern in settings.include:
        path = Path(os.path.normpath(root / os.path.expanduser(pattern)))
        if path.exists() and not path.is_relative_to(root):
            yield path


def links_in_home(settings: ProjectSettings) -> dict[str, Link]:
    """What is included below `~` is found there in a run's private home too."""
    paths = (posixpath.normpath(pattern) for pattern in settings.include if pattern.startswith("~/"))
    return {path[2:]: Link(os.path.expanduser(path)) for path in paths if path.startswith("~/")}


def links_above(root: Path, settings: ProjectSettings) -> dict[str, Link]:
    """What is included by way of `..` is found that way from the copy too."""
    paths = (posixpath.normpath(pattern) for pattern in settings.include if pattern.startswith("../"))
    real = {path: Path(os.path.normpath(root / path)) for path in paths}
    return {
        path: Link(str(target))
        for path, target in real.items()
        if target.exists() and not (root.is_relative_to(target) or target.is_relative_to(root))
    }


def excluded_patterns(settings: ProjectSettings) -> tuple[str, ...]:
    return tuple(pattern for pattern in settings.exclude if pattern.startswith(("/", "~/", "../")))
