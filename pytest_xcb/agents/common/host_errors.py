"""What follows from a provider's error, whichever vendor it came from."""

import hashlib

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.diagnostics import providers as codes

STOPS = {
    codes.HOST_USAGE_LIMIT.name: "usage_limit",
    codes.HOST_AUTHENTICATION.name: "authentication",
    codes.HOST_ORGANIZATION.name: "organization",
}
"""The codes after which nothing more is launched on an account, and the store's name for each."""


def unknown_kind(kind: str) -> Diagnostic:
    """A kind is the provider's text too, so only its hash is shown."""
    digest = hashlib.sha256(kind.encode(errors="replace")).hexdigest()[:16]
    return codes.ITEM_UNKNOWN.about(detail=f"The SHA-256 of its kind starts with {digest}.")
