"""What repeats a withheld file: a module's bytecode and built copies, and keys that a cache may hold."""

import glob
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from pytest_xcb.masking import looks_like_token
from pytest_xcb.project.secret_files import files_to_search
from pytest_xcb.project.secret_values import in_file
from pytest_xcb.project.walk import is_named_as_secret

_MOST_FILES = 500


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


def keys_in(root: Path, paths: Collection[str]) -> set[str]:
    """Of the modules and secret files among `paths`. Only those that no ordinary code has by chance."""
    likely = [path for path in paths if path.endswith(".py") or is_named_as_secret(PurePosixPath(path).name)]
    files = (item for path in likely[:_MOST_FILES] for item in files_to_search(root / path).items())
    found = (secret for file, data in files for secret in in_file(file.name, data))
    return {secret.value for secret in found if secret.certain and looks_like_token(secret.value)}
