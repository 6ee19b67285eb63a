"""Runs a CLI under a lease and a deadline, and proves it gone."""

import os
import select
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from subprocess import PIPE
from typing import Literal

from pytest_xcb.accounts.leases import Lease
from pytest_xcb.agents.common.builds import Build, ProbeOutput, probe_build
from pytest_xcb.agents.common.environment import CliEnvironment
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.sandbox.launcher import Child
from pytest_xcb.sandbox.policy import HiddenPaths

Stream = Literal["stdout", "stderr"]

_CHUNK_BYTES = 64 * 1024
_PROBE_BYTES = 16 * 1024 * 1024
_EXIT_CHECK_SECONDS = 0.05


class Pipes:
    """A child's three pipes, served together so that none can block the others."""

    def __init__(self, child: Child) -> None:
        assert child.stdin and child.stdout and child.stderr
        self.child = child
        self._stdin = child.stdin
        self._outputs: dict[int, Stream] = {child.stdout.fileno(): "stdout", child.stderr.fileno(): "stderr"}
        self._unsent = bytearray()
        self._last = False
        os.set_blocking(self._stdin.fileno(), False)

    def send(self, data: bytes, *, last: bool = False) -> None:
        """Queue input, which `receive` delivers. After the `last`, stdin is closed."""
        self._unsent += data
        self._last |= last

    def receive(self, deadline: float) -> tuple[Stream, bytes] | None:
        """The next output, or `None` once the program has exited and all of it is read.

        From the deadline on it raises `TimeoutError`, even with output waiting: that output is late.
        """
        while (remaining := deadline - time.monotonic()) > 0:
            self._write()
            # A descendant can keep the pipes open, so their end cannot be the sign of an exit.
            exited = (self.child.poll() if self._outputs else self.child.wait(remaining)) is not None
            ready = self._wait(0 if exited else min(remaining, _EXIT_CHECK_SECONDS))
            if time.monotonic() >= deadline:
                break
            for descriptor in ready:
                if chunk := os.read(descriptor, _CHUNK_BYTES):
                    # To the back of the queue, so that a flood on one pipe cannot hide the other.
                    self._outputs[descriptor] = stream = self._outputs.pop(descriptor)
                    return stream, chunk
                del self._outputs[descriptor]
            if exited and not ready:
                return None
        raise TimeoutError

    def _wait(self, seconds: float) -> list[int]:
        poller = select.poll()
        for descriptor in self._outputs:
            poller.register(descriptor, select.POLLIN)
        if self._unsent and not self._stdin.closed:
            poller.register(self._stdin, select.POLLOUT)
        return [descriptor for descriptor, _ in poller.poll(seconds * 1000) if descriptor in self._outputs]

    def _write(self) -> None:
        try:
            if self._unsent and not self._stdin.closed:
                del self._unsent[: os.write(self._stdin.fileno(), self._unsent[:_CHUNK_BYTES])]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._stdin.close()
        if self._last and not self._unsent:
            self._stdin.close()


@dataclass
class Supervisor:
    """Starts the processes of one use of a CLI, all under one lease and one deadline."""

    environment: CliEnvironment
    lease: Lease
    policy: HiddenPaths | None
    deadline: float
    """On the clock of `time.monotonic`."""
    enforced: list[bool] = field(default_factory=list)
    """For each process started, whether the OS enforced the policy."""

    @cached_property
    def build(self) -> Build:
        """Asked for once, at the first use."""
        return probe_build(self.environment.binary, self.ask, self.lease.state)

    @contextmanager
    def start(self, args: Sequence[str]) -> Iterator[Pipes]:
        """The CLI, joined however the block ends. A `TimeoutError` in it becomes `ROLE_DEADLINE`."""
        environment = self.environment
        if time.monotonic() >= self.deadline:
            raise codes.ROLE_DEADLINE.error()
        argv = [str(environment.binary.path), *args]
        child = self.lease.launch(
            argv,
            env=environment.env,
            cwd=environment.cwd,
            policy=self.policy,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
        )
        timed_out = False
        try:
            self.enforced.append(self.policy is not None and child.enforced)
            yield Pipes(child)
        except TimeoutError:
            timed_out = True
        finally:
            with child:
                gone = self.lease.join(child)
        if not gone:
            raise codes.CLI_NOT_JOINED.error()
        if timed_out:
            raise codes.ROLE_DEADLINE.error()

    def ask(self, *args: str) -> ProbeOutput:
        """Run a probe to its end, with no input."""
        output = {"stdout": bytearray(), "stderr": bytearray()}
        with self.start(args) as pipes:
            pipes.send(b"", last=True)
            while received := pipes.receive(self.deadline):
                output[received[0]] += received[1]
                if len(output[received[0]]) > _PROBE_BYTES:
                    raise codes.CLI_UNUSABLE.error(
                        self.environment.binary.provider, detail="It printed without end."
                    )
            status = pipes.child.poll()
        assert status is not None
        return ProbeOutput(status, bytes(output["stdout"]), bytes(output["stderr"]))
