"""Undoes pytest's misreading of `--xcb-candidate PATH` and its like.

pytest looks for its root folder before it knows our flags, and takes such a path for a test to run.
Written as `--flag=PATH` it cannot, nor can an xdist worker, which parses the same words again.
"""

import dataclasses
from collections.abc import Sequence

import pytest

from pytest_xcb.plugin.options import PATH_FLAGS


def join_path_flags(config: pytest.Config) -> bool:
    """Rewrite the invocation's words, and say whether pytest was misled and must start again."""
    given = config.invocation_params
    words = _joined([str(word) for word in given.args])
    config.invocation_params = dataclasses.replace(given, args=tuple(words))
    elsewhere = not given.dir.is_relative_to(config.rootpath)
    return len(words) < len(given.args) and (
        elsewhere or (not config.inipath and config.rootpath != given.dir)
    )


def _joined(words: Sequence[str]) -> list[str]:
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in PATH_FLAGS:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
