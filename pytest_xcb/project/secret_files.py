"""Chooses what to search for secrets among files that are not copied, and may be of any number and size."""

import os
import re
from collections import deque
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pytest_xcb.masking import is_secret_name
from pytest_xcb.project import walk

LARGEST_SEARCHED = 64 * 1024
_MOST_ENTRIES = 100_000
_MOST_FILES = 500
_SETTINGS = re.compile(r"\.(?:toml|ini|cfg|conf|ya?ml|properties)$|config|settings", re.IGNORECASE)
_INSTALLED = {".git", "__pycache__", "node_modules", "site-packages", ".tox", ".nox"}


def files_to_search(
    place: Path, mentioned: Container[str] = (), is_unshared: Callable[[str], bool] = lambda file: True
) -> dict[Path, bytes]:
    """The start of each file named like a secret. If `is_unshared`, also of `place` itself, and of those
    below it that are named like settings or `mentioned`."""
    below = [(entry.name, entry.path) for entry in islice(_files_below(place), _MOST_ENTRIES)]
    secret = (file for name, file in [(place.name, str(place)), *below] if walk.is_named_as_secret(name))
    named = (file for name, file in below if name.removesuffix(".py") in mentioned)
    likely = (file for name, file in below if is_secret_name(name) or _SETTINGS.search(name))
    files = dict.fromkeys([*secret, *filter(is_unshared, [str(place), *named, *likely])])
    found = {}
    for file in islice(filter(os.path.isfile, files), _MOST_FILES):
        with suppress(OSError), open(file, "rb") as stream:
            found[Path(file)] = stream.read(LARGEST_SEARCHED + 1)
    return found


def _files_below(place: Path) -> Iterator[os.DirEntry[str]]:
    """The shallowest first, since settings lie above the bulk. Installed packages hold none of the user's."""
    folders = deque([] if place.name in _INSTALLED else [str(place)])
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            inside = list(islice(entries, _MOST_ENTRIES))
            if any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in inside):
                continue
            for entry in inside:
                if not entry.is_dir(follow_symlinks=False):
                    yield entry
                elif entry.name not in _INSTALLED:
                    folders.append(entry.path)
