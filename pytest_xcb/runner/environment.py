"""The environment and the jail of a child. Both are the same for every run in one stage."""

import os
import site
import sys
from collections.abc import Iterable
from pathlib import Path

from pytest_xcb.runner.stage import Stage
from pytest_xcb.runner.suite import HASH_SEEDS, RunLimits
from pytest_xcb.sandbox.macos import system_path
from pytest_xcb.sandbox.policy import Jail, ResourceLimits

_INHERITED = ("DYLD_LIBRARY_PATH", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "TZ")


def environment(stage: Stage, seed: int, pythonpath: Iterable[str], hidden: Iterable[Path]) -> dict[str, str]:
    staged = [os.path.normpath(stage.project / entry) for entry in (*pythonpath, ".")]
    variables = {
        "HOME": str(stage.home),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(stage.temporary / "hypothesis"),
        "LANG": "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8",
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), *system_path()]),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": str(HASH_SEEDS[seed]),
        "PYTHONPATH": os.pathsep.join(dict.fromkeys([*staged, *map(str, _libraries(hidden))])),
        "TMPDIR": str(stage.temporary),
    }
    if site.ENABLE_USER_SITE:
        variables["PYTHONUSERBASE"] = site.getuserbase()
    return variables | {name: os.environ[name] for name in _INHERITED if name in os.environ}


def jail(stage: Stage, hidden: tuple[Path, ...], limits: RunLimits) -> Jail:
    return Jail(
        writable=(stage.writable,),
        readable=_libraries(hidden),
        hidden=hidden,
        shared_memory=stage.shared_memory,
        limits=ResourceLimits(memory_bytes=limits.memory_mb * 1024 * 1024),
    )


def outermost(paths: Iterable[Path]) -> tuple[Path, ...]:
    """The same places, without those that lie inside another."""
    unique = set(paths)
    return tuple(sorted(path for path in unique if unique.isdisjoint(path.parents)))


def _libraries(hidden: Iterable[Path]) -> tuple[Path, ...]:
    """Dependencies that the user supplies through PYTHONPATH, apart from the project itself."""
    entries = [Path(entry).resolve() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    return tuple(entry for entry in entries if entry.exists() and not any(map(entry.is_relative_to, hidden)))
