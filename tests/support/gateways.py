"""An xdist worker behind a loopback socket, which cannot see the controller's files."""

import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

_SERVER = """
import os, socket, sys
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver

assert os.listdir(sys.argv[1]) == []
socketserver.execmodel = get_execmodel("main_thread_only")
socketserver.exec_from_one_connection(socket.socket(fileno=int(sys.argv[2])))
"""
_COVER = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
"""Runs a command that finds an empty folder at the path given before it."""


@contextmanager
def socket_gateway(folder, environment, *, hidden):
    """Yields the value for `--tx` of a worker in `folder`."""
    cover = [*_COVER, hidden]
    if not shutil.which("unshare") or subprocess.run([*cover, "true"]).returncode:
        pytest.skip("The controller's files cannot be hidden from a worker here.")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [*cover, sys.executable, "-c", _SERVER, hidden, str(listener.fileno())]
        server = subprocess.Popen(command, cwd=folder, env=environment, pass_fds=[listener.fileno()])
        gateway = f"socket=127.0.0.1:{listener.getsockname()[1]}//chdir={folder}"
    with server:
        try:
            yield gateway
        finally:
            server.kill()
