"""Prepares each driver's base, and finds it again under `vm/` in the state folder."""

import fcntl
import re
import secrets
from collections.abc import Sequence
from pathlib import Path

import msgspec

from pytest_xcb.atomic import write_atomically
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import vm as codes
from pytest_xcb.diagnostics.evidence import FORMAT_TOO_NEW
from pytest_xcb.workspace.vm import selfcheck
from pytest_xcb.workspace.vm.driver import BaseImage, Driver
from pytest_xcb.workspace.vm.lima import Lima
from pytest_xcb.workspace.vm.qemu import Qemu
from pytest_xcb.workspace.vm.replay import VirtualMachine

DRIVERS: dict[str, type[Driver]] = {driver.name: driver for driver in (Lima, Qemu)}

_VERSION = 1
_DEBIAN_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+")
_REQUIREMENT = re.compile(r"[A-Za-z0-9][\w .,;<>=!~*\[\]'\"()+-]*")


class DriverStatus(msgspec.Struct, frozen=True):
    """Whether a driver can run commands, and with what."""

    driver: str
    ready: bool
    python: str | None = None
    apt: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    diagnostic: Diagnostic | None = None


def select_vm(state: Path, name: str) -> VirtualMachine:
    """Raises unless the driver is installed and prepared. Starts nothing."""
    driver = DRIVERS[name](state)
    driver.require(driver.program)
    try:
        base = msgspec.json.decode(_record(driver).read_bytes(), type=BaseImage)
    except (OSError, msgspec.DecodeError):
        raise codes.VM_UNPREPARED.error(name) from None
    if base.version > _VERSION:
        raise FORMAT_TOO_NEW.error(_record(driver).name)
    if not driver.holds(base):
        raise codes.VM_UNPREPARED.error(name, detail="Its base's files are gone.")
    return VirtualMachine(driver, base)


def status(state: Path, name: str) -> DriverStatus:
    try:
        base = select_vm(state, name).base
    except XcbError as error:
        return DriverStatus(name, False, diagnostic=error.diagnostic)
    return DriverStatus(name, True, base.python, base.apt, base.pip)


def prepare(state: Path, name: str, apt: Sequence[str], pip: Sequence[str], *, emulate: bool) -> None:
    """The new base replaces the old only once it has passed its check."""
    invalid = [package for package in apt if not _DEBIAN_PACKAGE.fullmatch(package)]
    if invalid := invalid + [package for package in pip if not _REQUIREMENT.fullmatch(package)]:
        raise codes.VM_PACKAGE_INVALID.error(*invalid)
    driver = DRIVERS[name](state)
    driver.require(driver.program)
    base = BaseImage(f"base-{secrets.token_hex(3)}", tuple(apt), tuple(pip), emulate)
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        driver.folder.mkdir(parents=True, exist_ok=True)
        with _record(driver).with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            _build(driver, base)
    except OSError as error:
        raise codes.VM_BUILD_FAILED.error(detail=error.strerror or "") from None


def _build(driver: Driver, base: BaseImage) -> None:
    unwanted = [driver.folder / base.name]
    try:
        driver.build(base)
        checked = msgspec.structs.replace(base, python=selfcheck.check(VirtualMachine(driver, base)))
        write_atomically(_record(driver), msgspec.json.encode(checked))
        unwanted = [folder for folder in driver.folder.glob("base-*") if folder.name != base.name]
    finally:
        for folder in unwanted:
            driver.remove(folder.name)


def _record(driver: Driver) -> Path:
    return driver.folder.with_suffix(".json")
