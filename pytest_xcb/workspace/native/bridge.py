"""Runs one native command, and tells what it changed."""

import io
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import msgspec

from pytest_xcb.accounts.grants import Grant
from pytest_xcb.diagnostics import printable
from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.masking import Mask
from pytest_xcb.project.catalog import JOURNAL
from pytest_xcb.project.secret_values import mask_of
from pytest_xcb.sandbox.launcher import DEVNULL, Sandbox
from pytest_xcb.sandbox.policy import Jail
from pytest_xcb.workspace import online
from pytest_xcb.workspace.command import Command, CommandResult, ProcessOwner, execute
from pytest_xcb.workspace.confined import LIMITS, Workspace
from pytest_xcb.workspace.credentials import Credentials, acquire
from pytest_xcb.workspace.helpers import find_helper
from pytest_xcb.workspace.hostgit import host_git
from pytest_xcb.workspace.native import history
from pytest_xcb.workspace.native.backup import UncommittedFiles
from pytest_xcb.workspace.native.repository import GitFolders, Unchangeable, set_aside_new_repositories
from pytest_xcb.workspace.stage import scratch_folder, write_files
from pytest_xcb.workspace.withheld import WorkspaceListing
from pytest_xcb.workspace.withheld_copies import keys_in

# Git's upkeep would go on in the background, and fail on the objects that are hidden.
_GIT_SETTINGS = (("gc.auto", "0"), ("maintenance.auto", "false"))
_OF_SSH = ("/etc/ssh/ssh_known_hosts", "~/.ssh/known_hosts")


def run_native(
    workspace: Workspace, command: Command, sandbox: Sandbox, process_owner: ProcessOwner, grant: Grant
) -> CommandResult:
    """The command changes the real files as it goes, so a failure undoes nothing. Old bytes are kept."""
    root, private = workspace.root, workspace.private_folders()
    online.require_program(command, root, ":".join(grant.roots))
    before = workspace.withheld.before_command(workspace.record, private)
    repositories = _repositories(root, before)
    if repository := repositories.get(".git"):
        repository.require_in_place()
    writable = (root, *((repository.own, repository.common) if repository else ()))
    fixed = Unchangeable(_fixed_paths(root, before, repositories.values()), writable)
    with scratch_folder() as folder:
        home, temporary, shared, objects = (folder / part for part in ("home", "tmp", "shm", "objects"))
        for part in (home, temporary, shared, objects):
            part.mkdir()
        env = {
            "PATH": ":".join(grant.roots),
            "HOME": str(home),
            "TMPDIR": str(temporary),
            **online.UNATTENDED,
        }
        env["LANG"] = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"
        covered = [root / path for path in before.withheld]
        ours = [root / path for path in before.ours]
        for inner in (each for each in repositories.values() if each is not repository):
            covered += history.hide_blobs(inner, history.blobs_under(inner.git, ours), objects)
        if repository:
            workspace.withheld.blobs |= history.blobs_under(repository.git, ours)
            covered += history.hide_blobs(repository, workspace.withheld.blobs, objects)
            write_files(home, {".config/git/ignore": repository.excludes(before.withheld)})
        if any(objects.iterdir()):
            env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(objects)
        jail = Jail(
            writable=(*writable, home, temporary),
            readable=(objects, *map(Path, (*grant.roots, *grant.read))),
            hidden=tuple(path for path in private if not any(map(path.is_relative_to, covered))),
            covered=tuple(covered),
            read_only=tuple(fixed.read_only),
            shared_memory=shared,
            limits=LIMITS,
        )
        gits = [each.git for each in repositories.values()]
        saved = UncommittedFiles(root, workspace.state, before, filter(None, [host_git(root), *gits]))
        workspace.record.write(before.withheld)
        try:
            outcome = _execute(command, process_owner, grant, root, env, jail, sandbox)
        finally:
            refused = fixed.restore()
            kept = saved.drop_unchanged()
            after = workspace.withheld.after_command(workspace.record, private)
    found = [root / path for path in after.repositories]
    found += [root / folder / ".git" for folder in (repository.gitlinks() if repository else ())]
    refused += set_aside_new_repositories(root, before, found)
    outcome = _with_changes(
        msgspec.structs.replace(outcome, kept=kept), before, after, keys_in(root, after.withheld)
    )
    if refused:
        names = (printable(os.path.relpath(path, root)) for path in refused)
        return msgspec.structs.replace(outcome, diagnostic=codes.NATIVE_GIT_CHANGED.about(*names))
    return outcome


def _repositories(root: Path, listing: WorkspaceListing) -> dict[str, GitFolders]:
    """By the path of each one's `.git`. Raises if a command could read a credential in one."""
    gits = {path: host_git((root / path).parent) for path in listing.repositories}
    found = {path: GitFolders.of(git) for path, git in gits.items() if git}
    for repository in found.values():
        repository.require_no_credential()
    return found


def _fixed_paths(root: Path, listing: WorkspaceListing, repositories: Iterable[GitFolders]) -> Sequence[Path]:
    """With a new journal, the next `xcb` command would move files on its say-so."""
    paths = [root / JOURNAL, *(root / path for path in listing.repositories if path != ".git")]
    if not (root / ".git").is_dir():
        paths.append(root / ".git")
    return [*paths, *(path for repository in repositories for path in repository.settings())]


def _execute(
    command: Command,
    process_owner: ProcessOwner,
    grant: Grant,
    root: Path,
    env: dict[str, str],
    jail: Jail,
    sandbox: Sandbox,
) -> CommandResult:
    if not grant.network:
        env |= online.git_settings(_GIT_SETTINGS)
        return execute(command, process_owner, policy=jail, sandbox=sandbox, env=env, cwd=root)
    env |= online.inherited((*online.PROXIES, *online.CERTIFICATES))
    input_file = Path(env["HOME"]).with_name("input")
    input_file.write_bytes(
        b"" if command.stdin == DEVNULL else io.FileIO(command.stdin, closefd=False).readall()
    )
    readable = [input_file, *(Path(env[name]) for name in online.CERTIFICATES if env.get(name))]
    sockets = []
    with acquire(root) if grant.github else nullcontext(Credentials()) as credentials:
        if "GH_TOKEN" in credentials.variables:
            readable += filter(None, [find_helper("gh", os.environ, root)])
        if "SSH_AUTH_SOCK" in credentials.variables:
            readable += [Path(file).expanduser() for file in _OF_SSH]
            sockets.append(Path(os.environ["SSH_AUTH_SOCK"]))
        jail = replace(
            jail, network=True, readable=(*jail.readable, *readable), writable=(*jail.writable, *sockets)
        )
        return online.execute_online(
            command,
            process_owner,
            credentials,
            root,
            env,
            _GIT_SETTINGS,
            input_file,
            policy=jail,
            sandbox=sandbox,
        )


def _with_changes(
    outcome: CommandResult, before: WorkspaceListing, after: WorkspaceListing, keys: Iterable[str]
) -> CommandResult:
    changed = sorted(
        path for path in before.files | after.files if before.files.get(path) != after.files.get(path)
    )
    mask = Mask(dict.fromkeys(keys, False) | mask_of(after.secrets).secrets)
    return msgspec.structs.replace(
        outcome,
        stdout=mask.in_output(outcome.stdout),
        stderr=mask.in_output(outcome.stderr),
        published=tuple(map(printable, changed)),
        removed=tuple(printable(path) for path in changed if path not in after.files),
        exposed=after.exposed_since(before),
    )
