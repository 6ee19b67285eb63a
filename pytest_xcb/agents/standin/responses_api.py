"""A reply as the events of the Responses API."""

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

_NOTICES: tuple[Json, ...] = (
    {"openai_chatgpt_moderation_metadata": {"presentation": "inline"}},
    {"openai_verification_recommendation": ["trusted_access_for_cyber"]},
    {"type": "safety_buffering", "use_cases": ["cyber"], "reasons": ["user_risk"]},
)
_USAGE = {
    "input_tokens": 11,
    "input_tokens_details": {"cached_tokens": 2},
    "output_tokens": 7,
    "output_tokens_details": {"reasoning_tokens": 3},
    "total_tokens": 18,
}


def failure_event(failure: HttpError) -> Json:
    return {"type": "response.failed", "response": {"id": "r", "error": failure.error}}


def events(reply: Reply, number: int, model: str) -> Iterator[Json | Pause]:
    named = {"headers": {"openai-model": reply.model}} if reply.model else {}
    yield {"type": "response.created", "response": {"id": f"resp_{number}", **named}}
    for index, block in enumerate(reply.blocks):
        if isinstance(block, Pause):
            yield block
        elif isinstance(block, Notices):
            yield from ({"type": "response.metadata", "metadata": notice} for notice in _NOTICES)
        else:
            item = _item(block, f"call_{number}_{index}")
            if reply.piece:
                yield from _deltas(reply, item)
            yield {"type": "response.output_item.done", "item": item}
    if reply.stop_reason == "max_tokens":
        details = {"reason": "max_output_tokens"}
        yield {"type": "response.incomplete", "response": {"id": "r", "incomplete_details": details}}
    elif not reply.cut:
        yield {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": _USAGE}}


def _deltas(reply: Reply, item: Json) -> Iterator[Json]:
    if item["type"] == "message":
        yield {"type": "response.output_item.added", "item": item | {"content": []}}
        for piece in reply.pieces(item["content"][0]["text"]):
            yield {"type": "response.output_text.delta", "delta": piece}
    elif item["type"] == "reasoning" and item["summary"]:
        yield {"type": "response.output_item.added", "item": item | {"summary": []}}
        yield {"type": "response.reasoning_summary_part.added", "summary_index": 0}
        for piece in reply.pieces(item["summary"][0]["text"]):
            yield {"type": "response.reasoning_summary_text.delta", "summary_index": 0, "delta": piece}


def _item(block: Output, id: str) -> Json:
    match block:
        case Answer(value):
            return _item(Text(json.dumps(value, ensure_ascii=False)), id)
        case Text(text):
            content = [{"type": "output_text", "text": text}]
            return {"type": "message", "id": id, "role": "assistant", "content": content}
        case Thinking(text, size):
            return _item(RedactedThinking(size), id) | {"summary": [{"type": "summary_text", "text": text}]}
        case RedactedThinking(size):
            return {"type": "reasoning", "id": id, "summary": [], "encrypted_content": "A" * size}
        case Call(name, arguments, namespace):
            call = {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(arguments)}
            return call | ({"namespace": namespace} if namespace else {})
        case Raw(item):
            return item
