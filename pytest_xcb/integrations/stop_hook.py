"""`xcb hook stop`: runs the gate when an agent wants to stop, and sends it back with what the gate found."""

import hashlib
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from pytest_xcb.atomic import write_atomically
from pytest_xcb.integrations.feedback import feedback
from pytest_xcb.reporting.files import JSON, read_report
from pytest_xcb.reporting.model import Report
from pytest_xcb.scan.gitdiff import GitDiff, answer

DEFAULT_BUDGET_SECONDS = 120
GRACE_SECONDS = 30
"""How long after its budget the gate is stopped."""
_MOST_BLOCKS = 3
_FORGOTTEN_AFTER_SECONDS = 7 * 86_400


class StopEvent(msgspec.Struct):
    """What both agents send to a stop hook."""

    session_id: str = ""
    stop_hook_active: bool = False
    """A stop hook has already made this turn go on."""


class _Memory(msgspec.Struct):
    """What the hook knows of one session of an agent."""

    tree: str = ""
    reason: str = ""
    """What the gate said of `tree`. Empty if it passed, or if the hook gave up on it."""
    blocks: int = 0


def reason_to_block(project: Path, state: Path, event: StopEvent, budget: float) -> str:
    """Empty if the agent may stop."""
    diff = GitDiff(project, base_of_work(project))
    tree, file = _fingerprint(project, diff), _memory_file(state, project, event)
    memory = _Memory()
    with suppress(OSError, msgspec.MsgspecError):
        memory = msgspec.json.decode(file.read_bytes(), type=_Memory)
    gave_up = memory.blocks >= _MOST_BLOCKS and not memory.reason
    if gave_up and not event.stop_hook_active:
        memory.blocks = 0  # The user has begun another turn.
    if memory.blocks >= _MOST_BLOCKS:
        memory = _Memory(tree, "", memory.blocks)
    else:
        reason = memory.reason
        if tree != memory.tree:
            reason = feedback(_run_gate(project, diff.commit, budget), diff.commit) if diff.paths else ""
        memory = _Memory(tree, reason, memory.blocks + 1 if reason else 0)
    # A block that cannot be counted could go on for ever, so an error here lets the agent stop.
    write_atomically(file, msgspec.json.encode(memory), 0o600)
    return memory.reason


def base_of_work(project: Path) -> str:
    """The commit at which the work left the default branch, or else `HEAD`."""
    remote = answer(project, "symbolic-ref", "-q", "refs/remotes/origin/HEAD").removeprefix(
        "refs/remotes/origin/"
    )
    current = answer(project, "symbolic-ref", "-q", "HEAD")
    for name in filter(None, (remote, "main", "master", answer(project, "config", "init.defaultBranch"))):
        refs = (f"refs/remotes/origin/{name}", f"refs/heads/{name}")
        if known := [ref for ref in refs if answer(project, "rev-parse", "-q", "--verify", ref)]:
            # Either copy of the branch may be behind the other. Given both, Git finds the later fork.
            return answer(project, "merge-base", "HEAD", *(ref for ref in known if ref != current)) or "HEAD"
    return "HEAD"


def _fingerprint(project: Path, diff: GitDiff) -> str:
    files: list[object] = [diff.commit]
    for path in sorted(path for path in diff.paths if not path.endswith(".pyc")):
        files.append(path)
        with suppress(OSError):
            status = (project / path).stat()
            files.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return _hash(files)


def _memory_file(state: Path, project: Path, event: StopEvent) -> Path:
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder := state / "hooks").mkdir(mode=0o700, exist_ok=True)
    for file in folder.iterdir():
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _FORGOTTEN_AFTER_SECONDS:
                file.unlink()
    return folder / f"{_hash((project, event.session_id))}.json"


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def _run_gate(project: Path, base: str, budget: float) -> Report:
    with tempfile.TemporaryDirectory(prefix="xcb-hook-") as scratch:
        output = Path(scratch, "run")
        options = (f"--xcb-since={base}", f"--xcb-budget={budget}", f"--xcb-output={output}")
        silent = subprocess.DEVNULL
        with subprocess.Popen(
            [sys.executable, "-m", "pytest", *options],
            cwd=project,
            stdin=silent,
            stdout=silent,
            stderr=silent,
        ) as gate:
            try:
                with suppress(subprocess.TimeoutExpired):
                    gate.wait(budget + GRACE_SECONDS)
            finally:
                gate.terminate()  # It then ends its runs and writes its report.
        return read_report(output / JSON)
