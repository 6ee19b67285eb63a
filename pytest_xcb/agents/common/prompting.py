"""What an audited turn is given, and the part of serving it that both providers share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from pytest_xcb.agents.common.audit import Audit, Limits
from pytest_xcb.agents.common.connection import STREAM_BYTES, Connection, Message
from pytest_xcb.agents.common.host_tools import HostTools, ToolReply, ToolSpec
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import providers as codes


@dataclass(frozen=True)
class Prompt:
    """All that one turn over a two-way connection is given."""

    instructions: str
    text: str
    schema: Mapping[str, Any] | None = None
    """Without one, the reply's answer is `{"text": ...}`."""
    tools: HostTools | None = None
    model: str | None = None
    effort: str | None = None
    max_answer_bytes: int = 1024 * 1024
    permission_mode: Literal["auto", "dontAsk"] = "auto"
    """Claude's. Auto mode is asserted before the prompt is sent; a role uses `dontAsk`."""

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        return tuple(self.tools.specs) if self.tools else ()

    @property
    def limits(self) -> Limits:
        """These streams echo the prompt and each tool's output, so only the whole bounds one event."""
        limits = Limits.for_answer(self.max_answer_bytes)
        return replace(limits, event_bytes=STREAM_BYTES, stream_bytes=STREAM_BYTES)


class TurnListener(ABC):
    """Feeds the audit, and runs a host tool only while the turn is open and nothing speaks against it."""

    def __init__(self, prompt: Prompt, audit: Audit) -> None:
        self._prompt, self._audit = prompt, audit

    @abstractmethod
    def serve(self, method: str, parameters: Message) -> Message: ...

    def on_event(self, event: Message, size: int) -> None:
        self._audit.feed_event(event, size)
        self._stop_if_rejected()

    def on_bytes(self, stream: str, chunk: bytes) -> None:
        if stream == "stdout":
            self._audit.stdout += chunk[: STREAM_BYTES - len(self._audit.stdout)]
        else:
            self._audit.feed_stderr(chunk)
            self._stop_if_rejected()

    def follow(self, connection: Connection) -> None:
        """Serve the turn to its end, and finish the audit."""
        while not self._audit.ended and connection.step():
            pass
        self._audit.finish(connection.close())

    def _call(self, name: str, arguments: object, call_id: str, *, begun: bool) -> ToolReply:
        tools = self._prompt.tools
        if rejection := self._audit.rejection:
            raise XcbError(rejection)
        if tools is None or all(spec.name != name for spec in self._prompt.specs):
            raise codes.TOOL_ATTEMPTED.error()
        if not begun or self._audit.ended:
            raise codes.EVENT_OUT_OF_ORDER.error()
        if not isinstance(arguments, dict):
            return ToolReply(False, "The arguments must be a JSON object.")
        return tools.call(name, arguments, call_id)

    def _stop_if_rejected(self) -> None:
        if self._audit.must_stop and (rejection := self._audit.rejection):
            raise XcbError(rejection)
