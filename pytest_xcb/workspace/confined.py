"""`workspace_exec`: a command on a staged copy, in the OS sandbox or a virtual machine."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from pytest_xcb.accounts import accounts, reading
from pytest_xcb.diagnostics import XcbError, printable
from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.project.configuration import declared_import_roots
from pytest_xcb.sandbox.launcher import Sandbox
from pytest_xcb.sandbox.macos import system_path
from pytest_xcb.sandbox.policy import Jail, ResourceLimits
from pytest_xcb.transaction import keep
from pytest_xcb.workspace.command import Command, CommandResult, ProcessOwner, execute
from pytest_xcb.workspace.gitview import attach_git
from pytest_xcb.workspace.publication import publish
from pytest_xcb.workspace.stage import StageChanges, WorkspaceCopy, scratch_folder
from pytest_xcb.workspace.vm import protocol
from pytest_xcb.workspace.vm.replay import VirtualMachine
from pytest_xcb.workspace.withheld import WithheldPaths, WorkspaceListing
from pytest_xcb.workspace.withheld_record import WithheldRecord

LIMITS = ResourceLimits(memory_bytes=4 * 1024**3, processes=512)


@dataclass(frozen=True)
class Workspace:
    """The folder that one session's commands work on."""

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
    withheld: WithheldPaths = field(default_factory=WithheldPaths)

    @property
    def record(self) -> WithheldRecord:
        return WithheldRecord(self.state, self.root)

    def private_folders(self) -> tuple[Path, ...]:
        """The state folder, the logins and `hidden`. Raises for a workspace that no command may have."""
        if Path.home().resolve().is_relative_to(self.root):
            raise codes.WORKSPACE_HOLDS_HOME.error()
        with reading(self.state) as database:
            logins = [account.home for account in accounts.all_accounts(database) if account.home]
        return (self.state, *logins, *self.hidden)


def run_confined(
    workspace: Workspace, command: Command, boundary: Sandbox | VirtualMachine, process_owner: ProcessOwner
) -> CommandResult:
    """The changes of a joined success are published."""
    if isinstance(boundary, Sandbox) and boundary.backend == "none":
        raise codes.TOOL_NEEDS_SANDBOX.error()
    private = workspace.private_folders()
    # A disposable workspace holds only what was chosen for it.
    before = (
        WorkspaceListing()
        if workspace.disposable
        else workspace.withheld.before_command(workspace.record, private)
    )
    with scratch_folder() as folder:
        (folder / protocol.GIT).mkdir()
        stage = WorkspaceCopy(workspace.root, folder / protocol.WORK, [*private, folder], before.withheld)
        attach_git(workspace.root, stage, folder / protocol.GIT, workspace.withheld.blobs)
        if isinstance(boundary, Sandbox):
            outcome = _in_sandbox(workspace, command, boundary, process_owner, folder, private)
        else:
            outcome = _in_guest(workspace, command, boundary, process_owner, folder)
        if not outcome.succeeded:
            return outcome
        result = stage.collect()
    if workspace.disposable or not (result.changes or result.new_folders):
        return _published(outcome, result, workspace)
    workspace.record.write(before.withheld)
    outcome = _published(outcome, result, workspace)
    after = workspace.withheld.after_command(workspace.record, private, outcome.published)
    return replace(outcome, exposed=after.exposed_since(before))


def _in_sandbox(
    workspace: Workspace,
    command: Command,
    sandbox: Sandbox,
    process_owner: ProcessOwner,
    folder: Path,
    private: Sequence[Path],
) -> CommandResult:
    tree, home, temporary, shared = (folder / part for part in (protocol.WORK, "home", "tmp", "shm"))
    for part in (home, temporary, shared):
        part.mkdir()
    jail = Jail(
        writable=(tree, home, temporary),
        readable=(folder / protocol.GIT,),
        hidden=(workspace.root, *private),
        shared_memory=shared,
        limits=LIMITS,
    )
    env = {
        "PATH": ":".join([str(Path(sys.executable).parent), *system_path()]),
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "LANG": "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8",
        **_environment(workspace, tree),
    }
    return execute(command, process_owner, policy=jail, sandbox=sandbox, env=env, cwd=tree)


def _in_guest(
    workspace: Workspace, command: Command, machine: VirtualMachine, process_owner: ProcessOwner, folder: Path
) -> CommandResult:
    if (pointer := folder / protocol.WORK / ".git").exists():
        pointer.write_text(f"gitdir: {protocol.ROOT}/{protocol.GIT}\n")
    env = {"PATH": protocol.PATH, "HOME": "/home", "TMPDIR": "/tmp", "LANG": "C.UTF-8"}
    env |= _environment(workspace, Path(protocol.ROOT, protocol.WORK))
    return machine.replay(command, folder, env, process_owner)


def _environment(workspace: Workspace, tree: Path) -> dict[str, str]:
    return {
        "PYTHONPATH": ":".join(str(tree / entry) for entry in _pythonpath(workspace)),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_OPTIONAL_LOCKS": "0",
        **workspace.env,
    }


def _pythonpath(workspace: Workspace) -> Sequence[str]:
    """So that imports reach the copy, where an editable install would point back at the hidden original."""
    if workspace.pythonpath is not None:
        return workspace.pythonpath
    root = workspace.root
    installed = [Path(entry) for entry in sys.path if not Path(entry).is_relative_to(sys.prefix)]
    roots = [os.path.relpath(entry, root) for entry in installed if entry.is_relative_to(root)]
    roots += [*declared_import_roots(root), "src", "."]
    return [entry for entry in dict.fromkeys(roots) if (root / entry).is_dir()]


def _published(outcome: CommandResult, result: StageChanges, workspace: Workspace) -> CommandResult:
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
