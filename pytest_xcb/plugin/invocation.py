"""Reads the command line as plain pytest would, with our own options left out."""

import dataclasses
import os
import posixpath
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pytest

from pytest_xcb.plugin.options import PATH_FLAGS, XDIST_FLAG
from pytest_xcb.project.invocation import Invocation, plugin_options
from pytest_xcb.project.pytest_config import CONFIG_FILES


def join_path_flags(config: pytest.Config) -> bool:
    """Rewrite the invocation's words, and say whether pytest was misled and must start again.

    pytest looks for its root folder before it knows our flags, and takes the path in `--xcb-candidate PATH`
    for a test to run. Written as `--flag=PATH` it cannot, nor can an xdist worker, which parses it again.
    """
    given = config.invocation_params
    words = _joined([str(word) for word in given.args])
    config.invocation_params = dataclasses.replace(given, args=tuple(words))
    elsewhere = not given.dir.is_relative_to(config.rootpath)
    tests = [given.dir / test.partition("::")[0] for test in config.option.file_or_dir]
    below = (
        folder for test in tests for folder in (test, *test.parents) if config.rootpath in folder.parents
    )
    return len(words) < len(given.args) and (
        elsewhere
        or any((folder / name).is_file() for folder in below for name in CONFIG_FILES)
        or (not config.inipath and config.rootpath != given.dir)
    )


def _joined(words: Sequence[str]) -> list[str]:
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in PATH_FLAGS:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def plain_invocation(config: pytest.Config, project: Path) -> tuple[tuple[str, ...], Invocation]:
    """The user's command without our options: the tests that it names, and all the rest."""

    def in_project(path: str | Path) -> str:
        return Path(
            os.path.relpath(os.path.realpath(config.invocation_params.dir / path), project)
        ).as_posix()

    words = _without_ours(config, shlex.split(os.environ.get("PYTEST_ADDOPTS", "")))
    words += plugin_options(os.environ)
    words += _without_ours(config, list(map(str, config.invocation_params.args)))
    tests = []
    for test in () if config.option.pyargs else config.option.file_or_dir:
        # The same word may also be the value of an option.
        if places := [n for n, word in enumerate(words) if word == test]:
            del words[min(places, key=lambda n: n > 0 and _may_take_a_value(words[n - 1]))]
            path, *rest = test.partition("::")
            tests.append(in_project(path) + "".join(rest))
    inipath = config.inipath if config.inipath and config.inipath.is_file() else None
    invocation = Invocation(
        tuple(_relative(word, project, config.invocation_params.dir) for word in words),
        python_options=_python_options(),
        folder=in_project("."),
        config=posixpath.normpath(f"{in_project(inipath.parent)}/{inipath.name}") if inipath else None,
        rootdir=in_project(config.rootpath),
        confcutdir=in_project(config.known_args_namespace.confcutdir if inipath else config.rootpath),
        started_as=_started_as(),
    )
    return tuple(tests), invocation.nested(project)


def _started_as() -> Literal["pytest", "python -m pytest"] | None:
    """A script that calls `pytest.main` may have done anything to `sys.path`."""
    program = Path(sys.argv[0])
    if program.parts[-2:] == ("pytest", "__main__.py"):
        return "pytest" if sys.flags.safe_path else "python -m pytest"
    return "pytest" if program.name in ("pytest", "py.test") else None


def _python_options() -> tuple[str, ...]:
    levels = ["-b"] * sys.flags.bytes_warning + ["-O"] * sys.flags.optimize
    modes = [
        f"-X{name}" for name in ("dev", "utf8", "warn_default_encoding") if sys._xoptions.get(name) is True
    ]
    return (*levels, *modes, *(f"-W{warning}" for warning in sys.warnoptions))


def _may_take_a_value(word: str) -> bool:
    return word.startswith("-") and "=" not in word


def _without_ours(config: pytest.Config, words: list[str]) -> list[str]:
    kept = []
    for word in (rest := iter(words)):
        if flag := XDIST_FLAG.fullmatch(word):  # Every run is one process, wherever it is made.
            if not (flag[1] or flag[3]):
                next(rest, None)
        elif not word.startswith("--xcb-"):
            kept.append(word)
        elif "=" not in word and not isinstance(
            getattr(config.option, word[2:].replace("-", "_"), None), bool
        ):
            next(rest, None)
    return kept


def _relative(word: str, project: Path, folder: Path) -> str:
    """A path into the project must lead into its staged copy."""
    option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    if os.path.isabs(value) and (path := Path(os.path.realpath(value))).is_relative_to(project):
        return option + equals + os.path.relpath(path, folder.resolve())
    return word
