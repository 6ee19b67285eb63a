"""Reads the flags and settings that say what the project's tests may see and reach."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from pytest_xcb.diagnostics.exercise import OPTIONS_INVALID
from pytest_xcb.plugin.invocation import plain_invocation
from pytest_xcb.plugin.options import SHELL
from pytest_xcb.project.settings import ProjectSettings


def project_settings(config: pytest.Config, project: Path) -> ProjectSettings:
    def setting(name: str) -> Any:
        try:
            return config.getini(f"xcb_{name}")
        except (TypeError, ValueError, pytest.UsageError):
            raise OPTIONS_INVALID.error(f"xcb_{name}", detail="Its value is of the wrong type.") from None

    def lines(name: str) -> list[str]:
        return [str(line).strip() for line in setting(name)]

    settings = ProjectSettings.parse(
        include=lines("include"),
        exclude=lines("exclude"),
        env=[*lines("env"), *(config.option.xcb_env or ())],
        inherit_env=setting("inherit_env"),
        services=[*lines("services"), *(config.option.xcb_service or ())],
        reset=str(setting("reset")),
        shell=config.stash[SHELL] if SHELL in config.stash else dict(os.environ),
    )
    _, typed = plain_invocation(config, project)
    return replace(settings, options=typed.options, folder=config.invocation_params.dir)
