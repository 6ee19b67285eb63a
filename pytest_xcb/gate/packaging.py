"""Tells a change of a package's metadata or dependencies from one of the settings in the same file."""

import configparser
import tomllib
from contextlib import suppress

from pytest_xcb.gate.edits import Edits

_TABLES = ("project", "build-system", "dependency-groups", "metadata", "options", "options.extras_require")
_ENTRY_POINTS = ("scripts", "gui-scripts", "entry-points")
"""A test may go through these, so they count as settings."""


def is_change_of_packaging(path: str, edits: Edits) -> bool:
    """Many tests hold these files' names, for the ones that they make."""
    if path in ("pyproject.toml", "setup.cfg") and path in edits.now.files:
        with suppress(ValueError, configparser.Error):
            return _settings(path, edits.then.files[path]) == _settings(path, edits.now.files[path])
    return False


def _settings(path: str, data: bytes) -> dict[str, object]:
    text = data.decode("utf-8-sig")
    if path.endswith(".toml"):
        tables = tomllib.loads(text)
        if isinstance(project := tables.get("project", {}), dict):
            tables |= {f"project.{name}": project.get(name) for name in _ENTRY_POINTS}
    else:
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(text)
        tables = {name: dict(section) for name, section in parser.items()}
    return {name: table for name, table in tables.items() if name not in _TABLES}
