"""Changes to a project's files that are undone together if the command fails."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from pytest_xcb.atomic import write_atomically
from pytest_xcb.diagnostics import contracts as codes


@contextlib.contextmanager
def changed(project: Path, files: Mapping[str, bytes | None]) -> Iterator[None]:
    """Writes each file in order, or removes it for None, and undoes all of it if anything raises."""
    with contextlib.ExitStack() as undo:
        for name, data in files.items():
            try:
                _change(project / name, data, undo)
            except OSError as error:
                raise codes.CONTRACT_UNWRITABLE.error(name, detail=f"{error.strerror}.") from None
        yield
        undo.pop_all()


def change(project: Path, files: Mapping[str, bytes | None]) -> None:
    with changed(project, files):
        pass


def _change(path: Path, data: bytes | None, undo: contextlib.ExitStack) -> None:
    before = path.read_bytes() if path.is_file() else None
    if data == before:
        return
    for folder in reversed(path.parents):
        if not folder.is_dir():
            folder.mkdir()
            undo.callback(_remove_if_empty, folder)
    _put(path, data)
    undo.callback(_put, path, before)


def _put(path: Path, data: bytes | None) -> None:
    if data is None:
        path.unlink(missing_ok=True)
    else:
        write_atomically(path, data)


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
