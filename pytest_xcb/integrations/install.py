"""`xcb integrate`: adds the stop hook and the skill to an agent's files in a project, or takes them out."""

import codecs
import json
import os
import posixpath
import re
import shlex
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_xcb.diagnostics.gate import AGENT_SETTINGS_UNREADABLE
from pytest_xcb.integrations.stop_hook import DEFAULT_BUDGET_SECONDS, GRACE_SECONDS
from pytest_xcb.scan.gitdiff import answer
from pytest_xcb.source.text import decode_text, digest, read_file
from pytest_xcb.transaction import Backup, FileChange, commit, revision
from pytest_xcb.vendors import Vendor

_OUR_COMMAND = re.compile(r"xcb['\"]? hook stop\b")
_SKILL = "xcb-gate/SKILL.md"


@dataclass(frozen=True)
class Outcome:
    """What became of a file: `written`, `removed`, `unchanged`, or `kept` because the user edited it."""

    path: str
    action: str


def integrate(project: Path, vendor: Vendor, *, remove: bool, backup: Backup | None = None) -> list[Outcome]:
    edits: dict[str, Callable[[str], str | None]] = {
        vendor.hooks_file: lambda text: _edited_settings(
            text, vendor.hooks_file, None if remove else hook_command(project)
        ),
        f"{vendor.skills_folder}/{_SKILL}": lambda text: _edited_skill(text, remove),
    }
    changes, outcomes = [], []
    for name, edit in edits.items():
        # Agents' folders are often links to one another.
        path = Path(os.path.relpath((project / name).resolve(), project)).as_posix()
        data = read_file(project / path, name) if (project / path).exists() else None
        before = decode_text(data or b"", name)
        after = edit(before)
        if after is None or after == before:
            outcomes.append(Outcome(name, "kept" if after is None else "unchanged"))
        else:
            changes.append(
                FileChange(path, None if data is None else revision(data), _saved_like(data or b"", after))
            )
            outcomes.append(Outcome(name, "written" if after else "removed"))
    emptied = {
        str(folder)
        for change in changes
        if change.content is None
        for folder in PurePosixPath(change.path).parents[:-1]
    }
    commit(project, changes, backup, removed_folders=sorted(emptied, reverse=True))
    return outcomes


def hook_command(project: Path) -> str:
    """With no path of this machine, so that it can be committed. It never ends with 2, which would block."""
    program, prefix = (
        Path(sysconfig.get_path("scripts"), "xcb"),
        answer(project, "rev-parse", "--show-prefix"),
    )
    top = (project / posixpath.relpath(".", prefix or ".")).resolve()
    name = os.path.relpath(program, project) if program.is_relative_to(top) else "xcb"
    folder = shlex.quote(f"/{prefix}") if prefix else ""
    return f'cd "$(git rev-parse --show-toplevel)"{folder} && {shlex.quote(name)} hook stop || true'


def _edited_settings(text: str, name: str, command: str | None) -> str:
    """Without `command` our hook is removed. One that is already there stays as the user has adjusted it."""
    try:
        settings = json.loads(text) if text.strip() else {}
        groups = settings.setdefault("hooks", {}).setdefault("Stop", [])
        ours = [group for group in groups if any(map(_is_ours, group.get("hooks", ())))]
        if bool(ours) == bool(command):
            return text
        if command:
            timeout = DEFAULT_BUDGET_SECONDS + 2 * GRACE_SECONDS
            groups.append({"hooks": [{"type": "command", "command": command, "timeout": timeout}]})
    except json.JSONDecodeError as error:
        raise AGENT_SETTINGS_UNREADABLE.error(name, detail=f"Line {error.lineno}: {error.msg}.") from None
    except (AttributeError, TypeError, RecursionError):
        raise AGENT_SETTINGS_UNREADABLE.error(
            name, detail="`hooks.Stop` must be a list of objects."
        ) from None
    for group in ours:
        group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
        if not group["hooks"]:
            groups.remove(group)
    if not groups:
        del settings["hooks"]["Stop"]
    if not settings["hooks"]:
        del settings["hooks"]
    indent = re.search(r"^[ \t]+", text, re.MULTILINE)
    return (
        json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n" if settings else ""
    )


def _is_ours(hook: Any) -> bool:
    return bool(_OUR_COMMAND.search(hook.get("command", "")))


def _edited_skill(text: str, remove: bool) -> str | None:
    """None for a file that the user wrote or edited. Any version's own is known by its last line."""
    if text.strip() and text.strip() != _signed(text.rpartition("<!--")[0]).strip():
        return None
    return "" if remove else _signed(Path(__file__).with_name("SKILL.md").read_text("utf-8"))


def _signed(body: str) -> str:
    check = digest(body.strip().encode())[:12]
    return (
        f"{body.strip()}\n\n<!-- Written by `xcb integrate`, which leaves it alone once edited. {check} -->\n"
    )


def _saved_like(old: bytes, text: str) -> bytes | None:
    """With the old file's line ends and BOM. Nothing is left of a file without text."""
    if not text:
        return None
    data = text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode(errors="backslashreplace")
    return codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8) + data
