"""Notices when the executable, the adapter or the role schemas change during an attempt."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from pytest_xcb.agents.common.binary import Binary, Provider, file_digest, find_binary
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
    """The digests at the start of an attempt."""

    def __init__(self, provider: Provider, options: NativeOptions) -> None:
        def find() -> Binary:
            return find_binary(provider, options.executable, options.project)

        adapter = ["common", provider, *(["control", "tools"] if options.author_files is not None else [])]
        self.binary = find()
        self._measures: dict[str, Callable[[], str]] = {
            # Looked up afresh each time, for an updater leaves the old file and moves the link.
            "executable": lambda: self.binary.digest() if find() == self.binary else "",
            "adapter": lambda: _folders_digest([f"agents/{name}" for name in adapter]),
            "schemas": lambda: _folders_digest(["roles"]),
        }
        self.digests = {name: self._measure(name) for name in _CODES}
        self._drift: Diagnostic | None = None
        if not self.digests["executable"]:
            raise codes.CLI_NOT_FOUND.error(provider, detail="It cannot be read.")

    def drift(self) -> Diagnostic | None:
        """A change that was seen once stands, even if it is undone."""
        changed = (_CODES[name].about() for name, pin in self.digests.items() if self._measure(name) != pin)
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


def _folders_digest(folders: list[str]) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for folder in folders for path in (PACKAGE / folder).rglob("*")):
        name = path.relative_to(PACKAGE)
        if "__pycache__" not in name.parts and path.is_file():
            digest.update(f"{name}\0{file_digest(path)}\0".encode(errors="surrogateescape"))
    return digest.hexdigest()
