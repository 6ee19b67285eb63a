"""Reads a guest's answer. All of it is untrusted: the command may have taken the whole guest over."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from pytest_xcb import limits
from pytest_xcb.diagnostics import printable
from pytest_xcb.diagnostics import vm as codes
from pytest_xcb.diagnostics.workspace import COMMAND_NOT_STARTED, COMMAND_TIMED_OUT
from pytest_xcb.workspace.command import Command, OutputBuffer
from pytest_xcb.workspace.vm import protocol

TRANSFER_SECONDS = 330.0
"""For the boot with the copy's way in, and again for its way out. Lima gives up on a boot just before."""
GRACE_SECONDS = 30.0
"""After the command's timeout, for the guest to say that it ran out."""
_MOST_BYTES = 2 * limits.STAGED_BYTES
_MOST_ENTRIES = 4 * limits.STAGED_FILES


class GuestReader:
    """Follows the protocol's order, and rebuilds the guest's tree in the new folder `result`.

    A file that the guest calls unchanged is moved there from `sent`, if it is one of `sent_files`.
    """

    def __init__(self, command: Command, sent: Path, sent_files: Collection[bytes], result: Path) -> None:
        self._command, self._sent, self._sent_files = command, bytes(sent), sent_files
        self._result = result
        self._writer = protocol.TreeWriter(bytes(result))
        self._pending = bytearray()
        self._take = self._before_start
        self._bytes = self._entries = 0
        self.stdout, self.stderr = (
            OutputBuffer(command.kept_bytes, echo) for echo in command.echo or (None, None)
        )
        self.exit_code: int | None = None
        self.complete = False
        self.due = time.monotonic() + TRANSFER_SECONDS
        """When the present step must be over. Nothing that the guest says extends a step."""

    def feed(self, data: bytes) -> None:
        """Raises `XcbError` for an answer that is a failure, or is not one at all."""
        self._pending += data
        try:
            while len(self._pending) >= protocol.HEADER_BYTES and not self.complete:
                size = int.from_bytes(self._pending[1 : protocol.HEADER_BYTES])
                if size > protocol.CHUNK_BYTES:
                    raise ValueError("an overlong frame")
                if len(self._pending) < (end := protocol.HEADER_BYTES + size):
                    break
                kind, payload = bytes(self._pending[:1]), bytes(self._pending[protocol.HEADER_BYTES : end])
                del self._pending[:end]
                self._take(kind, payload)
        except (ValueError, OverflowError):
            raise codes.VM_RESULT_REFUSED.error(detail="It breaks the guest protocol.") from None
        except OSError as error:
            raise codes.VM_RESULT_REFUSED.error(detail=error.strerror or "") from None

    def close(self) -> None:
        self._writer.close()

    def _before_start(self, kind: bytes, payload: bytes) -> None:
        if kind == protocol.FAILED:  # No command has run yet, so these words are our program's.
            raise codes.VM_CHECK_FAILED.error(detail=printable(payload.decode(errors="replace")))
        if kind == protocol.NOT_STARTED:
            raise COMMAND_NOT_STARTED.error(Path(self._command.argv[0]).name, detail="In the guest, that is.")
        if kind != protocol.STARTED:
            raise ValueError(kind)
        self._take, self.due = self._while_running, time.monotonic() + self._command.timeout + GRACE_SECONDS

    def _while_running(self, kind: bytes, payload: bytes) -> None:
        if kind in (protocol.STDOUT, protocol.STDERR):
            (self.stdout if kind == protocol.STDOUT else self.stderr).add(payload)
        elif kind == protocol.TIMED_OUT:
            raise COMMAND_TIMED_OUT.error()
        elif kind == protocol.EXITED and -128 < int(payload) < 256:
            self.exit_code = int(payload)
            self.complete = self.exit_code != 0
            self._result.mkdir()
            self._take, self.due = self._after_success, time.monotonic() + TRANSFER_SECONDS
        else:
            raise ValueError(kind)

    def _after_success(self, kind: bytes, payload: bytes) -> None:
        self._bytes += len(payload)
        self._entries += kind != protocol.DATA
        if self._bytes > _MOST_BYTES or self._entries > _MOST_ENTRIES:
            limit = f"{_MOST_BYTES // limits.MIB} MiB of changes and {_MOST_ENTRIES} files"
            raise codes.VM_RESULT_REFUSED.error(detail=f"The limit is {limit}.")
        if kind == protocol.DONE:
            self.complete = True
        elif kind == protocol.UNCHANGED and payload in self._sent_files:
            os.rename(os.path.join(self._sent, payload), self._writer.new_path(payload))
        else:
            self._writer.take(kind, payload)
