"""Swaps one function's code in each child of a server that has collected.

That equals importing the changed file only if the changed statement never ran before the tests,
which the controller proves. The file on disk is the changed one too, for subprocesses and reloads.
"""

import _imp
import gc
import marshal
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from importlib.machinery import SourceFileLoader
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

from pytest_xcb.runner.child.protocol import Events, Swap

_SUSPENDED = {GeneratorType: "gi_frame", CoroutineType: "cr_frame", AsyncGeneratorType: "ag_frame"}
Holders = dict[CodeType, list[FunctionType]]
Chain = tuple[int, ...]
Places = dict[Chain, tuple[CodeType, list[FunctionType]]]
"""Each code object of a module by the way to it, with the functions that hold it."""


class Swapper:
    """Keep it for as long as a child lives: freeing what it holds would touch, and so copy, many pages."""

    def __init__(self, sources: dict[str, str], events: Events) -> None:
        """`sources` has each file's name in orders, by its absolute path."""
        functions = _functions_of(sources)
        if functions is None or len(sys._current_frames()) > 1:
            events.abandon("crashed", error="Collection left a thread or a generator that a swap would miss.")
        self._modules = {
            sources[path]: dict(_places(_load(path), (), held)) for path, held in functions.items()
        }

    def swap(self, swap: Swap | None, events: Events) -> None:
        if swap and swap["chain"] and (places := self._modules.get(swap["path"])) and not _swap(swap, places):
            events.abandon("crashed", error="No function holds the code to swap.")


def _load(path: str) -> CodeType:
    code = SourceFileLoader("source", path).get_code("source")
    assert code is not None
    return code


def _functions_of(sources: Collection[str]) -> dict[str, Holders] | None:
    functions: dict[str, Holders] = defaultdict(lambda: defaultdict(list))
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


def _places(
    code: CodeType, chain: Chain, holders: Holders
) -> Iterator[tuple[Chain, tuple[CodeType, list[FunctionType]]]]:
    yield chain, (code, holders.get(code, []))
    for index, inner in enumerate(code.co_consts):
        if isinstance(inner, CodeType):
            yield from _places(inner, (*chain, index), holders)


def _swap(swap: Swap, places: Places) -> bool:
    """Replace the changed code, and that of each function around it, which would make the old again."""
    chain, new, swapped = tuple(swap["chain"]), marshal.loads(swap["code"]), False
    _imp._fix_co_filename(new, places[chain][0].co_filename)  # type: ignore[attr-defined]
    while True:
        for function in places[chain][1]:
            function.__code__, swapped = new, True
        chain, index = chain[:-1], chain[-1]
        if not chain:
            return swapped
        outer = places[chain][0]
        new = outer.replace(co_consts=(*outer.co_consts[:index], new, *outer.co_consts[index + 1 :]))
