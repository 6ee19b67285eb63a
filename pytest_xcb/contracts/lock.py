"""`contract.lock`: the digests of a contract's files at the time its faults were demonstrated."""

from pathlib import Path

import msgspec

from pytest_xcb import limits
from pytest_xcb.contracts.faults import fault_id, is_replacement
from pytest_xcb.contracts.load import interpret
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.snapshot import take_snapshot
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.diagnostics.evidence import FORMAT_TOO_NEW
from pytest_xcb.project import catalog
from pytest_xcb.source.text import decode_text, read_file

FORMAT = 1
_EXCLUDE_OUTPUT = "List a file that the tests themselves write under `exclude` in contract.toml."


class _Versioned(msgspec.Struct):
    format: int


class Lock(_Versioned):
    """The content of `contract.lock`."""

    min_detection: float
    faults: list[str]
    """The ids of the demonstrated faults."""
    open_faults: list[str]
    files: dict[str, str]
    """The SHA-256 of each file, by its path relative to the project."""
    replacements: dict[str, str]
    """Each whole-file fault as a patch: all that tells it from the source once that has changed."""


def load_locked(project: Path, name: str) -> LoadedContract:
    """The contract, if every file of it is as it was frozen."""
    snapshot = take_snapshot(project, name)
    lock = read_lock(project, name)
    # A lock may list ignored files from before they were left out.
    lock.files = {path: value for path, value in lock.files.items() if path not in snapshot.unlocked}
    now = snapshot.digests()
    changes = [
        f"{path} ({'added' if path not in lock.files else 'changed' if path in now else 'removed'})"
        for path in sorted(now.keys() | lock.files.keys())
        if now.get(path) != lock.files.get(path)
    ]
    if changes:
        data = (path for path in snapshot.reference if not path.endswith(".py"))
        may_be_output = snapshot.settings.reference and any(now[p] != lock.files.get(p) for p in data)
        raise codes.LOCK_STALE.error(*changes, detail=_EXCLUDE_OUTPUT if may_be_output else "")
    contract = interpret(snapshot)
    if msgspec.structs.replace(lock_of(contract), replacements=lock.replacements) != lock:
        raise codes.LOCK_UNREADABLE.error(lock_path(name), detail="It does not describe the files it lists.")
    require_faults(contract)
    return contract


def require_faults(contract: LoadedContract) -> None:
    """With nothing to catch, any test would qualify."""
    if not any(not fault.open or not contract.reference_tests for fault in contract.faults):
        detail = "The reference tests catch none of its open faults." if contract.faults else ""
        raise codes.CONTRACT_NO_FAULTS.error(f"{catalog.FAULTS}/{contract.name}", detail=detail)


def lock_path(name: str) -> str:
    return f"{catalog.CONTRACTS}/{name}/{catalog.LOCK}"


def lock_of(contract: LoadedContract) -> Lock:
    patches = {fault.id: fault.patch for fault in contract.faults}
    own = [path for path in contract.digests if path.startswith(f"{catalog.FAULTS}/{contract.name}/")]
    return Lock(
        format=FORMAT,
        min_detection=contract.min_detection,
        faults=[fault.id for fault in contract.faults if not fault.open],
        open_faults=[fault.id for fault in contract.faults if fault.open],
        files=dict(contract.digests),
        replacements={path: patches[fault_id(path)] for path in own if is_replacement(path)},
    )


def encode_lock(lock: Lock) -> bytes:
    return msgspec.json.format(msgspec.json.encode(lock)) + b"\n"


def read_lock(project: Path, name: str) -> Lock:
    path = lock_path(name)
    if not (project / path).exists():
        raise codes.LOCK_MISSING.error(path)
    return decode_lock(read_file(project / path, path, limits.LOCKED_BYTES), path)


def decode_lock(data: bytes, path: str) -> Lock:
    try:
        text = decode_text(data, path)
        if msgspec.json.decode(text, type=_Versioned).format <= FORMAT:
            return msgspec.json.decode(text, type=Lock)
    except (msgspec.MsgspecError, RecursionError, XcbError):
        raise codes.LOCK_UNREADABLE.error(path) from None
    raise FORMAT_TOO_NEW.error(path)
