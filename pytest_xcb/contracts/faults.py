"""A contract's fault files, read into edits of its sources."""

import os
import posixpath
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from pytest_xcb import limits
from pytest_xcb.contracts.model import Fault
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.project.catalog import FAULTS, LOST, OPEN
from pytest_xcb.project.walk import is_backup
from pytest_xcb.source.edits import Edit
from pytest_xcb.source.patches import FilePatch, apply_hunks, edits_between, parse_patch, unified_diff
from pytest_xcb.source.text import decode_source, decode_text, source_encoding

_SUFFIXES = (".patch", ".diff", ".py")
_NOTES = (".md", ".rst")


def fault_paths(project: Path, name: str) -> list[str]:
    """Relative to the project. A file that may be a misnamed fault is refused, never passed over."""
    folder = f"{FAULTS}/{name}"
    paths = [*_listed(project, folder), *_listed(project, f"{folder}/{OPEN}")]
    paths = [path for path in paths if path not in (f"{folder}/{OPEN}", f"{folder}/{LOST}")]
    if len(paths) > limits.FAULTS:
        raise codes.CONTRACT_TOO_LARGE.error(folder, detail=f"The limit is {limits.FAULTS} faults.")
    if strange := [path for path in paths if not path.lower().endswith(_SUFFIXES) or not path.isprintable()]:
        raise codes.FAULT_MALFORMED.error(*strange, detail="Its name must end in .patch, .diff or .py.")
    return paths


def fault_id(path: str) -> str:
    return PurePosixPath(path).stem


def is_open(path: str) -> bool:
    return PurePosixPath(path).parts[2:-1] == (OPEN,)


def is_replacement(path: str) -> bool:
    return path.lower().endswith(".py")


def read_fault(path: str, data: bytes, sources: Mapping[str, str], root: str) -> Fault:
    """`root` is the contract's, relative to the project."""
    if not is_replacement(path):
        faulted = dict(sources)
        for file in parse_patch(decode_patch(data, path, sources), path):
            source = patched_source(file, path, sources, root)
            faulted[source] = apply_hunks(faulted[source], file.hunks, path)
    elif len(sources) == 1:
        faulted = dict.fromkeys(sources, decode_source(data, path))
    else:
        raise codes.FAULT_MALFORMED.error(path, detail="A contract with several sources takes only patches.")
    fault = fault_between(fault_id(path), sources, faulted, open=is_open(path))
    if not fault.edits:
        raise codes.FAULT_CHANGES_NOTHING.error(path)
    return fault


def decode_patch(data: bytes, path: str, sources: Mapping[str, str]) -> str:
    """Ours are UTF-8. `git diff` copies a source's bytes, which are in the encoding of its coding line."""
    try:
        return decode_text(data, path)
    except XcbError:
        declared = set(map(source_encoding, sources.values())) - {"utf-8"}
        if len(declared) != 1:
            raise
        return decode_source(data, path, *declared)


def fault_between(
    id: str, sources: Mapping[str, str], faulted: Mapping[str, str], *, open: bool = False
) -> Fault:
    edits: list[Edit] = []
    patch = ""
    for path, text in faulted.items():
        if text != sources[path]:
            edits += edits_between(path, sources[path], text)
            patch += unified_diff(path, sources[path], text)
    return Fault(id, tuple(edits), patch, open)


def patched_source(file: FilePatch, path: str, sources: Mapping[str, str], root: str) -> str:
    """The source that a patch names, relative to the root or, as git has it, to the project."""
    names = [str(PurePosixPath(name)) for name in (file.old_name, file.new_name)]
    if "/dev/null" not in names:
        (old_top, _, old_rest), (new_top, _, new_rest) = (name.partition("/") for name in names)
        if old_top != new_top and ".." not in (old_top, new_top):
            names = [old_rest, new_rest, *names] if old_rest == new_rest else [*names, old_rest, new_rest]
        elif old_top in ("a", "b"):
            names += [old_rest, new_rest]
        for name in names:
            for source in (name, name.removeprefix(f"{root}/")):
                if source in sources:
                    return source
    named = file.old_name if file.new_name == "/dev/null" else file.new_name
    shown = posixpath.basename(named) if posixpath.isabs(named) else named.removeprefix("b/")
    raise codes.FAULT_OUTSIDE_SOURCES.error(path, detail=f"It adds, removes or edits {shown}.")


def _listed(project: Path, folder: str) -> list[str]:
    try:
        names = sorted(os.listdir(project / folder))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise codes.CONTRACT_FILE_UNREADABLE.error(folder, detail=f"{error.strerror}.") from None
    return [f"{folder}/{name}" for name in names if not _is_clutter(name)]


def _is_clutter(name: str) -> bool:
    if name.startswith((".", "__")) or name.endswith(_NOTES) or name in ("README", "README.txt", "Thumbs.db"):
        return True
    return is_backup(name) and not name.endswith(_SUFFIXES)
