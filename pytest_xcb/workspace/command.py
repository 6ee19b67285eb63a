"""Runs one command to its end, and says what came of it."""

import math
import os
import selectors
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

import msgspec

from pytest_xcb.diagnostics import Code, Diagnostic
from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.sandbox import launcher
from pytest_xcb.sandbox.policy import Jail
from pytest_xcb.workspace.scrub import Scrubber

_READ_BYTES = 64 * 1024
_WATCH_SECONDS = 0.1

Sink = Callable[[bytes], object]


@dataclass(frozen=True)
class Command:
    """A program to run, with its input and the place for its output."""

    argv: Sequence[str]
    timeout: float
    stdin: int = launcher.DEVNULL
    """A descriptor."""
    echo: tuple[Sink, Sink] | None = None
    """Given all of stdout and stderr as they come."""
    kept_bytes: int = 12 * 1024
    """Of each stream in the outcome: half from its start and half from its end, where pytest's summary is."""
    deadline: float = math.inf
    """On `time.monotonic`. Unlike `timeout`, it counts the copying and a VM's boot too."""


class CommandResult(msgspec.Struct, frozen=True):
    """How a command ended, what it printed, and what became of its changes."""

    exit_code: int | None
    """Negative for a signal; `None` if the command did not end by itself."""
    stdout: str
    stderr: str
    published: tuple[str, ...] = ()
    """The paths changed, made printable."""
    removed: tuple[str, ...] = ()
    """Those of them that are gone."""
    diagnostic: Diagnostic | None = None
    kept: str | None = None
    """Relative to the state folder: a refused result, or else replaced files that Git does not have."""
    discarded: tuple[str, ...] = ()
    """What the command made that is never published, apart from caches."""
    exposed: tuple[str, ...] = ()
    """Withheld paths that the command moved or made Git stop ignoring. They stay withheld."""

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0 and self.diagnostic is None

    def changes(self) -> list[str]:
        """For the user, a line for each path."""
        removed = set(self.removed)
        lines = [f"{'removed' if path in removed else 'published'} {path}" for path in self.published]
        lines += [f"discarded {path}" for path in self.discarded]
        return lines + [f"exposed {path} (withheld until you `git add` it)" for path in self.exposed]


class ProcessOwner(Protocol):
    """Starts and joins a command's process: a lease, which keeps a record of it, or `Unrecorded`."""

    def launch(self, argv: Sequence[str], *, env: Mapping[str, str], **options: Any) -> launcher.Child: ...

    def join(self, child: launcher.Child) -> bool: ...


class Unrecorded:
    """Starts a command that the user typed, with no lease, since no account has a part in it."""

    def launch(self, argv: Sequence[str], *, env: Mapping[str, str], **options: Any) -> launcher.Child:
        return launcher.launch(argv, env=env, **options)

    def join(self, child: launcher.Child) -> bool:
        return child.join()


def execute(
    command: Command,
    process_owner: ProcessOwner,
    *,
    policy: Jail | None = None,
    secrets: Sequence[bytes | bytearray] = (),
    **options: Any,
) -> CommandResult:
    """`options` are the launcher's. No output leaves this function before it is scrubbed of `secrets`."""
    deadline = min(time.monotonic() + command.timeout, command.deadline)
    options |= {"stdin": command.stdin, "stdout": launcher.PIPE, "stderr": launcher.PIPE}
    try:
        child = process_owner.launch(command.argv, policy=policy, **options)
    except OSError as error:
        raise codes.COMMAND_NOT_STARTED.error(
            Path(command.argv[0]).name, detail=error.strerror or ""
        ) from None
    with child, selectors.PollSelector() as selector:
        try:
            streams = [
                _Stream(selector, pipe, Scrubber(secrets), OutputBuffer(command.kept_bytes, echo))
                for pipe, echo in zip((child.stdout, child.stderr), command.echo or (None, None), strict=True)
            ]
            problem = _watch(child, selector, deadline, policy)
        finally:
            joined = process_owner.join(child)
        while joined and _read_ready(selector, 0):
            pass
    stdout, stderr = (stream.finish() for stream in streams)
    exit_code = None if problem else child.poll()
    problem = problem if joined else codes.COMMAND_NOT_JOINED
    return CommandResult(exit_code, stdout, stderr, diagnostic=problem.about() if problem else None)


def _watch(
    child: launcher.Child, selector: selectors.BaseSelector, deadline: float, jail: Jail | None
) -> Code | None:
    """Reads until the program ends, or says why it must be ended."""
    next_count = time.monotonic() + _WATCH_SECONDS
    while child.poll() is None:
        if (now := time.monotonic()) >= deadline:
            return codes.COMMAND_TIMED_OUT
        if jail and now >= next_count:
            next_count = now + _WATCH_SECONDS
            if launcher.exceeds(child.usage(), jail):
                return codes.COMMAND_OVER_LIMIT
        if selector.get_map():
            _read_ready(selector, _WATCH_SECONDS)
        else:
            child.wait(_WATCH_SECONDS)
    return None


def _read_ready(selector: selectors.BaseSelector, timeout: float) -> bool:
    ready = selector.select(timeout)
    for key, _ in ready:
        if not key.data.read():
            selector.unregister(key.fileobj)
    return bool(ready)


class OutputBuffer:
    """Keeps the start and the end of a stream, and passes all of it on to `echo`."""

    def __init__(self, room: int, echo: Sink | None = None) -> None:
        self._room, self._echo = room, echo
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        if self._echo and data:
            self._echo(data)
        self._kept += data
        if (excess := len(self._kept) - self._room) > 0:
            del self._kept[self._room // 2 : self._room // 2 + excess]
            self._dropped += excess

    def text(self) -> str:
        gap = b"\n[%d bytes left out]\n" % self._dropped if self._dropped else b""
        return (self._kept[: self._room // 2] + gap + self._kept[self._room // 2 :]).decode(errors="replace")


class _Stream:
    def __init__(
        self,
        selector: selectors.BaseSelector,
        pipe: IO[bytes] | None,
        scrubber: Scrubber,
        output: OutputBuffer,
    ) -> None:
        assert pipe is not None
        self._descriptor = pipe.fileno()
        self._scrubber, self._output = scrubber, output
        self._buffer = bytearray(_READ_BYTES)
        selector.register(self._descriptor, selectors.EVENT_READ, self)

    def read(self) -> bool:
        """Whether the pipe is still open. It reads into one buffer, so that raw output can be wiped."""
        count = os.readv(self._descriptor, [self._buffer])
        self._output.add(self._scrubber.feed(memoryview(self._buffer)[:count]))
        self._buffer[:count] = bytes(count)
        return count > 0

    def finish(self) -> str:
        self._output.add(self._scrubber.finish())
        return self._output.text()
