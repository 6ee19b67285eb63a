"""What every run of a suite would load for itself, and a server can load once: the standard library's
modules, and compiled regular expressions. No code can tell either from its own doing."""

import contextlib
import importlib
import re
import sys
import warnings

from pytest_xcb.runner.child.protocol import Warmth

# Importing these does something, or keeps the state of the process that did it.
_NOT_INERT = frozenset({"antigravity", "multiprocessing", "readline", "this", "tkinter", "turtle"})
_MOST_PATTERNS = 400  # Under the size of `re`'s cache.


def observe() -> Warmth:
    cache = list(getattr(re, "_cache", {}))
    return Warmth(
        modules=[name for name in sys.modules if name.partition(".")[0] in sys.stdlib_module_names],
        patterns=[(text, int(flags)) for _, text, flags in cache if type(text) is str and text.isascii()],
    )


def take_on(warmth: Warmth) -> None:
    safe = sys.stdlib_module_names - _NOT_INERT
    for name in warmth["modules"]:
        if name.partition(".")[0] in safe and "__main__" not in name and name not in sys.modules:
            # A module that warns is left for the run, where the project's filters apply.
            with contextlib.suppress(Exception), warnings.catch_warnings(action="error"):
                importlib.import_module(name)
    for text, flags in warmth["patterns"][-_MOST_PATTERNS:]:
        with contextlib.suppress(Exception), warnings.catch_warnings(action="error"):
            re.compile(text, flags)
