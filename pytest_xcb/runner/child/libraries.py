"""Gives a run the code of installed modules that have no bytecode, as in an environment that uv made."""

import marshal
import sys
import zlib
from importlib.machinery import SourceFileLoader
from importlib.util import source_hash
from typing import Any


def code_name(path: str, source: bytes) -> str:
    """By the source's content, so that no file is ever stale."""
    return f"{zlib.crc32(path.encode(errors='surrogateescape')):08x}{source_hash(source).hex()}"


def load_libraries_from(folder: str, stage: str) -> list[str]:
    """The list that it returns grows by each module that the run still has to compile."""
    compiled: list[str] = []
    compile_source: Any = SourceFileLoader.source_to_code
    open_file, loads = open, marshal.loads  # Bound now, because tests patch these names.

    def source_to_code(loader: SourceFileLoader, data: Any, path: Any, *more: Any, **options: Any) -> Any:
        is_plain = type(loader) is SourceFileLoader and isinstance(data, bytes) and not options
        if is_plain and isinstance(path, str) and not path.startswith(stage):
            try:
                with open_file(f"{folder}/{code_name(path, data)}", "rb") as file:
                    return loads(file.read())
            except OSError:
                compiled.extend([path] if path.isprintable() else [])
        return compile_source(loader, data, path, *more, **options)

    if not sys.flags.optimize:
        SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]
    return compiled
