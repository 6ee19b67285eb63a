"""Sorts a provider's errors into coarse categories. Its words go in; only a code comes out."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from pytest_xcb.diagnostics import Code, Diagnostic
from pytest_xcb.diagnostics import providers as codes

STOPS = {
    codes.HOST_USAGE_LIMIT.name: "usage_limit",
    codes.HOST_AUTHENTICATION.name: "authentication",
    codes.HOST_ORGANIZATION.name: "organization",
}
"""The codes after which nothing more is launched on an account, with custody's name for each."""

# Codex gives no error code, so the start of its own wording decides. A server's text comes after that.
_CODEX_WORDING = (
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
    (r"model metadata for", codes.MODEL_UNAVAILABLE),
    (r"connection failed|stream disconnected|reconnecting|request timed out", codes.HOST_CONNECTIVITY),
    (r"falling back from websockets|error sending request", codes.HOST_CONNECTIVITY),
    (r"workspace routing discovery (failed|timed out)", codes.HOST_CONNECTIVITY),
    (r'\{.*"context_length_exceeded"', codes.HOST_CONTEXT_LIMIT),
)
_CLAUDE_ERRORS = {
    "authentication_failed": codes.HOST_AUTHENTICATION,
    "verification_required": codes.HOST_AUTHENTICATION,
    "oauth_org_not_allowed": codes.HOST_ORGANIZATION,
    "account_on_hold": codes.HOST_ORGANIZATION,
    "billing_error": codes.HOST_USAGE_LIMIT,
    "rate_limit": codes.HOST_RATE_LIMIT,
    "model_not_found": codes.MODEL_UNAVAILABLE,
    "max_output_tokens": codes.HOST_OUTPUT_LIMIT,
}
_CLAUDE_API_ERRORS = {
    "usage_limit_reached": codes.HOST_USAGE_LIMIT,
    "connection_failed": codes.HOST_CONNECTIVITY,
    "tls_untrusted_ca": codes.HOST_CONNECTIVITY,
}
_CLAUDE_RETRIES = (
    ("[structured-output-enforce]", codes.ANSWER_MISSING),
    ("Output token limit hit", codes.HOST_OUTPUT_LIMIT),
    ("Your response above was cut off", codes.HOST_CONNECTIVITY),
)


def classify_codex(message: str) -> Code:
    """The category of the `message` of an error event or item."""
    found = (code for wording, code in _CODEX_WORDING if re.match(wording, message, re.I | re.S))
    return next(found, codes.HOST_ERROR)


def classify_claude(event: Mapping[str, Any]) -> Code:
    """The category of an `assistant` event's `error`, an `api_retry` notice or a failed `result`."""
    parameters = event.get("api_error_params")
    if event.get("terminal_reason") == "prompt_too_long" or (
        isinstance(parameters, dict) and "context_full" in parameters
    ):
        return codes.HOST_CONTEXT_LIMIT
    specific = _CLAUDE_API_ERRORS.get(str(event.get("api_error")))
    return specific or _CLAUDE_ERRORS.get(str(event.get("error")), codes.HOST_ERROR)


def classify_claude_retry(event: Mapping[str, Any], words: str) -> Code:
    """Why the CLI, in a `user` event of its own making, asks the model to try again."""
    if event.get("refusal_retry"):
        return codes.MODEL_REFUSED
    return next((code for start, code in _CLAUDE_RETRIES if words.startswith(start)), codes.CLI_RETRIED)


def unknown_kind(kind: str) -> Diagnostic:
    """A kind is the provider's text too, so only its hash is shown."""
    digest = hashlib.sha256(kind.encode(errors="replace")).hexdigest()[:16]
    return codes.ITEM_UNKNOWN.about(detail=f"The SHA-256 of its kind starts with {digest}.")
