"""The seam for tools that the host owns. A call of any other tool rejects the turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class ToolSpec:
    """What a model is told of one tool."""

    name: str
    description: str
    input_schema: Mapping[str, Any]

    def declared(self) -> dict[str, Any]:
        """As both MCP and Codex spell it."""
        return {"name": self.name, "description": self.description, "inputSchema": dict(self.input_schema)}


@dataclass(frozen=True)
class ToolReply:
    """What a model is told of one call."""

    success: bool
    text: str


class HostTools(Protocol):
    """The tools that we offer in a turn, and run ourselves."""

    @property
    def specs(self) -> Sequence[ToolSpec]: ...

    def call(self, name: str, arguments: Mapping[str, Any], call_id: str) -> ToolReply:
        """Run one of `specs`, with arguments that nobody has checked. An `XcbError` ends the turn."""
