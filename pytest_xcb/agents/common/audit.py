"""What the two audits share: the limits, the verdict's precedence, and the checks of an answer. No I/O.

An audit's verdict depends on the bytes of each stream and never on how they were cut into chunks.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import jsonschema
import msgspec

from pytest_xcb.agents.common.host_errors import STOPS
from pytest_xcb.agents.common.lines import JsonLines
from pytest_xcb.diagnostics import Code, Diagnostic, XcbError
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.diagnostics.roles import ANSWER_INVALID, ANSWER_TOO_LARGE

_USUAL_BYTES = 32 * 1024


@dataclass(frozen=True)
class Limits:
    """The most that a CLI may write in one turn."""

    answer_bytes: int
    event_bytes: int
    """For one event, not counting copies of the answer or encrypted thinking."""
    stream_bytes: int
    stderr_bytes: int

    @classmethod
    def for_answer(cls, answer_bytes: int = _USUAL_BYTES) -> "Limits":
        """The other limits grow with the answer's. Claude spends 200 bytes on each step of its thinking."""
        event_bytes = max(answer_bytes, _USUAL_BYTES)
        return cls(answer_bytes, event_bytes, 128 * event_bytes, 8 * event_bytes)


class Audit(ABC):
    """Checks a CLI's output as it arrives.

    Its `answer` may be used only once it has finished with no `rejection`.
    """

    def __init__(self, limits: Limits, schema: Mapping[str, Any] | None) -> None:
        self.limits = limits
        self.schema = schema
        self.answer: dict[str, Any] | None = None
        self.tokens: dict[str, int] = {}
        self.ended = False
        """The turn's last event has come."""
        self.stdout = bytearray()
        self.stderr = bytearray()
        self._lines = JsonLines(limits.stream_bytes)
        self._host_error: Code | None = None
        self._stderr_problem: Diagnostic | None = None
        self._problem: Diagnostic | None = None

    @property
    def rejection(self) -> Diagnostic | None:
        return self._host_error.about() if self._host_error else self._stderr_problem or self._problem

    @property
    def must_stop(self) -> bool:
        """Whether to stop the CLI now.

        After a host error it is left to end by itself: it may be renewing the user's login,
        and a later event often says more.
        """
        return bool(self._problem or self._stderr_problem)

    def feed(self, chunk: bytes) -> None:
        self.stdout += chunk[: self.limits.stream_bytes - len(self.stdout)]
        if self._problem is None:
            with self._judging():
                for event, size in self._lines.feed(chunk):
                    self._take(event, size)

    def feed_event(self, event: dict[str, Any], size: int) -> None:
        """For a caller that splits the lines itself, because it shares the stream with control messages."""
        if self._problem is None:
            with self._judging():
                self._take(event, size)

    def feed_stderr(self, chunk: bytes) -> None:
        room, seen = self.limits.stderr_bytes - len(self.stderr), len(self.stderr)
        self.stderr += chunk[:room]
        self._stderr_problem = self._stderr_problem or self._read_stderr(seen)
        if len(chunk) > room and self._stderr_problem is None:
            detail = f"The limit is {self.limits.stderr_bytes} bytes."
            self._stderr_problem = codes.STDERR_TOO_LARGE.about(detail=detail)

    def finish(self, status: int | None) -> None:
        """The output is over. `status` is the CLI's own, or `None` if it had to be stopped."""
        if self._problem is None:
            with self._judging():
                self._lines.close()
                if status and (self.ended or not self.stdout):
                    raise codes.CLI_FAILED.error(detail=f"Its status was {status}.")
                if not self.ended:
                    raise codes.NO_TERMINAL_SUCCESS.error()

    def _take(self, event: dict[str, Any], size: int) -> None:
        if self.ended:
            raise codes.EVENT_AFTER_TERMINAL.error()
        exempt = self._read_event(event)
        if size - sum(len(msgspec.json.encode(value)) for value in exempt) > self.limits.event_bytes:
            raise codes.EVENT_TOO_LARGE.error(detail=f"The limit is {self.limits.event_bytes} bytes.")

    @abstractmethod
    def _read_event(self, event: dict[str, Any]) -> list[Any]:
        """Advance by one event, or raise `XcbError`. Returns its values that `event_bytes` leaves out."""

    def _read_stderr(self, seen: int) -> Diagnostic | None:
        """Look at `stderr`, whose first `seen` bytes were there before."""
        return None

    def _observe(self, code: Code) -> None:
        """Note a host error. The first of the most telling kind stands."""
        if self._host_error is None or _weight(code) > _weight(self._host_error):
            self._host_error = code

    def _accept(self, answer: object) -> None:
        """Take a structured answer, which may repeat an earlier one and must not differ from it."""
        if not isinstance(answer, dict):
            raise ANSWER_INVALID.error(detail="It is not a JSON object.")
        self._check_size(msgspec.json.encode(answer))
        if self.answer is not None and not same_json(answer, self.answer):
            raise codes.ANSWERS_CONFLICT.error()
        self.answer = answer

    def _check_size(self, answer: bytes) -> None:
        if len(answer) > self.limits.answer_bytes:
            raise ANSWER_TOO_LARGE.error(detail=f"The limit is {self.limits.answer_bytes} bytes.")

    def _check_answer(self) -> None:
        if self.answer is None:
            raise codes.ANSWER_MISSING.error()
        if not jsonschema.Draft202012Validator(self.schema or {}).is_valid(self.answer):
            raise ANSWER_INVALID.error()

    @contextmanager
    def _judging(self) -> Iterator[None]:
        try:
            yield
        except XcbError as error:
            self._problem = error.diagnostic
        except (msgspec.ValidationError, RecursionError):
            self._problem = codes.EVENT_MALFORMED.about()


def same_json(one: object, other: object) -> bool:
    """Stricter than `==`, for which `true` is `1`."""
    return msgspec.json.encode(one, order="sorted") == msgspec.json.encode(other, order="sorted")


def parse_answer(text: str) -> dict[str, Any] | None:
    """The JSON object that `text` is, or `None` for prose. A key given twice is an error."""
    try:
        answer = msgspec.json.decode(text, type=dict[str, Any])
        json.loads(text, object_pairs_hook=_refuse_repeated_keys)
    except (ValueError, RecursionError):
        return None
    return answer


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> None:
    if len({key for key, _ in pairs}) < len(pairs):
        raise ANSWER_INVALID.error(detail="It gives a key twice.")


def _weight(code: Code) -> int:
    return 2 if code.name in STOPS else 0 if code is codes.HOST_ERROR else 1
