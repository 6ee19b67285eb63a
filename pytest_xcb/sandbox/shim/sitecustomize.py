"""Makes up, within Python, for the mounts that a jail without namespaces lacks. First of all `/dev/shm`.

The C library keeps named semaphores and shared memory in `/dev/shm`, which all runs would share. This
folder is put on `PYTHONPATH`, so every interpreter in such a jail keeps them in `XCB_SHARED_MEMORY` instead.
It is a convenience and no barrier: without it they are refused.
"""

import os
import sys
from importlib.machinery import BuiltinImporter, ModuleSpec, PathFinder
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = os.environ.get("XCB_SHARED_MEMORY", "")
_EDITABLE = os.environ.get("XCB_EDITABLE", "")
_SEMAPHORE_BYTES = 128
_ENV_POSITION = 6


def _place(name: str, prefix: str = "") -> str:
    return os.path.join(_FOLDER, prefix + name.lstrip("/"))


def _map_semaphore(name: str, value: int | None) -> int:
    """The address of the semaphore, made afresh if there is a `value`. It stays mapped for good."""
    import ctypes
    import mmap

    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_ssize_t
    fd = os.open(_place(name, "sem."), os.O_RDWR | (0 if value is None else os.O_CREAT | os.O_EXCL), 0o600)
    try:
        os.ftruncate(fd, _SEMAPHORE_BYTES)
        size, access = ctypes.c_size_t(_SEMAPHORE_BYTES), mmap.PROT_READ | mmap.PROT_WRITE
        address: int = libc.mmap(None, size, access, mmap.MAP_SHARED, fd, ctypes.c_long(0))
    finally:
        os.close(fd)
    if address == -1 or (value is not None and libc.sem_init(ctypes.c_void_p(address), 1, value)):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return address


def _redirect_semaphores(module: "Any") -> None:
    original = module.SemLock
    immortal = []  # Their destructor would hand our mapping to `sem_close`.

    class SemLock(original):  # type: ignore[misc,valid-type]
        name: str | None = None

        def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> "Any":
            lock = cls._rebuild(_map_semaphore(name, value), kind, maxvalue, None)
            if unlink:
                module.sem_unlink(name)
            else:
                lock.name = name
            return lock

        @classmethod
        def _rebuild(cls, handle: int, kind: int, maxvalue: int, name: str | None) -> "Any":
            # Given no name, the original takes the handle for the semaphore's address.
            lock = super()._rebuild(_map_semaphore(name, None) if name else handle, kind, maxvalue, None)
            lock.name = name
            immortal.append(lock)
            return lock

    module.SemLock = SemLock
    module.sem_unlink = lambda name: os.unlink(_place(name, "sem."))


def _redirect_shared_memory(module: "Any") -> None:
    module.shm_open = lambda path, flags, mode=0o777: os.open(_place(path), flags, mode)
    module.shm_unlink = lambda path: os.unlink(_place(path))


def _redirect_heap(module: "Any") -> None:
    module.Arena._dir_candidates = [_FOLDER]


def _keep_editable_installs(module: "Any") -> None:
    """Their real folders are hidden. A command with an environment of its own must still find the copies."""
    start = module.Popen._execute_child

    def start_with_path(self: "Any", *arguments: "Any") -> "Any":
        *before, variables = arguments[: _ENV_POSITION + 1]
        if variables is not None and b"PYTHONPATH" not in list(variables):
            given = [entry for entry in os.fsdecode(variables.get("PYTHONPATH", "")).split(":") if entry]
            if not set(given).issuperset(_EDITABLE.split(":")):
                variables = {**variables, "PYTHONPATH": ":".join([*given, _EDITABLE])}
        return start(self, *before, variables, *arguments[_ENV_POSITION + 1 :])

    module.Popen._execute_child = start_with_path


_REDIRECTS = [
    ("_multiprocessing", _redirect_semaphores),
    ("_posixshmem", _redirect_shared_memory),
    ("multiprocessing.heap", _redirect_heap),
]


class _Redirector:
    """A finder, and a loader that wraps the real one, so that nothing is imported until a test does it."""

    def __init__(self, loader: "Any" = None) -> None:
        self._loader = loader

    def find_spec(self, name: str, path: "Any" = None, target: object = None) -> ModuleSpec | None:
        if name not in dict(_REDIRECTS):
            return None
        spec = BuiltinImporter.find_spec(name) or PathFinder.find_spec(name, path)
        if spec:
            loader: Any = _Redirector(spec.loader)
            spec.loader = loader
        return spec

    def create_module(self, spec: ModuleSpec) -> "Any":
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        for name, redirect in _REDIRECTS:
            if name == module.__name__:
                redirect(module)


def _run_the_one_we_shadow() -> None:
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    if _FOLDER:
        sys.meta_path.insert(0, _Redirector())
    if _FOLDER and os.environ.get("XCB_TMP"):
        private_tmp = __import__("xcb_private_tmp")
        private_tmp.redirect_files()
        _REDIRECTS.append(("_sqlite3", private_tmp.redirect_databases))
        _REDIRECTS.append(("subprocess", private_tmp.redirect_commands))
    if _EDITABLE:
        _REDIRECTS.append(("subprocess", _keep_editable_installs))
    _run_the_one_we_shadow()
