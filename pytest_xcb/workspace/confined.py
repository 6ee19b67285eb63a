"""`workspace_exec` and `workspace_native_exec`: a command in the sandbox, on a staged copy."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from pytest_xcb.accounts import accounts, reading
from pytest_xcb.accounts.grants import Grant
from pytest_xcb.diagnostics import XcbError, printable
from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.project.configuration import declared_import_roots
from pytest_xcb.sandbox.launcher import Sandbox
from pytest_xcb.sandbox.macos import system_path
from pytest_xcb.sandbox.policy import Jail, ResourceLimits
from pytest_xcb.transaction import keep
from pytest_xcb.workspace.command import Command, CommandResult, Custodian, execute
from pytest_xcb.workspace.gitview import attach_git
from pytest_xcb.workspace.publication import publish
from pytest_xcb.workspace.stage import WorkspaceCopy, scratch_folder
from pytest_xcb.workspace.vm import protocol
from pytest_xcb.workspace.vm.replay import VirtualMachine

_LIMITS = ResourceLimits(memory_bytes=4 * 1024**3, processes=512)


@dataclass(frozen=True)
class Workspace:
    root: Path
    """With no link in it."""
    state: Path
    """The state folder. It holds the grants, so no command may see or change it."""
    pythonpath: Sequence[str] | None = None
    """Relative to `root`; `None` to work it out."""
    hidden: tuple[Path, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    disposable: bool = False
    """It holds none of the user's files, so nothing that a command replaces is saved."""


def run_confined(
    workspace: Workspace,
    command: Command,
    boundary: Sandbox | VirtualMachine,
    custodian: Custodian,
    grant: Grant | None = None,
) -> CommandResult:
    """With a `grant`, its roots are the whole PATH. The changes of a joined success are published."""
    if isinstance(boundary, Sandbox) and boundary.backend == "none":
        raise codes.TOOL_NEEDS_SANDBOX.error()
    if Path.home().resolve().is_relative_to(workspace.root):
        raise codes.WORKSPACE_HOLDS_HOME.error()
    private = (workspace.state, *_logins(workspace.state))
    with scratch_folder() as folder:
        (folder / protocol.GIT).mkdir()
        stage = WorkspaceCopy(workspace.root, folder / protocol.WORK, protected=[*private, folder])
        attach_git(workspace.root, stage, folder / protocol.GIT)
        if isinstance(boundary, Sandbox):
            outcome = _in_sandbox(workspace, command, boundary, custodian, folder, private, grant)
        else:
            outcome = _in_guest(workspace, command, boundary, custodian, folder)
        return _published(outcome, stage, workspace) if outcome.succeeded else outcome


def _in_sandbox(
    workspace: Workspace,
    command: Command,
    sandbox: Sandbox,
    custodian: Custodian,
    folder: Path,
    private: Sequence[Path],
    grant: Grant | None,
) -> CommandResult:
    tree, home, temporary, shared = (folder / part for part in (protocol.WORK, "home", "tmp", "shm"))
    for part in (home, temporary, shared):
        part.mkdir()
    jail = Jail(
        writable=(tree, home, temporary),
        readable=(folder / protocol.GIT, *map(Path, (*grant.roots, *grant.read) if grant else ())),
        hidden=(workspace.root, *private, *workspace.hidden),
        shared_memory=shared,
        limits=_LIMITS,
    )
    env = {
        "PATH": ":".join(grant.roots if grant else (str(Path(sys.executable).parent), *system_path())),
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "LANG": "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8",
        **_environment(workspace, tree),
    }
    return execute(command, custodian, policy=jail, sandbox=sandbox, env=env, cwd=tree)


def _in_guest(
    workspace: Workspace, command: Command, machine: VirtualMachine, custodian: Custodian, folder: Path
) -> CommandResult:
    if (pointer := folder / protocol.WORK / ".git").exists():
        pointer.write_text(f"gitdir: {protocol.ROOT}/{protocol.GIT}\n")
    env = {"PATH": protocol.PATH, "HOME": "/home", "TMPDIR": "/tmp", "LANG": "C.UTF-8"}
    env |= _environment(workspace, Path(protocol.ROOT, protocol.WORK))
    return machine.replay(command, folder, env, custodian)


def _environment(workspace: Workspace, tree: Path) -> dict[str, str]:
    return {
        "PYTHONPATH": ":".join(str(tree / entry) for entry in _pythonpath(workspace)),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_OPTIONAL_LOCKS": "0",
        **workspace.env,
    }


def _logins(state: Path) -> list[Path]:
    with reading(state) as database:
        return [account.home for account in accounts.all_accounts(database) if account.home]


def _pythonpath(workspace: Workspace) -> Sequence[str]:
    """So that imports reach the copy, where an editable install would point back at the hidden original."""
    if workspace.pythonpath is not None:
        return workspace.pythonpath
    root = workspace.root
    installed = [Path(entry) for entry in sys.path if not Path(entry).is_relative_to(sys.prefix)]
    roots = [os.path.relpath(entry, root) for entry in installed if entry.is_relative_to(root)]
    roots += [*declared_import_roots(root), "src", "."]
    return [entry for entry in dict.fromkeys(roots) if (root / entry).is_dir()]


def _published(outcome: CommandResult, stage: WorkspaceCopy, workspace: Workspace) -> CommandResult:
    result = stage.collect()
    changes = result.changes
    removed = [change.path for change in changes if change.content is None]
    try:
        saved = publish(workspace.root, result, None if workspace.disposable else workspace.state)
    except XcbError as error:
        refusal = replace(error.diagnostic, subjects=tuple(map(printable, error.diagnostic.subjects)))
        if not changes:
            return replace(outcome, diagnostic=refusal)
        kept = keep(changes, workspace.state, "result")
        detail = f"{refusal.detail}\nThe result is kept in `{kept}` of the state folder.".strip()
        return replace(outcome, diagnostic=replace(refusal, detail=detail), kept=kept)
    published = [*(change.path for change in changes), *(f"{path}/" for path in result.new_folders)]
    return replace(
        outcome,
        published=tuple(map(printable, published)),
        removed=tuple(map(printable, removed)),
        discarded=tuple(map(printable, result.discarded)),
        kept=saved,
    )
