"""A jail's own loopback, and the services that are opened to it. Every server here is the test's own."""

import socket
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.sandbox.services import Service

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="about the Linux back ends")

ASK = """
import socket, sys
for address in sys.argv[1:]:
    host, _, port = address.rpartition(':')
    try:
        if host:
            client = socket.create_connection((host, int(port)), 30)
        else:
            client = socket.socket(socket.AF_UNIX); client.connect(address)
        client.sendall(b'ping'); print(client.recv(4).decode())
    except OSError:
        print('refused')
"""


@contextmanager
def shouting(address):
    """A server that answers in capitals. Yields its address, and a list of what it has received."""
    received = []

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    received.append(client.recv(4))
                    client.sendall(received[-1].upper())

    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as listener:
        listener.bind(address)
        listener.listen()
        thread = threading.Thread(target=serve)
        thread.start()
        name = listener.getsockname()
        try:
            yield name if isinstance(name, str) else "{}:{}".format(*name), received
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()


def ask(cell, addresses, opened):
    services = tuple(map(Service.parse, opened))
    with cell.launch(sys.executable, "-S", "-c", ASK, *addresses, services=services) as child:
        said = child.stdout.read().decode().split()
        assert child.wait() == 0
        assert child.join()
        return said, child.refused_addresses()


@pytest.mark.parametrize("borrows", [True, False])
def test_only_the_opened_services_answer_and_the_others_are_named(cell, borrows):
    if not borrows and cell.sandbox.backend == "namespaces":
        pytest.skip("Docker, which refuses `pidfd_getfd`, refuses namespaces too")
    cell.sandbox = replace(cell.sandbox, borrows_sockets=borrows)
    with (
        shouting(("127.0.0.1", 0)) as (tcp, _),
        shouting(("127.0.0.1", 0)) as (other_port, received_there),
        shouting(("127.0.0.2", int(tcp.partition(":")[2]))) as (other_host, received_too),
        shouting(f"{cell.outside}/db") as (unix, _),
        shouting(f"{cell.outside}/other") as (other_unix, received_as_well),
    ):
        closed = (other_port, other_host, other_unix)
        said, refused = ask(cell, [tcp, unix, *closed], [tcp, unix])
    assert said == ["PING", "PING", "refused", "refused", "refused"]
    assert refused == closed
    assert received_there + received_too + received_as_well == []


def test_a_services_name_resolves_and_no_other(cell, monkeypatch):
    monkeypatch.setattr(Service, "addresses", lambda _: ["127.0.0.3"])
    with shouting(("127.0.0.3", 0)) as (address, _):
        port = address.partition(":")[2]
        said, refused = ask(cell, [f"db.test:{port}", f"other.test:{port}"], [f"db.test:{port}"])
    assert said == ["PING", "refused"]
    assert "other.test:PORT" in refused


def test_a_test_serves_on_a_port_that_is_taken_outside(cell):
    with shouting(("127.0.0.1", 0)) as (address, received):
        port = address.partition(":")[2]
        code = """
            import errno, socket, sys
            port = int(sys.argv[1])
            for asked in ('0.0.0.0', port), ('127.0.0.1', port), ('localhost', 0):
                with socket.create_server(asked) as server:
                    host, given = server.getsockname()
                    with socket.create_connection(('localhost', given)) as client:
                        client.sendall(b'own')
                        print(host, given == port, server.accept()[0].recv(3))
                    print(errno.errorcode[socket.socket().connect_ex(('127.0.0.1', 9))])
                    try:
                        socket.create_server((host, given))
                    except OSError as error:
                        print(errno.errorcode[error.errno])
            print(errno.errorcode[socket.socket().connect_ex(('127.0.0.1', port))])
        """
        said = cell.python(code, port).splitlines()
    served = ["0.0.0.0 True b'own'", "127.0.0.1 True b'own'", "127.0.0.1 False b'own'"]
    assert said == [*(x for line in served for x in (line, "ECONNREFUSED", "EADDRINUSE")), "ECONNREFUSED"]
    assert received == []


def test_sending_does_not_connect(cell):
    with shouting(("127.0.0.1", 0)) as (address, received):
        code = """
            import socket, sys
            try:
                socket.socket().sendto(b'ping', socket.MSG_FASTOPEN, ('127.0.0.1', int(sys.argv[1])))
            except OSError:
                print('refused')
        """
        assert cell.python(code, address.partition(":")[2]) == "refused"
    assert received == []


@pytest.mark.parametrize(
    "address", ["5432", "db", "db:0", "db:70000", "run/db.sock", "pg://u:secret@db:5432/x"]
)
def test_a_bad_address_is_refused_without_its_password(address):
    with pytest.raises(XcbError, match="SERVICE_INVALID") as caught:
        Service.parse(address)
    assert "secret" not in str(caught.value)
