"""Reads each CLI's report of a subscription's limits. A report that is not understood gives no windows."""

from datetime import datetime
from typing import Annotated

import msgspec

from pytest_xcb.accounts.login_status import Window

_Percent = Annotated[float, msgspec.Meta(ge=0, le=10_000)]
_LATEST = 2**33
_CLAUDE_WINDOWS = ("five_hour", "seven_day", "seven_day_oauth_apps", "seven_day_opus", "seven_day_sonnet")


class _CodexWindow(msgspec.Struct, rename="camel"):
    used_percent: _Percent
    resets_at: Annotated[float, msgspec.Meta(ge=0, lt=_LATEST)] | None = None


class _CodexLimits(msgspec.Struct, rename="camel"):
    primary: _CodexWindow | None = None
    secondary: _CodexWindow | None = None
    rate_limit_reached_type: str | None = None
    spend_control_reached: bool | None = None


class _CodexReport(msgspec.Struct, rename="camel"):
    rate_limits: _CodexLimits
    ordinary_usage_allowed: bool | None = None


class _ClaudeWindow(msgspec.Struct):
    utilization: _Percent | None = None
    resets_at: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


class _ClaudeReport(msgspec.Struct):
    rate_limits: dict[str, object]


def codex_windows(reply: object) -> tuple[Window, ...]:
    try:
        report = msgspec.convert(reply, _CodexReport)
    except msgspec.ValidationError:
        return ()
    limits = report.rate_limits
    named = {"primary": limits.primary, "secondary": limits.secondary}
    windows = tuple(Window(name, w.used_percent, w.resets_at) for name, w in named.items() if w)
    # The server can refuse use while every percentage looks fine.
    refused = limits.rate_limit_reached_type or limits.spend_control_reached
    if (refused or report.ordinary_usage_allowed is False) and not any(w.is_full for w in windows):
        return (*windows, Window("allowance", 100))
    return windows


def claude_windows(reply: object) -> tuple[Window, ...]:
    try:
        limits = msgspec.convert(reply, _ClaudeReport).rate_limits
        named = {
            name: msgspec.convert(limits[name], _ClaudeWindow) for name in _CLAUDE_WINDOWS if limits.get(name)
        }
    except msgspec.ValidationError:
        return ()
    return tuple(
        Window(
            name,
            window.utilization,
            min(max(window.resets_at.timestamp(), 0), _LATEST) if window.resets_at else None,
        )
        for name, window in named.items()
    )
