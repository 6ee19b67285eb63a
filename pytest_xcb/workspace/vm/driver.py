"""What a driver does for the guest protocol, and the record of a prepared base."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from importlib import resources
from pathlib import Path
from typing import IO, ClassVar

import msgspec

from pytest_xcb.diagnostics import vm as codes
from pytest_xcb.sandbox import launcher
from pytest_xcb.workspace.helpers import find_helper, search_path

MEMORY_GIB = 4
CORES = min(4, os.cpu_count() or 1)
_ESSENTIAL = ("git", "python3", "python3-pytest")
_INHERITED = ("HOME", "USER", "LOGNAME", "TMPDIR")
_FOR_DOWNLOADS = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


class BaseImage(msgspec.Struct, frozen=True):
    """The image from which each command's guest starts. Its record is stored once it passes its check."""

    name: str
    """Of its folder, in the driver's own."""
    apt: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    emulate: bool = False
    """QEMU is never to use KVM."""
    python: str = ""
    """The guest's version."""
    version: int = 1

    @property
    def packages(self) -> list[str]:
        return [*_ESSENTIAL, *(("python3-pip", "ca-certificates") if self.pip else ()), *self.apt]


class Driver(ABC):
    """Builds a base, and starts guests from it. All that happens inside a guest is the protocol's."""

    name: ClassVar[str]
    program: ClassVar[str]
    """What it needs in order to start a guest."""

    def __init__(self, state: Path) -> None:
        self.folder = state / "vm" / self.name

    @abstractmethod
    def build(self, base: BaseImage) -> None:
        """Downloads and installs. The builder's own progress goes to stderr."""

    @abstractmethod
    def fresh_guest(self, base: BaseImage) -> AbstractContextManager[list[str]]:
        """A command that boots a new guest and joins its own stdin and stdout to `BOOTSTRAP` there."""

    @abstractmethod
    def holds(self, base: BaseImage) -> bool:
        """Whether the base's files are there."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Deletes a base, if it exists."""

    def require(self, program: str) -> str:
        """The path of a program, which is never one of the workspace's."""
        found = find_helper(program, os.environ, _workspace())
        if found is None:
            raise codes.VM_MISSING.error(program)
        return str(found)

    def environment(self) -> dict[str, str]:
        path = ":".join([*map(str, search_path(os.environ, _workspace())), "/usr/sbin", "/sbin"])
        return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {"PATH": path}

    def keep_log(self, log: str) -> str:
        """Saves what a failed guest or its driver said. Returns a sentence that tells where."""
        (self.folder.parent / f"{self.name}.log").write_text(log, encoding="utf-8")
        return f"Its log is `vm/{self.name}.log` in the state folder."

    def build_step(
        self, step: str, argv: Sequence[str], env: Mapping[str, str] = {}, stdin: IO[bytes] | None = None
    ) -> None:
        proxies = {name: os.environ[name] for name in _FOR_DOWNLOADS if name in os.environ}
        sys.stderr.flush()
        with launcher.launch(
            argv,
            env={**self.environment(), **proxies, **env},
            cwd=self.folder,
            stdin=stdin or launcher.DEVNULL,
            stdout=2,
            stderr=2,
        ) as child:
            if status := child.wait():
                raise codes.VM_BUILD_FAILED.error(detail=f"`{step}` ended with status {status}.")


def source(name: str) -> str:
    """The text of one of this package's files, to run in a guest."""
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _workspace() -> Path | None:
    """The current folder, unless it is one that no command may have, such as `/` or the user's home."""
    return None if Path.home().resolve().is_relative_to(Path.cwd().resolve()) else Path.cwd()
