"""Which builds of each CLI are supported, and what a probe can say of a login."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from pytest_xcb.agents.common.binary import Binary
from pytest_xcb.agents.common.passes import is_tested
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.vendors import VENDORS

_VERSION = r"(\d{1,6}\.\d{1,6}\.\d{1,6})([-+][\w.+-]{1,32})?"

Login = Literal["subscription", "api_key", "none"]


@dataclass(frozen=True)
class ProbeOutput:
    """How a probe ended, and what it printed."""

    returncode: int
    stdout: bytes
    stderr: bytes


class Ask(Protocol):
    """Runs the CLI with these arguments, to its end. Raises `XcbError` at the deadline."""

    def __call__(self, *args: str) -> ProbeOutput: ...


@dataclass(frozen=True)
class Build:
    """A CLI's version, and how far it is supported."""

    version: str
    tested: bool
    """This very executable has passed the self-test, or has not failed it and its version is on our list."""
    too_old: bool


def probe_build(binary: Binary, ask: Ask, state: Path) -> Build:
    provider, output = binary.provider, ask("--version")
    vendor = VENDORS[provider]
    match = re.fullmatch(vendor.version_pattern.format(version=_VERSION).encode(), output.stdout.rstrip())
    if output.returncode != 0 or match is None:
        raise codes.CLI_UNUSABLE.error(provider, detail="It did not print its version.")
    release = match[1].decode()
    version = release + (match[2] or b"").decode()
    too_old = _numbers(release) < _numbers(vendor.oldest_build)
    return Build(version, not too_old and is_tested(state, binary, version), too_old)


def require_supported(provider: str, build: Build) -> None:
    if build.too_old:
        oldest = VENDORS[provider].oldest_build
        raise codes.CLI_TOO_OLD.error(provider, detail=f"The oldest supported build is {oldest}.")


def require_subscription(provider: str, login: Login) -> None:
    if login != "subscription":
        raise (codes.NOT_SIGNED_IN if login == "none" else codes.LOGIN_IS_API_KEY).error(provider)


def _numbers(release: str) -> list[int]:
    return [int(number) for number in release.split(".")]
