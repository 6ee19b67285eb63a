"""Ends a run that has used another copy of a source, or in which a candidate has broken a rule."""

import os
import sys
from contextlib import suppress

from pytest_xcb.runner.child.failures import Describer
from pytest_xcb.runner.child.protocol import Events, RunRequest


class Integrity:
    """A pytest plugin that names a test which changes the sources.

    The controller also checks them, from outside.
    """

    def __init__(self, request: RunRequest, events: Events, describer: Describer, stage: str) -> None:
        self._strict, self._stage = request["strict"], stage + os.sep
        self._untrusted, self._events, self._describer = request["untrusted"], events, describer
        self._sources = {
            os.path.normpath(describer.root + p): names for p, names in request["sources"].items()
        }
        self._stat = os.stat  # Bound now, because tests patch it.
        self._stamps = self._source_stamps()
        self.current = ""
        """The file being collected, or the test being run."""

    def pytest_plugin_registered(self, plugin: object) -> None:
        if self._untrusted and self.current:
            module = plugin if isinstance(plugin, type(sys)) else sys.modules.get(type(plugin).__module__)
            if getattr(module, "__file__", None) in (None, *self._describer.test_files):
                self._events.abandon("tampered", self.current, "It registered a pytest plugin.")

    def check_exit(self, error: BaseException) -> None:
        """An exit from the code under test is its behaviour; one from a candidate itself is not."""
        if self._untrusted and isinstance(error, SystemExit) and self._describer.raised_by_test(error):
            self._events.abandon("crashed", self.current, self._describer.error(error))

    def check_sources(self) -> None:
        if self._source_stamps() != self._stamps:
            self._events.abandon("tampered", self.current, "It changed a source file.")

    def check_imports(self) -> None:
        for path, names in self._sources.items():
            for name in names:
                loaded = getattr(sys.modules.get(name), "__file__", None)
                if (
                    isinstance(loaded, str)
                    and loaded != path
                    and self._stands_in_for(path, os.path.realpath(loaded))
                ):
                    self._events.abandon("wrong_import", self._describer.relative(path))

    def _stands_in_for(self, source: str, loaded: str) -> bool:
        """A scan's sources may share a name with each other or with a library, as under plain pytest."""
        if self._strict or loaded == source:
            return loaded != source
        with suppress(OSError), open(source, "rb") as ours, open(loaded, "rb") as theirs:
            return not loaded.startswith(self._stage) and b"" != ours.read() == theirs.read()
        return False

    def _source_stamps(self) -> list[tuple[int, int]] | None:
        try:
            found = map(self._stat, self._sources if self._untrusted else ())
            return [(source.st_ino, source.st_ctime_ns) for source in found]
        except OSError:
            return None
