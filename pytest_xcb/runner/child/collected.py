"""Serves forks from a process that has collected, swapping one function's code in each child.

That equals importing the changed file only if the function never ran before the tests; the
controller proves this. The file on disk is the changed one too, for subprocesses and reloads.
"""

import gc
import os
import random
import socket
import sys
from collections import defaultdict
from types import CodeType, FunctionType

from pytest_xcb.runner.child import forks
from pytest_xcb.runner.child.order import Events, Order

CodeKey = tuple[str, str, int]


def serve(control: socket.socket, events: Events) -> tuple[Order, Events]:
    """Returns only in the children."""
    if len(sys._current_frames()) > 1:
        events.abandon("crashed", error="Collection started a thread, which a fork would lose.")
    functions = _staged_functions()
    chance = random.getstate()
    order, events = forks.serve(control)
    random.setstate(chance)  # A fork reseeds it, which would undo a seed set at import.
    if (swap := order["swap"]) and swap["path"]:
        _swap(os.path.abspath(swap["path"]), swap["chain"], functions, events)
    return order, events


def _key(code: CodeType) -> CodeKey:
    return code.co_filename, code.co_qualname, code.co_firstlineno


def _staged_functions() -> dict[CodeKey, list[FunctionType]]:
    root = os.getcwd()
    functions = defaultdict(list)
    for found in gc.get_objects():
        if type(found) is FunctionType and found.__code__.co_filename.startswith(root):
            functions[_key(found.__code__)].append(found)
    return functions


def _swap(path: str, chain: list[int], functions: dict[CodeKey, list[FunctionType]], events: Events) -> None:
    """Replace the changed code and that of every function around it, which would make the old again."""
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    for index in chain:
        code = code.co_consts[index]
        for function in functions.get(_key(code), ()):
            if function.__code__.co_flags != code.co_flags:
                events.abandon("crashed", error="A decorator has changed the function's code.")
            function.__code__ = code
