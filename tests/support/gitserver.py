"""A Git server on loopback that takes a push only with the made-up token.

It is a proxy that answers every tunnel itself, so the real `git` and `gh` take it for github.com.
"""

import base64
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.network import only_loopback
from tests.support.standin_service import certificates
from tests.support.workspace import TOKEN


@contextmanager
def git_server(folder, monkeypatch):
    """Serves the repositories in `folder`. Yields the list of the HTTP statuses that it gives."""
    if not only_loopback():
        pytest.skip("This names github.com, so it runs only where nothing but loopback can be reached.")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        authority, server.context = certificates(folder, ["github.com"])
        server.folder, server.statuses = folder, []
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("GIT_SSL_CAINFO", str(authority))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.statuses
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        self.close_connection = True
        if self.path != "github.com:443":
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        with self.server.context.wrap_socket(self.connection, server_side=True) as secure:
            _Handler(secure, self.client_address, self.server)

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if login.partition(":")[2] != TOKEN:
            self._answer(401, b'WWW-Authenticate: Basic realm="git"', b"")
            return
        path, _, query = self.path.partition("?")
        env = {
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "made-up",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "PATH": "/usr/bin:/bin",
        }
        done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True, check=True)
        self._answer(200, *done.stdout.split(b"\r\n\r\n", 1))

    do_POST = do_GET

    def _answer(self, status, headers, body):
        self.server.statuses.append(status)
        self.wfile.write(
            b"HTTP/1.1 %d .\r\nContent-Length: %d\r\n%b\r\n\r\n%b" % (status, len(body), headers, body)
        )

    def log_message(self, *_):
        pass
