"""Runs one command in a fresh guest, and ends the guest before its result counts."""

import json
import os
import selectors
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from pytest_xcb.diagnostics import Code, Diagnostic, XcbError
from pytest_xcb.diagnostics import vm as codes
from pytest_xcb.diagnostics.workspace import COMMAND_NOT_JOINED, COMMAND_TIMED_OUT
from pytest_xcb.sandbox import launcher
from pytest_xcb.workspace.command import Command, CommandResult, OutputBuffer, ProcessOwner
from pytest_xcb.workspace.vm import protocol
from pytest_xcb.workspace.vm.answer import GuestReader
from pytest_xcb.workspace.vm.driver import BaseImage, Driver, source

_LOG_BYTES = 64 * 1024
_WATCH_SECONDS = 1.0


@dataclass(frozen=True)
class VirtualMachine:
    """A driver and its prepared base."""

    driver: Driver
    base: BaseImage

    def replay(
        self, command: Command, folder: Path, env: Mapping[str, str], process_owner: ProcessOwner
    ) -> CommandResult:
        """`folder` holds the protocol's two folders. After a success, `WORK` is as the command left it."""
        work, result = folder / protocol.WORK, folder / "result"
        sent_files = {path for path, mode in protocol.walk(bytes(work)) if stat.S_ISREG(mode)}
        with closing(GuestReader(command, work, sent_files, result)) as answer:
            problem = self._run(command, _request(command, folder, env), answer, process_owner)
        exit_code = None if problem else answer.exit_code
        if exit_code == 0:
            work.rename(folder / "sent")
            result.rename(work)
        return CommandResult(exit_code, answer.stdout.text(), answer.stderr.text(), diagnostic=problem)

    def _run(
        self, command: Command, request: Iterator[bytes], answer: GuestReader, process_owner: ProcessOwner
    ) -> Diagnostic | None:
        driver, log = self.driver, OutputBuffer(_LOG_BYTES)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), launcher.PIPE)
        launched, joined = False, True
        try:
            with (
                driver.fresh_guest(self.base) as argv,
                process_owner.launch(argv, env=driver.environment(), cwd=driver.folder, **pipes) as child,
            ):
                launched = True
                try:
                    failure = _Streams(child, request, command, answer, log).pump()
                finally:
                    child.join(grace=0)
                    joined = process_owner.join(child)
        except XcbError as error:
            if not launched:
                raise
            return error.diagnostic if joined else COMMAND_NOT_JOINED.about()
        except OSError as error:
            if launched:
                raise
            raise codes.VM_MISSING.error(driver.program, detail=error.strerror or "") from None
        if not joined:
            return COMMAND_NOT_JOINED.about()
        return failure.about(driver.name, detail=driver.keep_log(log.text())) if failure else None


def _request(command: Command, folder: Path, env: Mapping[str, str]) -> Iterator[bytes]:
    program = f"""
import sys
protocol = sys.modules[{protocol.__name__!r}] = type(sys)("protocol")
exec({source("protocol.py")!r}, vars(protocol))
exec({source("guest.py")!r})
main()
""".encode()
    run = json.dumps({"argv": list(command.argv), "env": dict(env), "timeout": command.timeout})
    return chain(
        [b"%d\n%b" % (len(program), program)],
        protocol.tree_frames(bytes(folder)),
        [protocol.frame(protocol.RUN, run.encode())],
    )


class _Streams:
    """Serves the guest's three streams from one thread, so that none of them can block another."""

    def __init__(
        self,
        child: launcher.Child,
        request: Iterator[bytes],
        command: Command,
        answer: GuestReader,
        log: OutputBuffer,
    ) -> None:
        assert child.stdin and child.stdout and child.stderr
        self._request, self._command, self._answer, self._log = request, command, answer, log
        self._to_guest, self._from_guest, self._console = (
            pipe.fileno() for pipe in (child.stdin, child.stdout, child.stderr)
        )
        self._unsent = b""
        self._input_ended = False
        os.set_blocking(self._to_guest, False)
        self._selector = selectors.PollSelector()
        self._selector.register(self._to_guest, selectors.EVENT_WRITE, self._write)
        self._selector.register(self._from_guest, selectors.EVENT_READ, self._read)
        self._selector.register(self._console, selectors.EVENT_READ, self._read)

    def pump(self) -> Code | None:
        """Until the answer is complete, or the machine has failed."""
        while not self._answer.complete:
            if not {self._from_guest, self._console} & self._selector.get_map().keys():
                return codes.VM_DIED
            if time.monotonic() >= self._command.deadline:
                raise COMMAND_TIMED_OUT.error()
            if time.monotonic() >= self._answer.due:
                return codes.VM_HUNG
            for key, _ in self._selector.select(_WATCH_SECONDS):
                key.data(key.fd)
        return None

    def _read(self, pipe: int) -> None:
        if not (data := os.read(pipe, protocol.CHUNK_BYTES)):
            self._selector.unregister(pipe)
        elif pipe == self._from_guest:
            self._answer.feed(data)
        else:
            self._log.add(data)

    def _write(self, pipe: int) -> None:
        self._unsent = self._unsent or next(self._request, b"")
        if not self._unsent:
            self._await_input()
            return
        try:
            self._unsent = self._unsent[os.write(pipe, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._selector.unregister(pipe)

    def _await_input(self) -> None:
        """Input is read only as fast as the guest takes it, and may never end."""
        if self._command.stdin == launcher.DEVNULL and not self._input_ended:
            self._unsent, self._input_ended = protocol.frame(protocol.INPUT), True
            return
        self._selector.unregister(self._to_guest)
        if not self._input_ended:
            self._selector.register(self._command.stdin, selectors.EVENT_READ, self._take_input)

    def _take_input(self, descriptor: int) -> None:
        data = os.read(descriptor, protocol.CHUNK_BYTES)
        self._unsent, self._input_ended = protocol.frame(protocol.INPUT, data), not data
        self._selector.unregister(descriptor)
        self._selector.register(self._to_guest, selectors.EVENT_WRITE, self._write)
