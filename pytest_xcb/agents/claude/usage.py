"""Reads Claude Code's report of a subscription's limits. One that is not understood gives no windows."""

from datetime import datetime
from typing import Annotated

import msgspec

from pytest_xcb.accounts.login_status import Window
from pytest_xcb.agents.common.metadata import LATEST_TIME, Percent

_WINDOWS = ("five_hour", "seven_day", "seven_day_oauth_apps", "seven_day_opus", "seven_day_sonnet")


class _Window(msgspec.Struct):
    utilization: Percent | None = None
    resets_at: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


class _Report(msgspec.Struct):
    rate_limits: dict[str, object]


def claude_windows(reply: object) -> tuple[Window, ...]:
    try:
        limits = msgspec.convert(reply, _Report).rate_limits
        named = {name: msgspec.convert(limits[name], _Window) for name in _WINDOWS if limits.get(name)}
    except msgspec.ValidationError:
        return ()
    return tuple(
        Window(
            name,
            window.utilization,
            min(max(window.resets_at.timestamp(), 0), LATEST_TIME) if window.resets_at else None,
        )
        for name, window in named.items()
    )
