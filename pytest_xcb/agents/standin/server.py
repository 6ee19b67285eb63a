"""The stand-in's HTTP server. It speaks the Responses API or the Messages API, by the request's path.

with StandIn([Call("tool"), Answer({...})]) as server:
    ... --xcb-endpoint server.url ...
    server.requests    # the inference requests, in order
"""

import json
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Self

from pytest_xcb.agents.standin import messages_api, responses_api
from pytest_xcb.agents.standin.replies import Block, HttpError, Json, Pause, Reply
from pytest_xcb.agents.standin.request import HttpRequest
from pytest_xcb.vendors import VENDORS

Step = Reply | Block | HttpError
Script = Step | list[Step] | Callable[[HttpRequest], Step]
"""One reply for every request, a list of replies in turn, or a function of the request."""
_Response = tuple[int, Mapping[str, str], Iterable[bytes | Pause]]

_APIS = {"responses": responses_api, "messages": messages_api}


def as_function(script: Script) -> Callable[[HttpRequest], Step]:
    if callable(script):
        return script
    if not isinstance(script, list):
        return lambda request: script
    replies = iter(script)
    return lambda request: next(replies, HttpError(500, "The script has no more replies."))


class Handler(BaseHTTPRequestHandler):
    """Passes each request to the stand-in, and streams its response."""

    protocol_version = "HTTP/1.1"
    server: "_Server"

    def handle(self) -> None:
        with suppress(OSError):  # A CLI that is stopped in the middle of a reply just goes away.
            super().handle()

    def do_POST(self) -> None:
        standin = self.server.standin
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        received = {name.lower(): value for name, value in self.headers.items()}
        status, headers, parts = standin.respond(HttpRequest(self.command, self.path, received, raw))
        self.send_response(status)
        for name, value in {**headers, "connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()
        for part in parts:
            if isinstance(part, bytes):
                self.wfile.write(part)
            elif standin.closing.wait(part.seconds):
                return

    do_GET = do_HEAD = do_POST

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Server(ThreadingTCPServer):  # Not `HTTPServer`, which looks up the host's name.
    daemon_threads = True
    standin: "StandIn"


@dataclass
class StandIn:
    """Serves on a free loopback port while its `with` block lasts."""

    script: Script = field(default_factory=list)
    routes: dict[str, Json | Callable[[HttpRequest], Json]] = field(default_factory=dict)
    """For other requests: the end of a path, and the JSON to answer."""
    everything: list[HttpRequest] = field(default_factory=list)
    """Every request received, inference or not."""
    asked: threading.Event = field(default_factory=threading.Event)
    """Set once an inference request has arrived."""
    closing: threading.Event = field(default_factory=threading.Event)

    @property
    def requests(self) -> list[HttpRequest]:
        return [request for request in self.everything if request.provider]

    def play(self, script: Script) -> None:
        """Replace the script."""
        self._next_reply = as_function(script)

    def __enter__(self) -> Self:
        self.play(self.script)
        self._server = _Server(("127.0.0.1", 0), self.handler())
        self._server.standin = self
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def handler(self) -> type[Handler]:
        return Handler

    def respond(self, request: HttpRequest) -> _Response:
        self.everything.append(request)
        if request.provider:
            self.asked.set()
            return self._infer(request, VENDORS[request.provider].model_api)
        for ending, answer in self.routes.items():
            if request.path.partition("?")[0].endswith(ending):
                return _as_json(200, answer(request) if callable(answer) else answer, {})
        return _as_json(404, {}, {})

    def _infer(self, request: HttpRequest, api: str) -> _Response:
        step = self._next_reply(request)
        reply = step if isinstance(step, Reply | HttpError) else Reply(step)
        if isinstance(reply, Reply):
            events = _APIS[api].events(reply, len(self.requests), request.body["model"])
        elif reply.status == 200:
            events = [_APIS[api].failure_event(reply)]
        else:
            return _as_json(reply.status, {"type": "error", "error": reply.error}, reply.headers)
        parts = [event if isinstance(event, Pause) else _as_event(event) for event in events]
        return 200, {"content-type": "text/event-stream", **reply.headers}, parts


def _as_json(status: int, body: Json, headers: Mapping[str, str]) -> _Response:
    data = json.dumps(body).encode()
    return status, {"content-type": "application/json", "content-length": str(len(data)), **headers}, [data]


def _as_event(event: Json) -> bytes:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
