"""The secrets in what tests see in place: bulk data, links, the rest of a monorepo and included paths."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from pytest_xcb.project.mentions import PathMentions
from pytest_xcb.project.secret_files import files_to_search

_IMPORT = re.compile(rb"^[ \t]*(?:from|import) .*", re.MULTILINE)


@dataclass(frozen=True)
class InPlaceSearch:
    """Reads the files that may hold a secret. Paths are relative to `root`."""

    root: Path
    top: Path
    ignored: Collection[str]
    """The outermost are enough."""
    files: Mapping[str, bytes]
    """The project's own, whose modules may name a file."""

    def below(self, path: str) -> dict[str, bytes]:
        """What lies outside the monorepo is in no commit of it, and so counts as ignored."""
        place = Path(os.path.normpath(self.root / path))
        real = os.path.realpath(place)
        is_outside = not Path(real).is_relative_to(self.top)

        def is_unshared(file: str) -> bool:
            if is_outside:  # A linked library's strings are no secrets.
                return file == str(place) or not file.endswith(".py")
            return self.is_ignored(file) or self.is_ignored(real + file.removeprefix(str(place)))

        found = files_to_search(place, self._mentioned if os.path.isdir(real) else (), is_unshared)
        return {os.path.relpath(file, self.root): data for file, data in found.items()}

    def is_ignored(self, file: str) -> bool:
        path = os.path.relpath(self.root / file, self.root)
        return any(str(step) in self.ignored for step in (path, *PurePosixPath(path).parents))

    @cached_property
    def _mentioned(self) -> set[str]:
        """Files by their names, and modules without their suffix."""
        modules = [data for path, data in self.files.items() if path.endswith(".py")]
        imports = b" ".join(line for data in modules for line in _IMPORT.findall(data))
        return PathMentions.of(modules).parts | set(re.findall(r"\w+", os.fsdecode(imports)))
