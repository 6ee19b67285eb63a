"""The stand-in's replies, and how each API spells them."""

import json
from dataclasses import dataclass, field


@dataclass
class Answer:
    """A structured answer: a JSON message for Codex, a `StructuredOutput` call for Claude."""

    value: object


@dataclass
class Text:
    text: str


@dataclass
class Thinking:
    text: str


@dataclass
class Call:
    """A tool call. Claude's host tools are named `mcp__SERVER__TOOL`."""

    name: str
    arguments: dict = field(default_factory=dict)
    namespace: str | None = None


@dataclass
class Raw:
    """An output item or content block, as it is."""

    item: dict


@dataclass
class Hang:
    """Sends nothing more until the stand-in closes. Alone, or as a block of a `Reply`."""


class Reply:
    def __init__(self, *blocks, model=None, headers=None, stop_reason=None, cut=False):
        """`model` claims that another model answered; `cut` ends the stream before its last events."""
        self.blocks, self.model, self.stop_reason, self.cut = blocks, model, stop_reason, cut
        self.headers = headers or {}


@dataclass
class Failure:
    """An HTTP error. With status 200, an error event inside the stream."""

    status: int
    message: str = "A scripted failure."
    kind: str = "api_error"
    headers: dict = field(default_factory=dict)


def as_json(status, body, headers=None):
    data = json.dumps(body).encode()
    usual = {"content-type": "application/json", "content-length": str(len(data))}
    return status, usual | (headers or {}), [data]


def render(reply, request, number):
    headers = {"content-type": "text/event-stream"}
    if isinstance(reply, Failure):
        error = {"type": reply.kind, "code": reply.kind, "message": reply.message}
        if reply.status != 200:
            return as_json(reply.status, {"type": "error", "error": error}, reply.headers)
        failed = {"type": "response.failed", "response": {"id": "r", "error": error}}
        return (
            200,
            headers,
            [_sse(failed if request.provider == "codex" else {"type": "error", "error": error})],
        )
    if not isinstance(reply, Reply):
        reply = Reply(reply)
    if request.provider == "codex":
        events = _responses_events(reply, number)
        headers |= {"openai-model": reply.model} if reply.model else {}
    else:
        events = _messages_events(reply, number, reply.model or request.body["model"])
    return 200, headers | reply.headers, [e if isinstance(e, Hang) else _sse(e) for e in events]


def _sse(event):
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


def _responses_events(reply, number):
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    for index, block in enumerate(reply.blocks):
        if isinstance(block, Hang):
            yield block
        else:
            yield {"type": "response.output_item.done", "item": _output_item(block, f"call_{number}_{index}")}
    if reply.stop_reason == "max_tokens":
        details = {"reason": "max_output_tokens"}
        yield {"type": "response.incomplete", "response": {"id": "r", "incomplete_details": details}}
    elif not reply.cut:
        usage = {
            "input_tokens": 11,
            "input_tokens_details": {"cached_tokens": 2},
            "output_tokens": 7,
            "output_tokens_details": {"reasoning_tokens": 3},
            "total_tokens": 18,
        }
        yield {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}}


def _output_item(block, call_id):
    match block:
        case Answer(value):
            return _output_item(Text(json.dumps(value, ensure_ascii=False)), call_id)
        case Text(text):
            return {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": text}],
            }
        case Thinking(text):
            return {"type": "reasoning", "id": call_id, "summary": [{"type": "summary_text", "text": text}]}
        case Call(name, arguments, namespace):
            call = {"type": "function_call", "call_id": call_id, "name": name}
            return (
                call | {"arguments": json.dumps(arguments)} | ({"namespace": namespace} if namespace else {})
            )
    return block.item


def _messages_events(reply, number, model):
    usage = {"input_tokens": 9, "cache_read_input_tokens": 2, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None, "usage": usage}}
    for index, block in enumerate(reply.blocks):
        if isinstance(block, Hang):
            yield block
            continue
        start, *deltas = _content_block(block, f"toolu_{number}_{index}")
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    if not reply.cut:
        calls = any(isinstance(block, Answer | Call) for block in reply.blocks)
        reason = reply.stop_reason or ("tool_use" if calls else "end_turn")
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}}
        yield {"type": "message_stop"}


def _content_block(block, call_id):
    """The block's start, then its deltas."""
    match block:
        case Answer(value):
            return _content_block(Call("StructuredOutput", value), call_id)
        case Text(text):
            return [{"type": "text", "text": ""}, {"type": "text_delta", "text": text}]
        case Thinking(text):
            deltas = [
                {"type": "thinking_delta", "thinking": text},
                {"type": "signature_delta", "signature": "c2ln"},
            ]
            return [{"type": "thinking", "thinking": ""}, *deltas]
        case Call(name, arguments):
            start = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
            return [start, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}]
    return [block.item]
