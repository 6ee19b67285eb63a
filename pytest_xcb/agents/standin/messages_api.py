"""A reply as the events of the Messages API."""

import json
from collections.abc import Iterator

from pytest_xcb.agents.standin.replies import (
    Answer,
    Call,
    HttpError,
    Json,
    Notices,
    Output,
    Pause,
    Raw,
    RedactedThinking,
    Reply,
    Text,
    Thinking,
)


def failure_event(failure: HttpError) -> Json:
    return {"type": "error", "error": failure.error}


def events(reply: Reply, number: int, model: str) -> Iterator[Json | Pause]:
    usage = {"input_tokens": 9, "cache_read_input_tokens": 2, "output_tokens": 1}
    message: Json = {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": reply.model or model,
    }
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None, "usage": usage}}
    index = 0
    for block in reply.blocks:
        if isinstance(block, Pause):
            yield block
        elif isinstance(block, Notices):
            yield {"type": "ping"}
        else:
            start, *deltas = _content(reply, block, f"toolu_{number}_{index}")
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
            index += 1
    if not reply.cut:
        calls = any(isinstance(block, Answer | Call) for block in reply.blocks)
        reason = reply.stop_reason or ("tool_use" if calls else "end_turn")
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}}
        yield {"type": "message_stop"}


def _content(reply: Reply, block: Output, id: str) -> list[Json]:
    """The block's start, then its deltas."""

    def deltas(kind: str, key: str, text: str) -> list[Json]:
        return [{"type": f"{kind}_delta", key: piece} for piece in reply.pieces(text)]

    match block:
        case Answer(value):
            return _content(reply, Call("StructuredOutput", value), id)
        case Text(text):
            return [{"type": "text", "text": ""}, *deltas("text", "text", text)]
        case Thinking(text, size):
            signature = {"type": "signature_delta", "signature": "A" * size}
            return [{"type": "thinking", "thinking": ""}, *deltas("thinking", "thinking", text), signature]
        case RedactedThinking(size):
            return [{"type": "redacted_thinking", "data": "A" * size}]
        case Call(name, arguments):
            start = {"type": "tool_use", "id": id, "name": name, "input": {}}
            return [start, *deltas("input_json", "partial_json", json.dumps(arguments))]
        case Raw(item):
            return [item]
