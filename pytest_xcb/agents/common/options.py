"""What a user asks of a vendor's CLI, and checks of it that start no process."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.sandbox.policy import SandboxChoice
from pytest_xcb.vendors import VENDORS

_ORIGIN = re.compile(r"(https?://(?:[a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:.]+\])(?::(\d{1,5}))?)/?", re.I | re.A)
_MODEL = re.compile(r"\w[\w.:/@+\[\]-]{0,199}", re.A)


@dataclass(frozen=True)
class NativeOptions:
    """How a vendor's CLI is to be run for one attempt."""

    project: Path
    hidden: tuple[Path, ...] = ()
    """What the CLI's process must not read: faults, reference tests, receipts."""
    sandbox: SandboxChoice = "auto"
    executable: str | None = None
    """A setting that replaces the search of `PATH`."""
    model: str | None = None
    effort: str | None = None
    account: str | None = None
    endpoint: str | None = None
    state: Path | None = None
    """The state folder; `None` for `XCB_STATE` or the user's default."""
    timeout_ms: int = 60_000
    max_answer_bytes: int = 32 * 1024
    author_files: Mapping[str, bytes] | None = field(default=None, repr=False)
    """With `--xcb-author-tools`: the author's workspace, which holds no fault and no reference test."""
    author_pythonpath: tuple[str, ...] = ()
    author_timeout_ms: int | None = None
    """The author's deadline, where it is not `timeout_ms`."""
    max_tool_calls: int = 20
    vm: str | None = None
    """The driver in whose guests the author's commands run."""


def check_endpoint(endpoint: str) -> str:
    """The origin, in its plain form. The error does not repeat the text, which may hold a password."""
    match = _ORIGIN.fullmatch(endpoint)
    if match is None or not 0 < int(match[2] or 80) < 65536:
        raise codes.ENDPOINT_INVALID.error()
    return match[1].lower()


def check_model(provider: str, model: str | None, effort: str | None = None) -> None:
    if model is not None and not _MODEL.fullmatch(model):
        detail = "A model's name has letters, digits and ._:/@+[]- only, and starts with a letter or digit."
        raise codes.PROVIDER_OPTION_INVALID.error("model", detail=detail)
    if effort is not None and effort not in VENDORS[provider].efforts:
        detail = f"For {provider} it is one of {', '.join(VENDORS[provider].efforts)}."
        raise codes.PROVIDER_OPTION_INVALID.error("effort", detail=detail)


def check_limits(timeout_ms: int, max_answer_bytes: int) -> None:
    for name, value in (("--xcb-timeout-ms", timeout_ms), ("xcb_max_answer_bytes", max_answer_bytes)):
        if not 0 < value < 2**31:
            raise codes.PROVIDER_OPTION_INVALID.error(name, detail=f"It is a number from 1 to {2**31 - 1}.")
