"""What the stand-in can be told to send, in terms that hold for both APIs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Answer:
    """A structured answer: a JSON message in the Responses API, a call of the answer tool in the other."""

    value: Any


@dataclass
class Text:
    """A message in prose."""

    text: str


@dataclass
class Thinking:
    """A thought. The services send all of it, encrypted, as its signature, and at most a summary as text."""

    text: str
    signature_bytes: int = 4


@dataclass
class RedactedThinking:
    """A thought that comes only in encrypted form."""

    size: int


@dataclass
class Call:
    """A tool call, under the name by which the request offers the tool."""

    name: str
    arguments: Any = field(default_factory=dict)
    namespace: str | None = None


@dataclass
class Notices:
    """What a service sends in mid-turn that is no output: moderation and verification notes, or a ping."""


@dataclass
class Raw:
    """An output item or content block, as it is."""

    item: Json


@dataclass
class Pause:
    """Silence in the stream."""

    seconds: float | None


class Hang(Pause):
    """Silence until the stand-in closes."""

    def __init__(self) -> None:
        super().__init__(None)


Output = Answer | Text | Thinking | RedactedThinking | Call | Raw
Block = Output | Notices | Pause


class Reply:
    """One streamed response.

    `model` claims that another model answered, `cut` ends the stream before its last events, and
    `piece` sends each text in deltas of that many characters.
    """

    def __init__(
        self,
        *blocks: Block,
        model: str | None = None,
        headers: Mapping[str, str] | None = None,
        stop_reason: str | None = None,
        cut: bool = False,
        piece: int | None = None,
    ) -> None:
        self.blocks, self.model, self.stop_reason, self.cut = blocks, model, stop_reason, cut
        self.headers, self.piece = dict(headers or {}), piece

    def pieces(self, text: str) -> list[str]:
        size = self.piece or len(text) or 1
        return [text[start : start + size] for start in range(0, len(text), size)]


@dataclass
class HttpError:
    """An HTTP error. With status 200, an error event inside the stream."""

    status: int
    message: str = "A scripted failure."
    kind: str = "api_error"
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def error(self) -> Json:
        return {"type": self.kind, "code": self.kind, "message": self.message}


def like_a_service(*blocks: Block) -> Reply:
    """The blocks after all that a real service may send first, slowly and in small pieces."""
    thoughts = Thinking("A scripted thought. " * 20, signature_bytes=100_000), RedactedThinking(50_000)
    return Reply(*thoughts, Notices(), Pause(0.05), *blocks, piece=16)
