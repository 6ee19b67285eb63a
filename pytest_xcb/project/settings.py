"""The settings that say what a project's tests may see and reach."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_xcb.diagnostics.projects import VARIABLE_INVALID
from pytest_xcb.project.configuration import pytest_lines
from pytest_xcb.project.invocation import plugin_options
from pytest_xcb.sandbox.services import Service

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
_NO = ("n", "no", "f", "false", "off", "0")


@dataclass(frozen=True)
class ProjectSettings:
    """The `xcb_` settings of the same names, with the shell's variables as they were when we started."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The named variables that have a value."""
    inherit_env: bool = True
    services: tuple[Service, ...] = ()
    reset: str = ""
    shell: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    options: tuple[str, ...] = ()
    """Those typed for pytest, with what its variables add."""
    folder: Path = field(default_factory=Path.cwd)
    """Where they were typed."""

    @classmethod
    def parse(
        cls,
        *,
        include: Sequence[str],
        exclude: Sequence[str],
        env: Sequence[str],
        inherit_env: bool,
        services: Sequence[str],
        reset: str,
        shell: Mapping[str, str],
    ) -> "ProjectSettings":
        addresses = (word for line in services for word in _addresses(_expanded(line, shell)))
        opened = tuple(dict.fromkeys(map(Service.parse, addresses)))
        shown, unneeded = (tuple(_expanded(path, shell) for path in paths) for paths in (include, exclude))
        return cls(shown, unneeded, _named(env, shell), inherit_env, opened, reset.strip(), shell)

    @classmethod
    def configured(
        cls, root: Path, env: Sequence[str] = (), services: Sequence[str] = ()
    ) -> "ProjectSettings":
        """From the project's pytest configuration, for a command that runs outside pytest."""
        settings = cls.parse(
            include=pytest_lines(root, "xcb_include"),
            exclude=pytest_lines(root, "xcb_exclude"),
            env=[*pytest_lines(root, "xcb_env"), *env],
            inherit_env="".join(pytest_lines(root, "xcb_inherit_env")).lower() not in _NO,
            services=[*pytest_lines(root, "xcb_services"), *services],
            reset="\n".join(pytest_lines(root, "xcb_reset")),
            shell=dict(os.environ),
        )
        added = shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))
        return replace(settings, options=(*added, *plugin_options(os.environ)))


def _expanded(text: str, shell: Mapping[str, str]) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda found: shell.get(found[1], found[0]), text)


def _addresses(line: str) -> list[str]:
    return [line] if line.startswith("/") else line.replace(",", " ").split() or [line]


def _named(entries: Iterable[str], shell: Mapping[str, str]) -> dict[str, str]:
    variables: dict[str, str] = {}
    for entry in entries:
        before, has_value, value = entry.partition("=")
        names = [before.strip()] if has_value else before.replace(",", " ").split()
        if not names or not all(map(_NAME.fullmatch, names)) or "\0" in value:
            raise VARIABLE_INVALID.error()  # The entry is not repeated: it may be a value that lost its name.
        variables |= {
            name: value if has_value else shell[name] for name in names if has_value or name in shell
        }
    return variables
