"""Names what isolation kept from a test, and the setting that allows it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.project.surroundings import Link
from pytest_xcb.project.walk import is_within
from pytest_xcb.runner.suite import RunLimits, Suite
from pytest_xcb.verdict.results import FailureKind

_MOST_OF_A_KIND = 5
_FILE_ERROR = re.compile(r"\[Errno (2|13|30)\] [^:\n]*: b?'([^'\n]+)'")
_NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|\[::1\]):")


@dataclass(frozen=True)
class Advice:
    """A cause in words, with the setting and value that would remove it, if there is one."""

    cause: str
    setting: str = ""
    value: str = ""

    def __str__(self) -> str:
        flag = {"xcb_env": "--xcb-env", "xcb_services": "--xcb-service"}.get(self.setting)
        if not self.setting:
            return self.cause
        line = f"`{self.setting} = {self.value}` to your pytest configuration"
        return f"{self.cause} " + (f"Pass `{flag} {self.value}`, or add {line}." if flag else f"Add {line}.")


def on_connections(refused: Sequence[str]) -> list[Advice]:
    """A loopback port on which nothing listens would have been refused under plain pytest too."""
    addresses = dict.fromkeys(_LOOPBACK.sub("localhost:", address) for address in refused)
    lasting = [address for address in addresses if not address.startswith("localhost:") or is_served(address)]
    return [
        Advice(
            f"A test was refused a connection to {address.removesuffix(':PORT')}.", "xcb_services", address
        )
        for address in lasting[:_MOST_OF_A_KIND]
    ]


def is_served(address: str) -> bool:
    """Whether this machine has a server there. It is looked up, because a connection could have effects."""
    if not address.startswith("localhost:"):
        return address.startswith("/")
    import psutil

    with suppress(psutil.Error):
        listening = (c.laddr for c in psutil.net_connections("tcp") if c.status == psutil.CONN_LISTEN)
        return any(place and address == f"localhost:{place.port}" for place in listening)
    return True


def has_network() -> bool:
    """Without one, plain pytest reaches no other host either."""
    import psutil

    return any(link.isup and name not in ("lo", "lo0") for name, link in psutil.net_if_stats().items())


def on_variables(text: str, suite: Suite) -> list[Advice]:
    """Those withheld that the text names; failing that, those that the project's code spells out."""
    withheld = suite.surroundings.withheld
    # pydantic names a setting's field, not its variable.
    words = set(re.findall(r"\w+", text.upper() if "validation error" in text else text))
    if names := [name for name in withheld if name in words]:
        cause = "The variable {} is set in your shell, and was withheld from the tests."
    else:
        code = b"\n".join(data for path, data in suite.files.items() if path.endswith(".py"))
        names = [n for n in withheld if any(os.fsencode(f"{q}{n}{q}") in code for q in "'\"")]
        cause = "The project's code names the variable {}, which was withheld from the tests."
    return [Advice(cause.format(name), "xcb_env", name) for name in names[:_MOST_OF_A_KIND]]


def on_imports(text: str, suite: Suite) -> Iterator[Advice]:
    """For a module of the project's that its tests cannot find under plain pytest either."""
    for name in dict.fromkeys(_NO_MODULE.findall(text)) if suite.only_pythonpath else ():
        pattern = re.compile(rf"(?:(.*?)/)??{name}(?:/.*)?\.py")
        if folders := [found[1] or "." for found in map(pattern.fullmatch, suite.files) if found]:
            folder = min(folders, key=len)
            cause = f"Plain `{suite.invocation.started_as or 'pytest'}` cannot import {name} either."
            yield Advice(
                cause, "pythonpath", os.path.relpath(f"/_/{folder}", f"/_/{suite.invocation.rootdir}")
            )


def on_files(text: str, suite: Suite) -> Iterator[Advice]:
    root = suite.surroundings.access.root
    if root is None:
        return
    in_place = [
        path
        for path, entry in suite.surroundings.entries.items()
        if isinstance(entry, Link) and os.path.isabs(entry.target)
    ]
    for number, written in list(dict.fromkeys(_FILE_ERROR.findall(text)))[:_MOST_OF_A_KIND]:
        if written.startswith("<run>/home/"):
            written = "~" + written.removeprefix("<run>/home")
        real = Path(os.path.normpath(root / suite.invocation.folder / os.path.expanduser(written)))
        path = os.path.relpath(real, root)
        if real.is_relative_to(root) and (link := next((p for p in in_place if is_within(path, p)), None)):
            if number != "2":
                yield Advice(f"{link} is shown read-only, and a test writes to it.", "xcb_include", link)
        elif real.is_relative_to(root):
            if suite.untrusted and os.path.isfile(real) and path not in suite.files:
                yield Advice(
                    f"{path} is withheld from candidates, unless `support` in contract.toml names it."
                )
        elif os.path.exists(real) and not any(place.is_relative_to(real) for place in suite.hidden):
            yield _on_outside(written, real, suite, is_written=number == "30")


def _on_outside(written: str, real: Path, suite: Suite, *, is_written: bool) -> Advice:
    if is_written or any(map(real.is_relative_to, suite.surroundings.access.readable)):
        return Advice(f"A test writes to {written}. Only its copy of the project and `tmp_path` can change.")
    if real.parts[1] in ("proc", "sys", "dev"):
        return Advice(f"No setting shows {written} to these tests.")
    return Advice(f"{written} is outside the project, where tests cannot read.", "xcb_include", written)


def on_limit(kind: FailureKind, limits: RunLimits) -> list[Advice]:
    known = {
        "cpu": ("CPU time", "xcb_test_cpu_seconds", limits.cpu_seconds),
        "wall": ("waiting time", "xcb_test_wall_seconds", limits.wall_seconds),
        "memory": ("memory", "xcb_memory_mb", limits.memory_mb),
    }
    if kind not in known:
        return []
    what, setting, now = known[kind]
    return [Advice(f"A test went over its {what}.", setting, str(round(4 * now)))]
