"""`contract.toml`: its keys, checked, and its paths, kept inside the root."""

import difflib
import os
import posixpath
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from pytest_xcb import limits
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.project import catalog
from pytest_xcb.source.text import decode_text, read_file


class ContractSettings(msgspec.Struct, frozen=True):
    """The keys of `contract.toml`, as written."""

    sources: tuple[str, ...]
    root: str = "."
    pythonpath: tuple[str, ...] | None = None
    """Found from the layout where it is not given."""
    reference: tuple[str, ...] | None = None
    deselect: tuple[str, ...] = ()
    support: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()
    """As `FILE::NAME`: the definitions in support modules that only the reference gets."""
    functions: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    min_detection: float = 1.0
    timeout_ms: int | None = None
    """The deadline of each role, where the run sets none."""


def parse_settings(data: bytes, file: str) -> ContractSettings:
    try:
        table = tomllib.loads(decode_text(data, file))
    except (ValueError, RecursionError) as error:
        raise codes.CONTRACT_INVALID.error(file, detail=f"It is not TOML: {error}.") from None
    for key in table:
        if key not in ContractSettings.__struct_fields__:
            hint = difflib.get_close_matches(key, ContractSettings.__struct_fields__, n=1)
            detail = f"`{key}` is an unknown key." + (f" Did you mean `{hint[0]}`?" if hint else "")
            raise codes.CONTRACT_INVALID.error(file, detail=detail)
    try:
        settings = msgspec.convert(table, ContractSettings)
    except msgspec.ValidationError as error:
        detail = (
            str(error).replace("`$.", "`").replace(" | null", "").replace("Object missing", "Missing the")
        )
        raise codes.CONTRACT_INVALID.error(file, detail=f"{detail}.") from None
    if not settings.sources:
        raise codes.CONTRACT_INVALID.error(file, detail="`sources` names no file.")
    if len(settings.sources) > limits.SOURCES:
        raise codes.CONTRACT_TOO_LARGE.error(file, detail=f"The limit is {limits.SOURCES} sources.")
    if not 0 < settings.min_detection <= 1:
        raise codes.CONTRACT_INVALID.error(file, detail="`min_detection` must be above 0 and at most 1.")
    if settings.timeout_ms is not None and not 0 < settings.timeout_ms < 2**31:
        raise codes.CONTRACT_INVALID.error(file, detail=f"`timeout_ms` must be from 1 to {2**31 - 1}.")
    return settings


def contract_timeouts(project: Path, names: Iterable[str]) -> dict[str, int]:
    """The `timeout_ms` of each contract that has one. A broken file is left for its attempt to report."""
    found = {}
    for name in names:
        file = f"{catalog.CONTRACTS}/{name}/{catalog.SETTINGS}"
        with suppress(XcbError):
            if timeout_ms := parse_settings(read_file(project / file, file), file).timeout_ms:
                found[name] = timeout_ms
    return found


def path_within(base: Path, written: str, file: str, key: str, start: str = ".") -> str:
    """Where `written` leads from `start`, relative to `base`, which not even a link may leave."""
    path = written.replace("\\", "/")
    if not path or not path.isprintable():
        raise codes.CONTRACT_INVALID.error(file, detail=f"`{key}` has an empty or unprintable path.")
    if posixpath.isabs(path) or path[1:3] == ":/":
        detail = f"`{key}` has an absolute path, to {posixpath.basename(path)}."
        raise codes.CONTRACT_PATH_OUTSIDE_ROOT.error(file, detail=detail)
    real = Path(os.path.realpath(base / start / path))
    if not real.is_relative_to(base):
        raise codes.CONTRACT_PATH_OUTSIDE_ROOT.error(file, detail=f'`{key}` has "{written}".')
    # A linked file keeps its own name, since that is the one by which it is imported.
    plain = Path(os.path.normpath(base / start / path))
    keeps_name = os.path.isfile(real) and plain.is_relative_to(base) and os.path.realpath(plain) == str(real)
    return (plain if keeps_name else real).relative_to(base).as_posix()
