"""Virtual machines."""

from pytest_xcb.diagnostics.core import Code

VM_MISSING = Code(
    "VM_MISSING",
    "A program that this VM driver needs is not installed in a trusted place. Nothing ran in its stead.",
    "For `lima`, install Lima 2. For `qemu`, install `qemu-system`, `mmdebstrap` and `squashfs-tools-ng`.",
)
VM_UNPREPARED = Code(
    "VM_UNPREPARED",
    "This VM driver has no base that passed its check. Nothing ran in its stead.",
    "Run `xcb vm prepare lima` or `xcb vm prepare qemu`, which downloads Debian's packages.",
)
VM_PACKAGE_INVALID = Code(
    "VM_PACKAGE_INVALID",
    "This is not the name of a package.",
    "Give `--apt` one Debian package, and `--pip` one requirement such as `attrs>=23`. Both repeat.",
)
VM_BUILD_FAILED = Code(
    "VM_BUILD_FAILED",
    "The base could not be built. An earlier one is still in use.",
    "Read the builder's output above, check the packages' names and the network, and prepare again.",
)
VM_CHECK_FAILED = Code(
    "VM_CHECK_FAILED",
    "The guest is not isolated as it must be, or cannot hold the command's files. Nothing was published.",
    "Mend what is named here, then run `xcb vm prepare` again.",
)
VM_HUNG = Code(
    "VM_HUNG",
    "The VM stopped answering and was ended, so nothing was published.",
    "Run the command again when the machine is less busy. If it hangs again, run `xcb vm prepare`.",
    "host",
)
VM_DIED = Code(
    "VM_DIED",
    "The VM ended before it had given its whole result, so nothing was published.",
    "Read its log, then run the command again. If it dies again, run `xcb vm prepare`.",
    "host",
)
VM_RESULT_REFUSED = Code(
    "VM_RESULT_REFUSED",
    "The guest's result is malformed, too large or cannot be stored here, so nothing was published.",
    "Check the free space in the temporary folder, and have the command write large files under `/tmp`.",
    "host",
)
VM_NOT_REMOVED = Code(
    "VM_NOT_REMOVED",
    "The guest could not be proven gone, so nothing was published.",
    "Set `LIMA_HOME` to `vm/lima` in the state folder, and run `limactl delete --force` on this instance.",
    "host",
)
