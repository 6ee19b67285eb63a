"""What is known of whether a login may be used: its recorded stops and its stored quota.

A usage stop ends when the limit resets, an authentication stop when the login file changes, and either
after an hour if nothing better is known. An organization's refusal ends only when the user clears it.
An endpoint's stop binds the one command that met it, because its server is the user's to mend at any moment.
"""

import os
import secrets
import time
from sqlite3 import Connection
from typing import Literal

import msgspec

from pytest_xcb.accounts.accounts import Account
from pytest_xcb.accounts.database import records
from pytest_xcb.vendors import VENDORS

Category = Literal["organization", "authentication", "usage_limit"]
QuotaState = Literal["available", "spent", "unknown"]

STOP_SECONDS = 3600
QUOTA_SECONDS = 3600
"""For how long a reading of "available" is believed."""

_LONGEST_STOP_SECONDS = 32 * 24 * 3600
_command = secrets.token_hex(8)


class Stop(msgspec.Struct, frozen=True):
    """An error after which no prompt is submitted on a login."""

    category: Category
    observed_at: float
    ends_at: float | None
    condition: str | None
    """If set, the stop lasts only while `_condition` still gives this."""


class Window(msgspec.Struct, frozen=True):
    """One of a subscription's limits, as its CLI reported it."""

    name: str
    used_percent: float | None
    resets_at: float | None = None

    @property
    def is_full(self) -> bool:
        return self.used_percent is not None and self.used_percent >= 100


class Quota(msgspec.Struct, frozen=True):
    """The last reading of a login's limits, and what it still says."""

    state: QuotaState = "unknown"
    windows: tuple[Window, ...] = ()
    refreshed_at: float | None = None


def join_command(name: str) -> None:
    """Share endpoints' stops with the other processes that give this name, as xdist's workers do."""
    global _command
    _command = name


def record_stop(database: Connection, account: Account, category: Category, resets_at: float | None) -> None:
    now = time.time()
    plausible = resets_at is not None and now < resets_at < now + _LONGEST_STOP_SECONDS
    ends_at = None if category == "organization" else resets_at if plausible else now + STOP_SECONDS
    database.execute(
        "INSERT OR REPLACE INTO stops VALUES (?, ?, ?, ?, ?)",
        (account.login, category, now, ends_at, _condition(account, category)),
    )


def active_stop(database: Connection, account: Account) -> Stop | None:
    """The stop in force; of several, the one that lasts longest."""
    rows = database.execute(
        "SELECT * FROM stops WHERE login = ? AND (ends_at IS NULL OR ends_at > ?)"
        " ORDER BY ends_at IS NULL DESC, ends_at DESC",
        (account.login, time.time()),
    )
    stops = records(Stop, rows)
    return next((stop for stop in stops if stop.condition == _condition(account, stop.category)), None)


def clear_stops(database: Connection, account: Account) -> None:
    database.execute("DELETE FROM stops WHERE login = ?", (account.login,))


def store_quota(database: Connection, account: Account, windows: tuple[Window, ...]) -> None:
    """Keep a refresh's reading. One with room in it ends a usage stop, and no other stop."""
    now = time.time()
    encoded = msgspec.json.encode(windows).decode()
    database.execute("INSERT OR REPLACE INTO quotas VALUES (?, ?, ?)", (account.login, encoded, now))
    if judge_quota(windows, now).state == "available":
        database.execute("DELETE FROM stops WHERE login = ? AND category = 'usage_limit'", (account.login,))


def stored_quota(database: Connection, account: Account) -> Quota:
    row = database.execute("SELECT * FROM quotas WHERE login = ?", (account.login,)).fetchone()
    if row is None:
        return Quota()
    return judge_quota(msgspec.json.decode(row["windows"], type=tuple[Window, ...]), row["refreshed_at"])


def judge_quota(windows: tuple[Window, ...], read_at: float) -> Quota:
    """An old reading decays to unknown, never to available."""
    now = time.time()
    full = [window for window in windows if window.is_full]
    if any((window.resets_at or read_at + STOP_SECONDS) > now for window in full):
        return Quota("spent", windows, read_at)
    known = windows and all(window.used_percent is not None for window in windows)
    available = known and not full and now < read_at + QUOTA_SECONDS
    return Quota("available" if available else "unknown", windows, read_at)


def _condition(account: Account, category: Category) -> str | None:
    if account.is_endpoint:
        return os.environ.get("PYTEST_XDIST_TESTRUNUID", _command)
    if category != "authentication" or account.home is None:
        return None
    try:
        file = (account.home / VENDORS[account.provider].login_file).stat()
    except OSError:
        return "no login file"
    return f"{file.st_ino}/{file.st_size}/{file.st_mtime_ns}"
