"""What each back end makes of a policy, and what it leaves open."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.diagnostics.sandbox import SERVICE_UNSUPPORTED
from pytest_xcb.sandbox import grants, installation, seatbelt
from pytest_xcb.sandbox.keeper.plan import LIST, READ, WRITE, LaunchPlan
from pytest_xcb.sandbox.policy import HiddenPaths, Jail, ResourceLimits

NAMESPACES, LANDLOCK, SEATBELT, NONE = "namespaces", "landlock", "seatbelt", "none"

_SHIM = Path(__file__).with_name("shim")
_SPARE_TASKS = 1024
_DEFAULT_ENVIRONMENT = {
    b"GIT_CONFIG_NOSYSTEM": b"1",  # That file can hold credentials, and Git dies if it is refused it.
    b"OPENBLAS_NUM_THREADS": b"1",  # NumPy reserves a buffer for each core, which counts against the limit.
}


@dataclass(frozen=True)
class Sandbox:
    """A back end that passed its self-check on this machine. Get one from `select_sandbox`."""

    backend: str
    gaps: tuple[str, ...] = ()
    """What stayed open, a sentence each."""
    landlock_abi: int = 0
    borrows_sockets: bool = False
    """Whether the keeper can get at a jailed program's sockets, which some containers forbid."""

    @property
    def hides_names(self) -> bool:
        """Whether a program cannot even tell that a file which it may not read is there."""
        return self.backend == NAMESPACES

    @property
    def shares_folders(self) -> bool:
        """Whether it can withhold parts of a writable folder. Landlock's rules can only add rights."""
        return self.backend in (NAMESPACES, SEATBELT)


def candidates() -> Iterator[Sandbox]:
    """The back ends that might work here, strongest first."""
    if sys.platform == "darwin" and os.path.exists(seatbelt.SANDBOX_EXEC):
        yield Sandbox(SEATBELT)
    elif sys.platform == "linux":
        from pytest_xcb.sandbox.keeper import landlock, notification, syscalls

        if syscalls.known():
            abi, borrows = landlock.abi(), notification.can_borrow()
            # The first ABI forbids every move between folders, so the namespaces do without it.
            abi = abi if abi >= landlock.ABI_REFER else 0
            if borrows:  # It also needs a seccomp listener and a `/proc` of its own.
                yield Sandbox(NAMESPACES, landlock_abi=abi, borrows_sockets=True)
            yield Sandbox(NAMESPACES, landlock_abi=abi)
            if abi:
                yield Sandbox(LANDLOCK, landlock_abi=abi, borrows_sockets=borrows)


def add_jail(plan: LaunchPlan, jail: Jail, sandbox: Sandbox) -> None:
    plan.rlimits = _rlimits(jail.limits, sandbox.backend)
    plan.env = _DEFAULT_ENVIRONMENT | plan.env
    if sandbox.backend == NONE:
        return
    if (jail.network or jail.covered or jail.read_only) and not sandbox.shares_folders:
        raise ValueError("this back end cannot enforce the jail")
    plan.jailed = True
    view = grants.jail_view(jail)
    if jail.services and sandbox.backend != LANDLOCK and not sandbox.borrows_sockets:
        raise SERVICE_UNSUPPORTED.error(*map(str, jail.services))
    if sandbox.backend == SEATBELT:
        seatbelt.wrap(plan, seatbelt.jail_profile(view, jail.network))
        return
    plan.namespaces, plan.landlock_abi = sandbox.backend == NAMESPACES, sandbox.landlock_abi
    plan.grants = [(os.fsencode(path), right) for path, right in view.grants]
    plan.links = [(os.fsencode(path), os.fsencode(target)) for path, target in view.links.items()]
    plan.inside = [(os.fsencode(path), right) for path, right in view.inside]
    plan.tasks = jail.limits.tasks
    _add_network(plan, jail, sandbox)
    for path in map(os.fsencode, ("/proc", "/sys") if jail.sees_processes else installation.MACHINE_FACTS):
        if path.startswith(b"/proc"):
            plan.of_proc.append(path)
        elif os.path.isdir(path):
            plan.grants.append((path, READ))
    if jail.shared_memory:
        _add_shared_memory(plan, os.fsencode(jail.shared_memory.resolve(strict=True)))
    _add_aliases(plan, jail)
    if jail.temporary and all(path != "/tmp" for path, _ in view.grants):
        folder = os.fsencode(jail.temporary.resolve(strict=True))
        if plan.namespaces:
            plan.temporary = folder
        elif jail.emulate_tmp:
            plan.grants.append((folder, WRITE))
            plan.env[b"XCB_TMP"] = folder
            plan.env[b"XCB_TMP_KEEPS"] = os.fsencode("/".join(sorted(grants.reserved_in_tmp(view))))


