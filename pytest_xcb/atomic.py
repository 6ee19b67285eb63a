"""Writes one file so that a kill leaves its old content or its new, never a part."""

import os
import secrets
from pathlib import Path


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """For files that only pytest-xcb writes. The umask narrows `mode`."""
    draft = path.with_name(f".xcb-{secrets.token_hex(6)}.partial")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
