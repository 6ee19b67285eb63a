"""Sorts Claude Code's errors into coarse categories. Its words go in; only a code comes out."""

from collections.abc import Mapping
from typing import Any

from pytest_xcb.diagnostics import Code
from pytest_xcb.diagnostics import providers as codes

_ERRORS = {
    "authentication_failed": codes.HOST_AUTHENTICATION,
    "verification_required": codes.HOST_AUTHENTICATION,
    "oauth_org_not_allowed": codes.HOST_ORGANIZATION,
    "account_on_hold": codes.HOST_ORGANIZATION,
    "billing_error": codes.HOST_USAGE_LIMIT,
    "rate_limit": codes.HOST_RATE_LIMIT,
    "model_not_found": codes.MODEL_UNAVAILABLE,
    "max_output_tokens": codes.HOST_OUTPUT_LIMIT,
}
_API_ERRORS = {
    "usage_limit_reached": codes.HOST_USAGE_LIMIT,
    "connection_failed": codes.HOST_CONNECTIVITY,
    "stream_idle_timeout": codes.HOST_CONNECTIVITY,
    "tls_untrusted_ca": codes.HOST_CONNECTIVITY,
}
_RETRIES = (
    ("[structured-output-enforce]", codes.ANSWER_MISSING),
    ("Output token limit hit", codes.HOST_OUTPUT_LIMIT),
    ("Your response above was cut off", codes.HOST_CONNECTIVITY),
)


def classify_claude(event: Mapping[str, Any]) -> Code:
    """The category of an `assistant` event's `error`, an `api_retry` notice or a failed `result`."""
    parameters = event.get("api_error_params")
    if event.get("terminal_reason") == "prompt_too_long" or (
        isinstance(parameters, dict) and "context_full" in parameters
    ):
        return codes.HOST_CONTEXT_LIMIT
    specific = _API_ERRORS.get(str(event.get("api_error")))
    return specific or _ERRORS.get(str(event.get("error")), codes.HOST_ERROR)


def classify_claude_retry(event: Mapping[str, Any], words: str) -> Code:
    """Why the CLI, in a `user` event of its own making, asks the model to try again."""
    if event.get("refusal_retry"):
        return codes.MODEL_REFUSED
    return next((code for start, code in _RETRIES if words.startswith(start)), codes.CLI_RETRIED)
