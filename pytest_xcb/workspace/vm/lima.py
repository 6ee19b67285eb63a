"""Lima 2, on macOS or Linux: each guest is a clone of a stopped base, in a `LIMA_HOME` of our own."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil

from pytest_xcb.diagnostics import vm as codes
from pytest_xcb.sandbox.launcher import run_trusted
from pytest_xcb.workspace.vm.driver import CORES, MEMORY_GIB, BaseImage, Driver, source
from pytest_xcb.workspace.vm.protocol import BOOTSTRAP

_SECONDS = 300
_ISOLATION: dict[str, Any] = {
    "plain": True,
    "mounts": [],
    "portForwards": [],
    "networks": [],
    "additionalDisks": [],
    "copyToHost": [],
    "propagateProxyEnv": False,
    "hostResolver": {"enabled": False},
    "ssh": {"forwardAgent": False, "forwardX11": False, "loadDotSSHPubKeys": False},
}
_TEMPLATE = {
    "minimumLimaVersion": "2.0.0",
    "base": ["template:_images/debian-13"],  # Not the default template, which mounts the home folder.
    "cpus": CORES,
    "memory": f"{MEMORY_GIB}GiB",
    "disk": "16GiB",
    "user": {"name": "lima", "comment": "lima"},
    **_ISOLATION,
}
_ONLY_PINNED_IMAGES = '.images |= map(select(has("digest")))'

# `start` leaves the VM running behind it, and the launcher ends all that a program leaves behind. So one
# shell does all that needs the VM. Its arguments are `limactl`, the instance, and the command to run there.
_IN_INSTANCE = """\
limactl=$1 instance=$2; shift 2
"$limactl" start --tty=false --timeout=5m "$instance" </dev/null >&2 &&
"$limactl" shell --tty=false --workdir=/ "$instance" -- sudo -n "$@" &&
"$limactl" stop --tty=false "$instance" </dev/null >&2
"""
# Not Lima's `provision`, which would run again, online, in every clone.
_INSTALL = """\
set -eu
systemctl mask --now apt-daily.timer apt-daily-upgrade.timer
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y --no-install-recommends $1
shift
"""


class Lima(Driver):
    """The VM driver for Lima.

    No setting turns a Lima guest's network off, so there only the command's namespaces keep it out.
    """

    name = "lima"
    program = "limactl"

    def environment(self) -> dict[str, str]:
        return super().environment() | {"LIMA_HOME": str(self.folder)}

    def build(self, base: BaseImage) -> None:
        template = self.folder / "_base.yaml"
        template.write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in _TEMPLATE.items()))
        create = ["create", "--tty=false", f"--name={base.name}", f"--set={_ONLY_PINNED_IMAGES}"]
        self.build_step("limactl create", [self.require(self.program), *create, str(template)])
        self._require_isolated(base.name)
        install = ["sh", "-c", _INSTALL + source("provision.sh"), "sh", " ".join(base.packages), *base.pip]
        self.build_step("limactl", self._in_instance(base.name, install))

    def holds(self, base: BaseImage) -> bool:
        return (self.folder / base.name / "lima.yaml").is_file()

    def remove(self, name: str) -> None:
        if (self.folder / name).exists():
            self._limactl("delete", "--tty=false", "--force", name, check=False)
        if (self.folder / name).exists():
            raise codes.VM_NOT_REMOVED.error(name)

    @contextmanager
    def fresh_guest(self, base: BaseImage) -> Iterator[list[str]]:
        self._remove_abandoned_guests()
        guest = f"run-{os.getpid()}-{secrets.token_hex(2)}"
        try:
            self._limactl("clone", "--tty=false", base.name, guest)
            self._require_isolated(guest)
            yield self._in_instance(guest, ["python3", "-I", "-S", "-c", BOOTSTRAP])
        finally:
            self.remove(guest)

    def _in_instance(self, instance: str, argv: list[str]) -> list[str]:
        return ["/bin/sh", "-c", _IN_INSTANCE, "xcb", self.require(self.program), instance, *argv]

    def _require_isolated(self, instance: str) -> None:
        """Asks Lima itself, because files in its `_config` folder can override a template."""
        try:
            config = json.loads(self._limactl("list", "--json", instance))["config"]
        except (ValueError, KeyError):
            raise codes.VM_CHECK_FAILED.error(detail="`limactl list` shows no configuration.") from None
        if changed := list(_differences(_ISOLATION, config)):
            detail = "Lima has changed these settings. See `vm/lima/_config` in the state folder."
            raise codes.VM_CHECK_FAILED.error(*changed, detail=detail)

    def _remove_abandoned_guests(self) -> None:
        for folder in self.folder.glob("run-[0-9]*-*"):
            if not psutil.pid_exists(int(folder.name.split("-")[1])):
                self.remove(folder.name)

    def _limactl(self, *arguments: str, check: bool = True) -> bytes:
        argv = [self.require(self.program), *arguments]
        done = run_trusted(argv, env=self.environment(), cwd=self.folder, input=b"", timeout=_SECONDS)
        if check and done.returncode:
            code = codes.VM_HUNG if done.timed_out else codes.VM_DIED
            raise code.error(
                f"limactl {arguments[0]}", detail=self.keep_log(done.stderr.decode(errors="replace"))
            )
        return done.stdout


def _differences(wanted: dict[str, Any], config: dict[str, Any]) -> Iterator[str]:
    for key, value in wanted.items():
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in _differences(value, config.get(key, {})))
        elif config.get(key, []) != value:  # Lima leaves an empty list out.
            yield key
