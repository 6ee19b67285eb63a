"""Notes which of the project's lines lead to the opening of each of its data files."""

import os
import sys
from collections import defaultdict
from types import FrameType
from typing import Any

from pytest_xcb.runner.child.forks import PROCESS_EVENTS

_OPENINGS = ("open", "sqlite3.connect")
_LOADERS = {
    *("yaml", "toml", "tomli", "numpy", "pandas", "scipy", "PIL", "importlib_resources", "pkg_resources"),
    *("ruamel", "openpyxl", "joblib", "torch", "imageio", "py"),
    *("_frozen_importlib", "_frozen_importlib_external", *sys.stdlib_module_names),
} - {"shutil"}
"""They give a file's content to their caller. Any other library, such as a web framework, has its own use."""


class ReadsMeter:
    """An audit hook. For each opening it keeps the project's frames, up to another library's or an import."""

    def __init__(self, root: str) -> None:
        self._root = root + os.sep
        self._callers: dict[str, set[tuple[tuple[str, int], ...]]] = defaultdict(set)
        self._processes = False
        # Bound now, because tests patch these names.
        self._cwd, self._decode = os.getcwd, os.fsdecode
        self._join, self._normal = os.path.join, os.path.normpath
        sys.addaudithook(self._audit)

    def finish(self) -> dict[str, Any]:
        callers = {path: list(stacks) for path, stacks in self._callers.items() if path.isprintable()}
        return {"callers": callers, "processes": self._processes}

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        self._processes |= event in PROCESS_EVENTS
        if event not in _OPENINGS:
            return
        try:
            path = self._normal(self._join(self._cwd(), self._decode(arguments[0])))
        except (TypeError, OSError):  # A descriptor, or a working folder that is gone.
            return
        if path.startswith(self._root) and not path.endswith((".py", ".pyc")):
            self._callers[path.removeprefix(self._root)].add(self._stack(sys._getframe().f_back))

    def _stack(self, frame: FrameType | None) -> tuple[tuple[str, int], ...]:
        lines = []
        while frame:
            file = self._normal(str(frame.f_globals.get("__file__")))
            if file.startswith(self._root):
                lines.append((file.removeprefix(self._root), frame.f_lineno or 0))
                if frame.f_code.co_name == "<module>":  # It reads for itself, whoever imports it first.
                    break
            elif str(frame.f_globals.get("__name__")).partition(".")[0] not in _LOADERS:
                break
            frame = frame.f_back
        return tuple(dict.fromkeys(lines))
