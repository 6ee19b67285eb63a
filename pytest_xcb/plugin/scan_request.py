"""What a scan was asked to do, as its first receipt keeps it for `--xcb-resume`."""

import argparse
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.plugin.options import parse_shard
from pytest_xcb.receipts import Planned, read_receipts


class ScanRequest(msgspec.Struct, frozen=True, omit_defaults=True):
    """The options that choose and judge mutants. A run's folder may be anyone's, so none grants anything."""

    mutate: list[str] | None = None
    """Relative to the project."""
    diff: str | None = None
    since: str | None = None
    mutant: list[str] | None = None
    all_mutants: bool = False
    confirm: str | None = None
    shard: str | None = None
    fail_under: float | None = None


def request_of(config: pytest.Config, project: Path) -> object:
    given: dict[str, Any] = {
        name: getattr(config.option, f"xcb_{name}") for name in ScanRequest.__struct_fields__
    }
    start = config.invocation_params.dir
    places = [os.path.relpath(start / os.path.expanduser(place), project) for place in given["mutate"] or ()]
    given["mutate"] = places or None
    return msgspec.to_builtins(ScanRequest(**given))


def restore_request(config: pytest.Config, project: Path) -> None:
    """Gives the options of the scan to resume to those that are not set. Planning refuses a damaged run."""
    option = config.option
    run = config.invocation_params.dir / os.path.expanduser(option.xcb_resume)
    with suppress(XcbError, OSError, msgspec.ValidationError, argparse.ArgumentTypeError):
        first = next(read_receipts(run))[2].fact
        if isinstance(first, Planned) and "scan" in first.settings:
            request = msgspec.convert(first.settings["scan"], ScanRequest)
            kept = msgspec.structs.asdict(request)
            kept["mutate"] = request.mutate and [str(project / place) for place in request.mutate]
            kept["shard"] = request.shard and parse_shard(request.shard)
            for name, value in kept.items():
                if (given := getattr(option, f"xcb_{name}")) is None or given is False:
                    setattr(option, f"xcb_{name}", value)
