"""Reading a project's pytest configuration, from the file that pytest would choose."""

import configparser
import tomllib
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from pytest_xcb.diagnostics.runner import PYTEST_CONFIG_INVALID

CONFIG_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


def project_options(files: Mapping[str, bytes]) -> tuple[str, dict[str, Any]]:
    """The first of these files that configures pytest, and its options."""
    for name in filter(files.__contains__, CONFIG_FILES):
        if name.endswith("pytest.toml") and version("pytest").startswith("8."):
            continue
        try:
            options = _section(name, files[name].decode("utf-8-sig"))
        except (ValueError, configparser.Error):
            raise PYTEST_CONFIG_INVALID.error(name) from None
        if options is not None or "pytest" in name:  # A file of pytest's own counts even when it is empty.
            return name, options or {}
    return "", {}


def _section(name: str, text: str) -> dict[str, Any] | None:
    if name.endswith(".toml"):
        document = tomllib.loads(text)
        table = _table(_table(document, "tool") if name == "pyproject.toml" else document, "pytest")
        return _table(table, "ini_options") if "ini_options" in table else table or None
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.optionxform = str  # type: ignore[method-assign, assignment]
    parser.read_string(text)
    section = "tool:pytest" if name == "setup.cfg" else "pytest"
    if section not in parser:
        return None
    return {key: (value or "").strip() for key, value in parser[section].items()}


def _table(parent: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := parent.get(key, {}), dict):
        raise ValueError(f"{key} is not a table")
    return table
