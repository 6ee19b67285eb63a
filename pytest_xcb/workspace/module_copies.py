"""Finds the build products that hold a module's strings: its bytecode, and its copies in build folders."""

import glob
from collections.abc import Collection
from pathlib import Path, PurePosixPath


def copies_of_modules(root: Path, paths: Collection[str], built: Collection[str]) -> list[str]:
    """For the modules among `paths`. A copy goes by its name, since it may be an older one."""
    modules = [PurePosixPath(path) for path in paths if path.endswith(".py")]
    names = {module.name for module in modules if not module.name.startswith("__")}
    copies = [
        file for folder in built if names for file in (root / folder).rglob("*.py") if file.name in names
    ]
    originals = (*(root / module for module in modules), *copies)
    bytecode = (
        file for path in originals for file in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc")
    )
    found = (file for file in (*copies, *bytecode) if file.resolve() == file)
    inside = (file.relative_to(root) for file in found)
    return [str(file) for file in inside if not any(str(above) in paths for above in file.parents)]
