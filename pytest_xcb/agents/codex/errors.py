"""Sorts Codex's errors into coarse categories. Its words go in; only a code comes out."""

import re

from pytest_xcb.diagnostics import Code
from pytest_xcb.diagnostics import providers as codes

# Codex gives no error code, so the start of its own wording decides. A server's text comes after that.
_WORDING = (
    (r"model rerouted", codes.MODEL_SWAPPED),
    (
        r"you.ve hit your usage limit|quota exceeded|to use codex with your chatgpt plan",
        codes.HOST_USAGE_LIMIT,
    ),
    (r"your workspace is out of credits|you hit your spend cap", codes.HOST_USAGE_LIMIT),
    (r"unexpected status 40[23].*(workspace|organization)", codes.HOST_ORGANIZATION),
    (r"unexpected status 40[13]|your access token could not be refreshed", codes.HOST_AUTHENTICATION),
    (r"exceeded retry limit, last status: 429|rate limit", codes.HOST_RATE_LIMIT),
    (r"codex ran out of room", codes.HOST_CONTEXT_LIMIT),
    (r"incomplete response returned, reason: max_output_tokens", codes.HOST_OUTPUT_LIMIT),
    (r"model metadata for|unexpected status 404[^:]*: model not found", codes.MODEL_UNAVAILABLE),
    (r'\{.*(model is not supported when using codex|"model_not_found")', codes.MODEL_UNAVAILABLE),
    (r"this \w+ (was|has been) flagged for|invalid prompt: ", codes.MODEL_REFUSED),
    (r"this request was blocked due to a misalignment", codes.MODEL_REFUSED),
    (r"connection failed|stream disconnected|reconnecting|request timed out", codes.HOST_CONNECTIVITY),
    (r"falling back from websockets|error sending request", codes.HOST_CONNECTIVITY),
    (r"workspace routing discovery (failed|timed out)", codes.HOST_CONNECTIVITY),
    (r'\{.*"context_length_exceeded"', codes.HOST_CONTEXT_LIMIT),
)


def classify_codex(message: str) -> Code:
    """The category of the `message` of an error event or item."""
    found = (code for wording, code in _WORDING if re.match(wording, message, re.I | re.S))
    return next(found, codes.HOST_ERROR)
