"""The environment and the jail of a child. Both are the same for every run in one stage."""

import os
import re
import site
import sys
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from pytest_xcb.project.surroundings import Access
from pytest_xcb.runner.stage import Stage
from pytest_xcb.runner.suite import HASH_SEEDS, RunLimits
from pytest_xcb.sandbox import grants
from pytest_xcb.sandbox.child import interpreter_environment
from pytest_xcb.sandbox.macos import system_path
from pytest_xcb.sandbox.policy import Jail, ResourceLimits


def environment(
    stage: Stage,
    seed: int,
    pythonpath: Iterable[str],
    hidden: Iterable[Path],
    access: Access,
    nesting: str,
    top: str,
) -> dict[str, str]:
    """`pythonpath` is relative to the staged tree, in which `nesting` and `top` are as in a `ServerKey`."""
    levels = len(PurePosixPath(nesting).relative_to(top).parts)
    given = {
        name: _pointed_at_copy(value, stage.project / top, access, levels) for name, value in access.variables
    }
    staged = [os.path.normpath(stage.project / entry) for entry in pythonpath]
    programs = given["PATH"].split(os.pathsep) if "PATH" in given else system_path()
    if sys.platform == "darwin":  # Its `/usr/bin` has shims that fail in a jail.
        programs = [
            real for entry in programs for real in (system_path() if entry == "/usr/bin" else [entry])
        ]
    ours = {
        "HOME": str(stage.home),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(stage.temporary / "hypothesis"),
        "PATH": os.pathsep.join(dict.fromkeys([os.path.dirname(sys.executable), *programs])),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": str(HASH_SEEDS[seed]),
        "PYTHONPATH": os.pathsep.join(dict.fromkeys([*staged, *map(str, _libraries(hidden))])),
        "TMPDIR": str(stage.temporary),
    }
    if site.ENABLE_USER_SITE:
        ours["PYTHONUSERBASE"] = site.getuserbase()
    defaults = {"LANG": "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"}
    return defaults | interpreter_environment() | given | ours


def jail(stage: Stage, hidden: tuple[Path, ...], limits: RunLimits, access: Access, nesting: str) -> Jail:
    """Also keeps the places in the stage's `/tmp` that this jail will mount on."""
    aliases = (
        (Path(os.path.normpath(access.root / path)), Path(os.path.normpath(stage.project / nesting / path)))
        for path in access.installed
        if access.root
    )
    policy = Jail(
        writable=(stage.writable,),
        readable=(*_libraries(hidden), *access.readable),
        hidden=hidden,
        shared_memory=stage.shared_memory,
        limits=ResourceLimits(memory_bytes=limits.memory_mb * 1024 * 1024),
        temporary=stage.private_tmp,
        emulate_tmp=access.names_tmp,
        aliases=tuple(aliases),
        services=access.services,
        sees_processes=access.own_tests,
    )
    stage.reserve_in_tmp(grants.reserved_in_tmp(grants.jail_view(policy)))
    return policy


def outermost(paths: Iterable[Path]) -> tuple[Path, ...]:
    """The same places, without those that lie inside another."""
    unique = set(paths)
    return tuple(sorted(path for path in unique if unique.isdisjoint(path.parents)))


def _libraries(hidden: Iterable[Path]) -> tuple[Path, ...]:
    """Dependencies that the user supplies through PYTHONPATH, apart from the project itself."""
    entries = [Path(entry).resolve() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    return tuple(entry for entry in entries if entry.exists() and not any(map(entry.is_relative_to, hidden)))


def _pointed_at_copy(value: str, copy: Path, access: Access, levels: int) -> str:
    """Paths into the real tree lead to the staged one, but for those of this Python and of a service."""
    if access.root is None:
        return value
    real = str([access.root, *access.root.parents][levels])
    sockets = [os.path.dirname(service.host) for service in access.services if not service.port]
    kept = tuple(place for place in (sys.prefix, *sockets) if place.startswith(f"{real}/"))

    def replacement(found: re.Match[str]) -> str:
        return found[0] if value.startswith(kept, found.start()) else str(copy)

    return re.sub(rf"(?<![\w.-]){re.escape(real)}(?![\w.-])", replacement, value)
