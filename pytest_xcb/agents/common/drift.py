"""Notices when the executable, the adapter or the role schemas change during an attempt."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from pytest_xcb.agents.common.binary import Binary, file_digest, find_binary
from pytest_xcb.agents.common.options import NativeOptions
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import providers as codes

PACKAGE = Path(__file__).parents[2]

_CODES = {
    "executable": codes.EXECUTABLE_DRIFTED,
    "adapter": codes.ADAPTER_DRIFTED,
    "schemas": codes.SCHEMA_DRIFTED,
}


class DriftCheck:
    """Holds digests from the start of an attempt, to detect a change of the CLI or of our adapter."""

    def __init__(self, provider: str, options: NativeOptions) -> None:
        def find() -> Binary:
            return find_binary(provider, options.executable, options.project)

        self.binary = find()
        self._measures: dict[str, Callable[[], str]] = {
            # Looked up afresh each time, for an updater leaves the old file and moves the link.
            "executable": lambda: self.binary.digest() if find() == self.binary else "",
            "adapter": lambda: _package_digest("agents", "vendors.py"),
            "schemas": lambda: _package_digest("roles"),
        }
        self.digests = {name: self._measure(name) for name in _CODES}
        self._drift: Diagnostic | None = None
        if not self.digests["executable"]:
            raise codes.CLI_NOT_FOUND.error(provider, detail="It cannot be read.")
        # Two failed readings would be equal, and no later change would be seen.
        for name in ("adapter", "schemas"):
            if not self.digests[name]:
                raise _CODES[name].error(detail="Some of pytest-xcb's own files are missing or unreadable.")

    def drift(self) -> Diagnostic | None:
        """A change that was seen once stands, even if it is undone."""
        changed = (_CODES[name].about() for name, old in self.digests.items() if self._measure(name) != old)
        self._drift = self._drift or next(changed, None)
        return self._drift

    def require_no_drift(self) -> None:
        if drift := self.drift():
            raise XcbError(drift)

    def _measure(self, name: str) -> str:
        try:
            return self._measures[name]()
        except (OSError, XcbError):
            return ""


def _package_digest(*names: str) -> str:
    """Over these files and folders of the package. Raises `OSError` if one is missing."""
    digest = hashlib.sha256()
    roots = [PACKAGE / name for name in names]
    for root in roots:
        root.stat()
    for path in sorted(path for root in roots for path in (root, *root.rglob("*"))):
        name = path.relative_to(PACKAGE)
        if "__pycache__" not in name.parts and path.is_file():
            digest.update(f"{name}\0{file_digest(path)}\0".encode(errors="surrogateescape"))
    return digest.hexdigest()