def _add_aliases(plan: LaunchPlan, jail: Jail) -> None:
    if plan.namespaces:  # An import lists the folder, which here holds nothing but what was granted.
        plan.grants += {(bytes(path.parent), LIST) for path, _ in jail.aliases}
    elif jail.aliases:
        plan.env[b"XCB_EDITABLE"] = b":".join(dict.fromkeys(bytes(copy.parent) for _, copy in jail.aliases))


def _add_network(plan: LaunchPlan, jail: Jail, sandbox: Sandbox) -> None:
    from pytest_xcb.sandbox import filters

    if jail.network:
        plan.network = True
        plan.seccomp, plan.brokered = filters.jail_filter(plan.namespaces, plan.landlock_abi, "unwatched")
        return
    plan.borrows = sandbox.borrows_sockets
    plan.services = [(service.host, service.addresses(), service.port) for service in jail.services]
    sockets: filters.Sockets = "serve" if plan.borrows else "connect" if jail.services else "unwatched"
    # Namespaces whose keeper cannot borrow may have no seccomp listener either.
    if jail.records_lookups_outside and (plan.borrows or not plan.namespaces):
        known = (
            str(jail.records_lookups_outside),
            os.path.dirname(os.__file__),
            *installation.site_folders(),
        )
        plan.known_folders = [os.fsencode(folder) for folder in known]
    plan.seccomp, plan.brokered = filters.jail_filter(
        plan.namespaces, plan.landlock_abi, sockets, None, bool(plan.known_folders)
    )
    plan.env[b"RES_OPTIONS"] = b"use-vc"  # glibc then asks for names by TCP, which the keeper answers.


def _add_shared_memory(plan: LaunchPlan, folder: bytes) -> None:
    # A mount would cover the run's own folders where the temporary folder is /dev/shm.
    if plan.namespaces and not any(path.startswith(b"/dev/shm/") for path, _ in plan.grants):
        plan.shared_memory = folder
        return
    plan.grants.append((folder, WRITE))
    plan.env[b"XCB_SHARED_MEMORY"] = folder
    plan.env[b"PYTHONPATH"] = b":".join(filter(None, [bytes(_SHIM), plan.env.get(b"PYTHONPATH")]))


def add_hidden_paths(plan: LaunchPlan, policy: HiddenPaths, sandbox: Sandbox) -> None:
    hidden = grants.outermost_real(policy.hidden)
    if sandbox.backend == SEATBELT:
        seatbelt.wrap(plan, seatbelt.hiding_profile(hidden))
        return
    plan.hidden = [os.fsencode(path) for path in hidden]
    plan.namespaces, plan.landlock_abi = sandbox.backend == NAMESPACES, sandbox.landlock_abi
    if not plan.namespaces:
        plan.grants = [(os.fsencode(path), WRITE) for path in grants.all_but(hidden)]


def _rlimits(limits: ResourceLimits, backend: str) -> list[tuple[int, int]]:
    import resource  # Windows has none, and must get as far as our message.

    wanted = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: limits.file_bytes}
    if limits.cpu_seconds is not None:
        wanted[resource.RLIMIT_CPU] = limits.cpu_seconds
    if sys.platform == "linux":
        # Not the address space: threads and numerical libraries reserve far more of it than they use.
        wanted[resource.RLIMIT_DATA] = limits.memory_bytes
        if backend == NAMESPACES and os.geteuid() != 0:
            wanted[resource.RLIMIT_NPROC] = limits.tasks + 2  # The keeper's two count as well.
        else:
            # Here the kernel counts all the user's tasks, so this only stops a flood between two samples.
            wanted[resource.RLIMIT_NPROC] = _tasks_on_the_machine() + limits.tasks + _SPARE_TASKS
    ceilings = {kind: resource.getrlimit(kind)[1] for kind in wanted}
    return [
        (kind, value if ceilings[kind] == resource.RLIM_INFINITY else min(value, ceilings[kind]))
        for kind, value in wanted.items()
    ]


def _tasks_on_the_machine() -> int:
    return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
