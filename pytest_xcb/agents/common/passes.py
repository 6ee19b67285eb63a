"""Which executables have passed or failed the self-test: one small file each, in the state folder."""

from pathlib import Path

import msgspec

from pytest_xcb import __version__
from pytest_xcb.accounts import state_folder, writing
from pytest_xcb.agents.common.binary import Binary
from pytest_xcb.atomic import write_atomically
from pytest_xcb.vendors import VENDORS


class _Pass(msgspec.Struct):
    build: str
    """A wrapper script can keep its hash while the CLI behind it is updated."""
    format: int = 1
    pytest_xcb: str = __version__
    """Another release has other adapters and checks, so it tests the executable again."""


def is_tested(state: Path | None, binary: Binary, version: str) -> bool:
    """A listed version counts until this executable fails the self-test. Raises `OSError`."""
    if version not in VENDORS[binary.provider].tested_builds:
        return has_passed(state, binary.digest(), version)
    # Failures are rare, so the large executable seldom needs hashing here.
    return not any(file.stem == binary.digest() for file in _folder(state).glob("*.failed"))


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
        file.with_suffix(".failed").unlink(missing_ok=True)


def record_failure(state: Path | None, digest: str) -> None:
    """It bans nothing: the executable is unknown again, so its next use tests it."""
    with writing(state):
        file = _file(state, digest)
        file.unlink(missing_ok=True)
        file.parent.mkdir(mode=0o700, exist_ok=True)
        file.with_suffix(".failed").touch(0o600)


def _file(state: Path | None, digest: str) -> Path:
    return _folder(state) / f"{digest}.json"


def _folder(state: Path | None) -> Path:
    return state_folder(state) / "selftests"
