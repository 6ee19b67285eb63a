"""Changes a user's files: all or none, under SIGKILL too, and only over the bytes that the command read.

Every command that writes into a project does so through `commit`.
"""

from pytest_xcb.transaction.changes import FileChange, conflicts, revision, stays_inside
from pytest_xcb.transaction.kept import Backup, keep
from pytest_xcb.transaction.writer import commit, recover, taking_turns

__all__ = [
    "Backup",
    "FileChange",
    "commit",
    "conflicts",
    "keep",
    "recover",
    "revision",
    "stays_inside",
    "taking_turns",
]
