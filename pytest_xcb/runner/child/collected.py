"""Serves forks from a process that has collected, swapping one function's code in each child.

That equals importing the changed file only if the changed statement never ran before the tests,
which the controller proves. The file on disk is the changed one too, for subprocesses and reloads.
"""

import gc
import os
import random
import socket
import sys
from collections import defaultdict
from collections.abc import Collection
from importlib.machinery import SourceFileLoader
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

from pytest_xcb.runner.child import forks
from pytest_xcb.runner.child.order import Events, Order

_SUSPENDED = {GeneratorType: "gi_frame", CoroutineType: "cr_frame", AsyncGeneratorType: "ag_frame"}
Functions = dict[str, dict[CodeType, list[FunctionType]]]


def serve(control: socket.socket, events: Events, sources: Collection[str]) -> tuple[Order, Events]:
    """Returns only in the children."""
    functions = _functions_of(sources)
    if functions is None or len(sys._current_frames()) > 1:
        events.abandon("crashed", error="Collection left a thread or a generator that a swap would miss.")
    originals = {path: _load(path) for path in functions}
    chance = random.getstate()
    order, events = forks.serve(control)
    random.setstate(chance)  # A fork reseeds it, which would undo a seed set at import.
    swap = order["swap"]
    if swap and swap["chain"] and (path := os.path.abspath(swap["path"])) in functions:  # noqa: SIM102
        if not _swap(originals[path], _load(path), swap["chain"], functions[path]):
            events.abandon("crashed", error="No function holds the code to swap.")
    return order, events


def _load(path: str) -> CodeType:
    code = SourceFileLoader("source", path).get_code("source")
    assert code is not None
    return code


def _functions_of(sources: Collection[str]) -> Functions | None:
    functions: Functions = defaultdict(lambda: defaultdict(list))
    for found in gc.get_objects():
        if type(found) is FunctionType:
            if found.__code__.co_filename in sources:
                functions[found.__code__.co_filename][found.__code__].append(found)
        elif attribute := _SUSPENDED.get(type(found)):
            frame = getattr(found, attribute)
            if frame is not None and frame.f_code.co_filename in sources:
                return None
    for module in list(sys.modules.values()):
        if (path := str(getattr(module, "__dict__", {}).get("__file__"))) in sources:
            functions.setdefault(path, {})
    return functions


def _swap(
    old: CodeType, new: CodeType, chain: list[int], functions: dict[CodeType, list[FunctionType]]
) -> bool:
    """Replace the changed code, and that of each function around it, which would make the old again."""
    swapped = False
    for index in chain:
        old, new = old.co_consts[index], new.co_consts[index]
        for function in functions.get(old, ()):
            function.__code__ = new
            swapped = True
    return swapped
