"""A real PostgreSQL server on loopback, with its data in a temporary folder."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.projects import wait_for

NOBODY = 65534


@contextmanager
def postgres():
    """Yields its port, and a `psql` command for its database."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if programs is None:
        pytest.skip("needs PostgreSQL's server")
    programs = Path(programs).resolve().parent
    # PostgreSQL refuses to run as root.
    user = {"user": NOBODY, "group": NOBODY} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(dir="/tmp") as data, socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
        free.close()
        if user:
            os.chown(data, NOBODY, NOBODY)
        options = {"cwd": data, "env": {}, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **user}
        subprocess.run([programs / "initdb", "-N", "-Atrust", "-Uapp", "-EUTF8", data], check=True, **options)
        argv = [programs / "postgres", "-D", data, "-F", "-h", "127.0.0.1", "-p", port, "-k", ""]
        with subprocess.Popen(argv, **options) as server:
            try:
                where = ["-h", "127.0.0.1", "-p", port, "-U", "app", "-d", "postgres"]
                wait_for(
                    lambda: subprocess.run([programs / "pg_isready", "-q", *where]).returncode == 0, server
                )
                yield port, " ".join([str(programs / "psql"), "-X", *where])
            finally:
                server.send_signal(signal.SIGQUIT)
