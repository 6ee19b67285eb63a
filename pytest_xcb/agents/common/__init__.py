"""What the adapters of the vendors' CLIs share, and the way in for the pipeline."""

from typing import Literal

from pytest_xcb.agents.common.options import NativeOptions
from pytest_xcb.roles.session import RoleSession

__all__ = ["open_session"]


def open_session(provider: Literal["codex", "claude"], options: NativeOptions) -> RoleSession:
    """Check all that can be checked without starting a process; raises `XcbError`."""
    # Late, because the vendors' packages import this one's modules.
    from pytest_xcb.agents.common.session import NativeSession

    if options.author_files is None:
        return NativeSession(provider, options)
    from pytest_xcb.agents.tools import author

    return NativeSession(provider, options, author.exchanges(provider, options))
