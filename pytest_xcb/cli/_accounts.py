"""Readable output of stored records, and the options that several commands about accounts share."""

import argparse
import sys
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import msgspec

from pytest_xcb.diagnostics import printable

if TYPE_CHECKING:
    from pytest_xcb.sessions.cli_session import CliTarget
    from pytest_xcb.sessions.describe import QuotaUsage


def add_connection_options(parser: argparse.ArgumentParser, timeout_ms: int = 60_000) -> None:
    parser.add_argument("--executable", metavar="PATH", help="the vendor's CLI, if not the one on PATH")
    parser.add_argument(
        "--timeout-ms",
        type=count_up_to(2**31 - 1),
        default=timeout_ms,
        metavar="N",
        help=f"the deadline, not counting any wait for the account ({timeout_ms})",
    )


def target_of(arguments: argparse.Namespace) -> "CliTarget":
    from pytest_xcb.sessions.cli_session import CliTarget

    given = {name: getattr(arguments, name, None) for name in ("provider", "account", "endpoint")}
    return CliTarget(
        arguments.state,
        executable=arguments.executable,
        timeout_ms=arguments.timeout_ms,
        waiting=lambda: print("Another run has the account; waiting for it to end.", file=sys.stderr),
        **given,
    )


def print_usage(usage: "QuotaUsage") -> None:
    print(f"Quota: {usage.quota}")
    for limit in usage.limits:
        used = "unknown" if limit.used_percent is None else f"{limit.used_percent:g}% used"
        print(f"  {limit.name}: {used}" + (f", resets {cell(limit.resets_at)}" if limit.resets_at else ""))


def print_table(rows: Sequence[msgspec.Struct], title: str = "") -> None:
    """One column for each field."""
    if title:
        print(f"{title}:" if rows else f"{title}: none")
    if not rows:
        return
    lines = [[name.upper() for name in rows[0].__struct_fields__]]
    lines += [[cell(value) for value in msgspec.structs.astuple(row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = "  ".join(text.ljust(width) for text, width in zip(line, widths, strict=True))
        print(f"{'  ' if title else ''}{padded.rstrip()}")


def cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%SZ")
    if isinstance(value, tuple | list):
        return ", ".join(map(cell, value)) or "-"
    return "-" if value is None else printable(str(value))


def count_up_to(most: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be between 1 and {most}")
        return int(text)

    return count
