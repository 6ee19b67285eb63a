"""The state store: accounts, sessions, runs, their processes and tool effects, tasks and grants.

It holds no prompt, command line, environment, output or credential.
"""

from pytest_xcb.accounts.database import reading, state_folder, writing

__all__ = ["reading", "state_folder", "writing"]
