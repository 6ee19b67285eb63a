"""Reads Codex's report of a subscription's limits. One that is not understood gives no windows."""

from typing import Annotated

import msgspec

from pytest_xcb.accounts.login_status import Window
from pytest_xcb.agents.common.metadata import LATEST_TIME, Percent


class _Window(msgspec.Struct, rename="camel"):
    used_percent: Percent
    resets_at: Annotated[float, msgspec.Meta(ge=0, lt=LATEST_TIME)] | None = None


class _Limits(msgspec.Struct, rename="camel"):
    primary: _Window | None = None
    secondary: _Window | None = None
    rate_limit_reached_type: str | None = None
    spend_control_reached: bool | None = None


class _Report(msgspec.Struct, rename="camel"):
    rate_limits: _Limits
    ordinary_usage_allowed: bool | None = None


def codex_windows(reply: object) -> tuple[Window, ...]:
    try:
        report = msgspec.convert(reply, _Report)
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
