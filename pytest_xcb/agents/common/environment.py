"""The private folders and the allow-listed environment in which a CLI runs."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.agents.common.binary import Binary

INHERITED = ("PATH", "USER", "LOGNAME")
INHERITED_ONLINE = ("HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy")
"""A proxy only carries TLS. No variable that adds a certificate authority is passed, for with one
a `native` run could be answered by any server."""


@dataclass(frozen=True)
class CliEnvironment:
    """The folders and variables for one use of a CLI.

    The vendor's `prepare` adds its own variables to `env`.
    """

    binary: Binary
    root: Path
    """A private folder for the CLI's input and output files, removed afterwards."""
    cwd: Path
    """Empty, and outside any Git repository."""
    env: dict[str, str]
    endpoint: str | None


@contextmanager
def private_environment(binary: Binary, endpoint: str | None) -> Iterator[CliEnvironment]:
    # A proxy's address can hold a password, so a custom endpoint is reached directly.
    names = INHERITED if endpoint else INHERITED + INHERITED_ONLINE
    with tempfile.TemporaryDirectory(prefix="xcb-", dir=_outside_git(), ignore_cleanup_errors=True) as name:
        root = Path(name).resolve()
        for folder in ("home", "tmp", "work"):
            (root / folder).mkdir()
        env = {name: os.environ[name] for name in names if name in os.environ}
        env |= {"HOME": str(root / "home"), "TMPDIR": str(root / "tmp"), "NO_COLOR": "1"}
        yield CliEnvironment(binary, root, root / "work", env, endpoint)


def _outside_git() -> Path:
    """Inside a repository, Codex sends its path and the address of its remote."""
    usual = Path(tempfile.gettempdir()).resolve()
    inside = any(os.path.lexists(folder / ".git") for folder in (usual, *usual.parents))
    return Path("/tmp") if inside else usual
