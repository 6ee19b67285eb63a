"""Which builds of each CLI are supported, and what a probe can say of a login."""

import re
from dataclasses import dataclass
from typing import Literal, Protocol

from pytest_xcb.agents.common.binary import Provider
from pytest_xcb.diagnostics import providers as codes

TESTED = {"codex": ("0.169.0",), "claude": ("2.1.358",)}
OLDEST = {"codex": "0.155.1", "claude": "2.1.248"}
"""An older Codex may offer tools despite our settings; an older Claude Code obeys a prompt's leading `/`."""

_VERSION_LINES = {
    "codex": re.compile(rb"codex-cli (\d{1,6}\.\d{1,6}\.\d{1,6})([-+][\w.+-]{1,32})?\s*"),
    "claude": re.compile(rb"(\d{1,6}\.\d{1,6}\.\d{1,6})([-+][\w.+-]{1,32})? \(Claude Code\)\s*"),
}

Login = Literal["subscription", "api_key", "none"]


@dataclass(frozen=True)
class Output:
    returncode: int
    stdout: bytes
    stderr: bytes


class Ask(Protocol):
    """Runs the CLI with these arguments, to its end. Raises `XcbError` at the deadline."""

    def __call__(self, *args: str) -> Output: ...


@dataclass(frozen=True)
class Build:
    version: str
    tested: bool
    too_old: bool


def probe_build(provider: Provider, ask: Ask) -> Build:
    output = ask("--version")
    match = _VERSION_LINES[provider].fullmatch(output.stdout)
    if output.returncode != 0 or match is None:
        raise codes.CLI_UNUSABLE.error(provider, detail="It did not print its version.")
    release = match[1].decode()
    version = release + (match[2] or b"").decode()
    return Build(version, version in TESTED[provider], _numbers(release) < _numbers(OLDEST[provider]))


def require_supported(provider: Provider, build: Build) -> None:
    if build.too_old:
        raise codes.CLI_TOO_OLD.error(provider, detail=f"The oldest supported build is {OLDEST[provider]}.")


def require_subscription(provider: Provider, login: Login) -> None:
    if login != "subscription":
        raise (codes.NOT_SIGNED_IN if login == "none" else codes.LOGIN_IS_API_KEY).error(provider)


def _numbers(release: str) -> list[int]:
    return [int(number) for number in release.split(".")]
