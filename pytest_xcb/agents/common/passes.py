"""Which executables have passed the self-test: one small file each, in the state folder."""

from pathlib import Path

import msgspec

from pytest_xcb import __version__
from pytest_xcb.accounts import state_folder, writing
from pytest_xcb.atomic import write_atomically


class _Pass(msgspec.Struct):
    build: str
    """A wrapper script can keep its hash while the CLI behind it is updated."""
    format: int = 1
    pytest_xcb: str = __version__
    """Another release has other adapters and checks, so it tests the executable again."""


def has_passed(state: Path | None, digest: str, version: str) -> bool:
    try:
        return _file(state, digest).read_bytes() == msgspec.json.encode(_Pass(version))
    except OSError:
        return False


def record_pass(state: Path | None, digest: str, version: str) -> None:
    with writing(state):  # It makes the folder, and refuses one that other users can write to.
        file = _file(state, digest)
        file.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(file, msgspec.json.encode(_Pass(version)), 0o600)


def forget_pass(state: Path | None, digest: str) -> None:
    with writing(state):
        _file(state, digest).unlink(missing_ok=True)


def _file(state: Path | None, digest: str) -> Path:
    return state_folder(state) / "selftests" / f"{digest}.json"
