"""What a project's own configuration says of its layout. A file that cannot be read says nothing."""

import configparser
import os
import posixpath
import re
import shlex
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.project.pytest_config import CONFIG_FILES, project_options

_PACKAGE_FOLDERS = (
    ("pyproject.toml", "tool", "setuptools", "package-dir", ""),
    ("pyproject.toml", "tool", "setuptools", "packages", "find", "where"),
    ("pyproject.toml", "tool", "maturin", "python-source"),
    ("pyproject.toml", "tool", "pdm", "build", "package-dir"),
    ("pyproject.toml", "tool", "uv", "build-backend", "module-root"),
    ("setup.cfg", "options.packages.find", "where"),
)
_NAMES_PACKAGES = re.compile(r"\b(?:packages|py_modules|package_dir|ext_modules)\s*=|\[options\.packages")


def pytest_setting(root: Path, key: str) -> list[str]:
    return _words(_pytest_options(root).get(key))


def pytest_lines(root: Path, key: str) -> list[str]:
    """A setting with an entry on each line, from the nearest configuration at or above `root`."""
    configured = [options for options in map(_pytest_options, (root, *root.parents)) if options]
    value = configured[0].get(key, []) if configured else []
    lines = map(str, value) if isinstance(value, list) else str(value).splitlines()
    return [line.strip() for line in lines if line.strip()]


def is_uv_workspace(folder: Path) -> bool:
    return _look_up(folder / "pyproject.toml", "tool", "uv", "workspace") is not None


def _pytest_options(root: Path) -> dict[str, Any]:
    for name in CONFIG_FILES:
        with suppress(OSError, XcbError):
            chosen, options = project_options({name: (root / name).read_bytes()})
            if chosen:
                return options
    return {}


def declared_import_roots(root: Path) -> list[str]:
    folders = pytest_setting(root, "pythonpath")
    for file, *keys in _PACKAGE_FOLDERS:
        folders += _words(_look_up(root / file, *keys))
    return [posixpath.normpath(folder) for folder in folders]


def guesses_packages(root: Path) -> bool:
    """Whether setuptools takes each folder of `root` for a package, and so fails once it meets ours."""
    project = root / "pyproject.toml"
    backend = _look_up(project, "build-system", "build-backend") or "setuptools"
    is_built = _look_up(project, "project") or (root / "setup.py").is_file()
    if not (is_built and str(backend).startswith("setuptools")) or (root / "src").is_dir():
        return False
    keys = ("packages", "py-modules", "package-dir", "ext-modules")
    if any(_look_up(project, "tool", "setuptools", key) is not None for key in keys):
        return False
    scripts = (path for path in (root / "setup.py", root / "setup.cfg") if os.access(path, os.R_OK))
    return not any(_NAMES_PACKAGES.search(path.read_text(errors="replace")) for path in scripts)


def _look_up(path: Path, *keys: str) -> Any:
    value: Any
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix == ".toml":
            value = tomllib.loads(text)
        else:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            value = {section: dict(parser[section]) for section in parser.sections()}
    except (OSError, ValueError, configparser.Error):
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _words(value: object) -> list[str]:
    if isinstance(value, list):
        return [str(item) for item in value]
    try:
        return shlex.split(str(value)) if isinstance(value, str | int | float) else []
    except ValueError:
        return []
