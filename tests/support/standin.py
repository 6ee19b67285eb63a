"""The package's stand-in for the model APIs, with the scripts that many tests share."""

from pytest_xcb.agents.standin.replies import Answer, Call, Hang, HttpError, Raw, Reply, Text, Thinking
from pytest_xcb.agents.standin.server import StandIn, as_function

__all__ = [
    "Answer",
    "Call",
    "Hang",
    "HttpError",
    "Raw",
    "Reply",
    "StandIn",
    "Text",
    "Thinking",
    "roles",
    "usage_limit",
]

PLAN = {"plan": [{"behaviour": "A scripted plan.", "cases": ["A scripted case."]}]}


def roles(files, *, approved=True, **replaced):
    """A script for whole attempts: a plan, then `files` ({path: content}), then a review.

    `architect=`, `author=` or `reviewer=` replaces that role's reply with any script.
    """
    scripts = {
        "architect": Answer(PLAN),
        "author": Answer({"files": [{"path": path, "content": text} for path, text in files.items()]}),
        "reviewer": Answer({"approved": approved, "reasons": ["A scripted review."]}),
    } | replaced
    scripts = {role: as_function(script) for role, script in scripts.items()}
    return lambda request: scripts[request.role](request)


def usage_limit(message="A scripted limit."):
    """The failure that both CLIs read as a spent subscription."""
    limit = {"status": "rejected", "reset": "4102444800", "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    return HttpError(429, message, "usage_limit_reached", headers)
