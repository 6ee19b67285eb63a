"""QEMU on Linux: Debian's kernel and a read-only root, with no network card and no shared folder."""

import os
import platform
import shutil
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from pytest_xcb.workspace.vm.driver import CORES, MEMORY_GIB, BaseImage, Driver, source
from pytest_xcb.workspace.vm.protocol import BOOTSTRAP

_RELEASE = "trixie"
_ARM = platform.machine() in ("aarch64", "arm64")
_MACHINE, _CONSOLE = ("virt,gic-version=max", "ttyAMA0") if _ARM else ("q35", "ttyS0")
_FILES = ("kernel", "initramfs", "root.squashfs")
_NEVER_READ = "/usr/share/doc/* /usr/share/man/* /usr/share/info/* /usr/share/locale/*"
_OF_PIP = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL")

# Text reaches these hooks in variables, so no name of a package is ever read as shell code.
_HOOKS = (
    'chroot "$1" sh -c "$XCB_BOOT" boot "$XCB_BOOTSTRAP"',
    'if [ -r "$XCB_CERTIFICATES" ]; then cp "$XCB_CERTIFICATES" "$1/tmp/ca"; export PIP_CERT=/tmp/ca; fi; '
    'set -f; IFS="\n"; chroot "$1" sh -c "$XCB_PROVISION" provision $XCB_PIP',
    "download /tmp/boot/kernel {base}/kernel",
    "download /tmp/boot/initramfs {base}/initramfs",
    'rm -rf "$1/tmp/boot" "$1/tmp/ca" "$1/etc/resolv.conf" "$1/etc/hostname"',
)


class Qemu(Driver):
    """The VM driver for QEMU.

    A guest is one QEMU process, and its only way out is a serial port on that process's streams.
    """

    name = "qemu"
    program = "qemu-system-aarch64" if _ARM else "qemu-system-x86_64"

    def build(self, base: BaseImage) -> None:
        bootstrap, compress = self.require("mmdebstrap"), self.require("tar2sqfs")
        (self.folder / base.name).mkdir()
        archive = self.folder / base.name / "root.tar"
        env = {name: os.environ[name] for name in _OF_PIP if name in os.environ} | {
            "XCB_BOOT": source("qemu_boot.sh"),
            "XCB_BOOTSTRAP": BOOTSTRAP,
            "XCB_PROVISION": source("provision.sh"),
            "XCB_PIP": "\n".join(base.pip),
            "XCB_CERTIFICATES": os.environ.get("PIP_CERT") or ssl.get_default_verify_paths().cafile or "",
            "TMPDIR": "/tmp",  # Without root, it builds under other user ids, which cannot enter ours.
        }
        options = [
            "--variant=apt",
            "--include=" + ",".join(["busybox-static", "kmod", *base.packages]),
            *(f"--dpkgopt=path-exclude={pattern}" for pattern in _NEVER_READ.split()),
            *(f"--customize-hook={hook.replace('{base}', base.name)}" for hook in _HOOKS),
        ]
        self.build_step("mmdebstrap", [bootstrap, *options, _RELEASE, str(archive)], env)
        with archive.open("rb") as stdin:  # LZ4, as an emulated processor must unpack it.
            argv = [compress, "--quiet", "--no-xattr", "--compressor=lz4", f"{base.name}/root.squashfs"]
            self.build_step("tar2sqfs", argv, stdin=stdin)
        archive.unlink()

    def holds(self, base: BaseImage) -> bool:
        return all((self.folder / base.name / name).is_file() for name in _FILES)

    def remove(self, name: str) -> None:
        shutil.rmtree(self.folder / name, ignore_errors=True)

    @contextmanager
    def fresh_guest(self, base: BaseImage) -> Iterator[list[str]]:
        kernel, initramfs, root = (f"{base.name}/{name}" for name in _FILES)
        if not base.emulate and os.access("/dev/kvm", os.R_OK | os.W_OK):
            processor = f"-accel kvm -cpu host -smp {CORES}"
        else:  # More emulated cores only make the boot slower.
            processor = f"-accel tcg -cpu {'cortex-a72' if _ARM else 'Nehalem'} -smp 1"
        options = f"""
            -nodefaults -no-user-config -no-reboot -display none -nic none
            -sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny
            -machine {_MACHINE} {processor} -m {MEMORY_GIB}G -kernel {kernel} -initrd {initramfs}
            -drive file={root},format=raw,if=virtio,readonly=on
            -chardev stdio,id=host,signal=off -device virtio-serial-pci -device virtserialport,chardev=host
            -serial file:/dev/stderr
        """
        boot = f"console={_CONSOLE} quiet panic=-1 no_timer_check cryptomgr.notests"
        yield [self.require(self.program), *options.split(), "-append", boot]
