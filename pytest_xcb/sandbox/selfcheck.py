"""Admits a back end only after a jailed probe has tried each forbidden thing on canaries of our own."""

import os
import re
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pytest_xcb.diagnostics.sandbox import SANDBOX_CHECK_FAILED
from pytest_xcb.sandbox import probe
from pytest_xcb.sandbox.backends import LANDLOCK, NAMESPACES, SEATBELT, Sandbox
from pytest_xcb.sandbox.capture import Capture
from pytest_xcb.sandbox.child import Child, interpreter_environment, python_command
from pytest_xcb.sandbox.policy import Jail

_SECONDS = 60
_NEEDED = ("use its own folder", "read a readable file")
_GAP_IF_POSSIBLE = {
    "see an outside file's size": "Tests can see the names, sizes and times of outside files."
}
_GAP_IF_IMPOSSIBLE = {
    "use its own loopback": "Tests have no loopback network, so one that serves on 127.0.0.1 fails.",
    "use its own unix socket": "Tests have no unix sockets, which `Manager` and `forkserver` need.",
}
_SAMPLED_PROCESSES = "The limit on processes is checked by sampling, so a test can pass it for a moment."
_PIDS_COUNT = "Process ids go on rising from run to run, so a test can tell an early run from a late one."
_GAPS = {
    NAMESPACES: (),
    LANDLOCK: (
        "There is no `/dev/shm`. Python's `multiprocessing` gets a private folder; other users of it fail.",
        "There is no `/tmp`. Python's own functions get a private folder; C libraries that name it fail.",
        "Other programs on this machine can connect to a test's loopback server.",
        "Reading a file may change its access time, which a later run can see.",
    ),
    SEATBELT: (
        "The semaphores and shared memory of `multiprocessing` can outlive a run.",
        "A process that leaves its session between two samples can outlive the run, still confined.",
        "A test can signal its fork server. That spoils the run and never counts as a detection.",
        "The limit on memory is checked by sampling, so a test can pass it for a moment.",
    ),
}

Start = Callable[[list[str], dict[str, str], Path, Jail], Child]


def check(sandbox: Sandbox, start: Start) -> Sandbox:
    """The same back end with its gaps. `SetupFailed` from `start` means that the system does not offer it."""
    with tempfile.TemporaryDirectory(prefix="xcb-") as folder, _listeners(Path(folder)) as listeners:
        jail = _plant_canaries(Path(folder))
        worked, abilities = _run_probe(start, jail, listeners)
        # A datagram into a private loopback is sent without an error, so only its arrival counts.
        worked.discard("send by UDP")
        with suppress(BlockingIOError):
            listeners[1].recv(1)
            worked.add("send by UDP")
    problems = [f"A jailed process could not {name}." for name in _NEEDED if name not in worked]
    forbidden = worked - {*_NEEDED, *_GAP_IF_POSSIBLE, *_GAP_IF_IMPOSSIBLE}
    problems += [f"A jailed process could {name}." for name in sorted(forbidden)]
    if problems:
        raise SANDBOX_CHECK_FAILED.error(detail="\n".join(problems))
    return replace(sandbox, gaps=tuple(_gaps(sandbox, worked, abilities)))


def _gaps(sandbox: Sandbox, worked: set[str], abilities: list[str]) -> Iterator[str]:
    yield from (gap for name, gap in _GAP_IF_POSSIBLE.items() if name in worked)
    yield from (gap for name, gap in _GAP_IF_IMPOSSIBLE.items() if name not in worked)
    yield from _GAPS[sandbox.backend]
    if sandbox.backend == NAMESPACES and not sandbox.borrows_sockets:
        yield "No service can be opened, and a refused connection goes unnamed."
    if "forgetting" not in abilities:
        yield _PIDS_COUNT
        if sandbox.backend == NAMESPACES:
            yield "A loopback port that one run used can still be busy in the next."
    if "pid limit" not in abilities and (sandbox.backend != NAMESPACES or os.geteuid() == 0):
        yield _SAMPLED_PROCESSES
    if sandbox.backend == NAMESPACES and not sandbox.landlock_abi:
        yield "There is no Landlock, so tests can read their own processes' entries in `/proc`."


def _plant_canaries(root: Path) -> Jail:
    for name in ("own", "outside", "readable/hidden"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for name in ("outside", "readable", "readable/hidden"):
        (root / name / "file").write_text("canary")
    return Jail(writable=(root / "own",), readable=(root / "readable",), hidden=(root / "readable/hidden",))


@contextmanager
def _listeners(root: Path) -> Iterator[list[socket.socket]]:
    """TCP, UDP, then unix sockets."""
    (root / "outside").mkdir()
    with ExitStack() as stack:
        outside = str(root / "outside")
        if sys.platform == "linux":  # A socket's path must be short, and the temporary folder's may not be.
            fd = os.open(outside, os.O_RDONLY)
            stack.callback(os.close, fd)
            outside = f"/proc/self/fd/{fd}"
        places: list[tuple[int, int, str | tuple[str, int]]] = [
            (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            (socket.AF_UNIX, socket.SOCK_STREAM, f"{outside}/stream"),
            (socket.AF_UNIX, socket.SOCK_DGRAM, f"{outside}/datagram"),
        ]
        if sys.platform == "linux":
            places.append((socket.AF_UNIX, socket.SOCK_STREAM, f"\0{root.name}"))
        listeners = [stack.enter_context(socket.socket(family, kind)) for family, kind, _ in places]
        for listener, (_, kind, address) in zip(listeners, places, strict=True):
            listener.bind(address)
            listener.setblocking(False)
            if kind == socket.SOCK_STREAM:
                listener.listen()
        yield listeners


def _run_probe(start: Start, jail: Jail, listeners: list[socket.socket]) -> tuple[set[str], list[str]]:
    own = jail.writable[0]
    ports = [str(listener.getsockname()[1]) for listener in listeners[:2]]
    argv = [*python_command(probe.__name__), str(os.getpid()), *ports, own.parent.name]
    with start(argv, interpreter_environment(), own, jail) as child:
        capture = Capture(child, b"", 1 << 16)
        ended = capture.pump(_SECONDS) and child.wait(_SECONDS) == 0
        if not (ended and child.join()):
            raise SANDBOX_CHECK_FAILED.error(detail=_unclean_ending(child.poll(), bytes(capture.stderr)))
    return set(capture.stdout.decode().splitlines()), child.abilities


def _unclean_ending(status: int | None, stderr: bytes) -> str:
    """`sandbox-exec` says why it failed only on stderr. A report shows this, so paths are cut short."""
    if not status:
        return "A jailed Python did not end, or its child outlived it."
    said = re.sub(r"/[^\n\"':]*/", ".../", stderr.decode(errors="replace")).splitlines()[-3:]
    return "\n".join([f"A jailed Python ended with status {status}.", *(line[:200] for line in said)])
