"""A scripted loopback stand-in for both model APIs. No model is involved: every reply is the script's.

    with StandIn(roles({"test_x.py": "..."})) as server:    # or StandIn([Reply(...), Failure(...)])
        ... --xcb-endpoint server.url ...
        server.requests                                     # the inference requests, in order

One server speaks the Responses API (Codex) and the Messages API (Claude), by the request's path.
"""

import contextlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import standin_wire as wire
from tests.support.standin_wire import Answer, Call, Failure, Hang, Raw, Reply, Text, Thinking

__all__ = [
    "Answer",
    "Call",
    "Failure",
    "Hang",
    "Raw",
    "Reply",
    "StandIn",
    "Text",
    "Thinking",
    "roles",
    "usage_limit",
]

PLAN = {"plan": [{"behaviour": "A scripted plan.", "cases": ["A scripted case."]}]}


@dataclass
class Request:
    method: str
    path: str
    headers: dict  # names in lower case
    raw: bytes

    @property
    def provider(self):
        """Whose inference request this is, or None for any other request."""
        endings = {"responses": "codex", "messages": "claude"}
        return endings.get(self.path.partition("?")[0].rpartition("/")[2]) if self.method == "POST" else None

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def text(self):
        """The path, the headers and every string of the body, unescaped, to search in."""
        body = self.body if self.provider else self.raw.decode(errors="replace")
        return "\n".join(_strings([self.path, self.headers, body]))

    @property
    def role(self):
        found = re.search(r"You are the (architect|author|reviewer)", self.text, re.I)
        return found and found[1].lower()

    @property
    def tools(self):
        """The names of the tools offered, wherever the API puts them."""
        body = self.body
        extra = [item for item in body.get("input", []) if item.get("type") == "additional_tools"]
        offered = [tool for holder in (body, *extra) for tool in holder.get("tools") or []]
        flat = [inner for tool in offered for inner in tool.get("tools", [tool])]
        return [tool.get("name") or tool["type"] for tool in flat]

    @property
    def tool_results(self):
        """The text of each tool result in the conversation so far."""
        body = self.body
        outputs = [item["output"] for item in body.get("input", []) if "output" in item]
        contents = [m["content"] for m in body.get("messages", []) if isinstance(m["content"], list)]
        outputs += [b.get("content", "") for blocks in contents for b in blocks if b["type"] == "tool_result"]
        return [o if isinstance(o, str) else "".join(part.get("text", "") for part in o) for o in outputs]


def _strings(value):
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def roles(files, *, approved=True, **replaced):
    """A script for whole attempts: a plan, then `files` ({path: content}), then a review.

    `architect=`, `author=` or `reviewer=` replaces that role's reply with any script.
    """
    scripts = {
        "architect": Answer(PLAN),
        "author": Answer({"files": [{"path": path, "content": text} for path, text in files.items()]}),
        "reviewer": Answer({"approved": approved, "reasons": ["A scripted review."]}),
    } | replaced
    scripts = {role: _as_function(script) for role, script in scripts.items()}
    return lambda request: scripts[request.role](request)


def usage_limit(message="A scripted limit."):
    """The failure that both CLIs read as a spent subscription."""
    limit = {"status": "rejected", "reset": "4102444800", "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    return Failure(429, message, "usage_limit_reached", headers)


def _as_function(script):
    if callable(script):
        return script
    if not isinstance(script, list):
        return lambda request: script
    replies = iter(script)
    return lambda request: next(replies, Failure(500, "The script has no more replies."))


@dataclass
class StandIn:
    """`script` is one reply for every request, a list of replies in turn, or a function of the `Request`.

    A reply is a `Reply`, one of its blocks alone, a `Failure` or a `Hang`.
    """

    script: object = field(default_factory=list)
    routes: dict = field(default_factory=dict)
    """For other requests: the end of a path, and the JSON to answer (or a function of the request)."""
    everything: list = field(default_factory=list)
    """Every request received, inference or not."""
    asked: threading.Event = field(default_factory=threading.Event)
    """Set once an inference request has arrived."""

    @property
    def requests(self):
        return [request for request in self.everything if request.provider]

    def play(self, script):
        """Replace the script."""
        self._next_reply = _as_function(script)

    def __enter__(self):
        self.play(self.script)
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self.handler())
        self._server.standin = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def handler(self):
        return Handler

    def respond(self, request):
        """The status, the headers and the body's parts."""
        self.everything.append(request)
        if request.provider:
            self.asked.set()
            return wire.render(self._next_reply(request), request, len(self.requests))
        for ending, answer in self.routes.items():
            if request.path.partition("?")[0].endswith(ending):
                return wire.as_json(200, answer(request) if callable(answer) else answer)
        return wire.as_json(404, {})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        # A CLI that is stopped in the middle of a reply just goes away.
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, headers, parts = self.server.standin.respond(Request(self.command, self.path, headers, raw))
        self.send_response(status)
        for name, value in (headers | {"connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        for part in parts:
            if isinstance(part, Hang):
                self.server.standin.closing.wait()
                return
            self.wfile.write(part)

    do_GET = do_HEAD = do_POST

    def log_message(self, *args):
        pass
