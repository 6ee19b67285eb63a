"""The stand-in as the vendors' own services, for runs with a made-up subscription login.

It is a loopback HTTPS proxy that answers every tunnel itself, under a certificate of its own making.
The product passes a proxy on to a CLI but never a certificate authority, so `trust` has to patch the
allow-list in the process under test: no option, setting or variable of the product's does the same.
"""

import datetime
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pytest_xcb.agents.common import environment
from pytest_xcb.agents.standin.server import Handler, StandIn
from tests.support import vendors
from tests.support.network import only_loopback

HOSTS = ("chatgpt.com", "auth.openai.com", "api.anthropic.com", "platform.claude.com")
AUTHORITY_VARIABLES = ("CODEX_CA_CERTIFICATE", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")


class ServiceStandIn(StandIn):
    def __init__(self, folder, script=(), routes=None):
        if not only_loopback():
            pytest.skip("A CLI with a login is run only where it can reach nothing but loopback.")
        super().__init__(script or [], _routes() | (routes or {}))
        self.authority, self.context = certificates(folder, HOSTS)

    def handler(self):
        return _Tunnel

    def offer(self, monkeypatch):
        """Set all that a user could: the proxy, and the variables that name a certificate authority."""
        monkeypatch.setenv("HTTPS_PROXY", self.url)
        for name in AUTHORITY_VARIABLES:
            monkeypatch.setenv(name, str(self.authority))

    def trust(self, monkeypatch):
        """Make the CLIs that this process starts take the stand-in for their vendor."""
        self.offer(monkeypatch)
        monkeypatch.setattr(
            environment, "INHERITED_ONLINE", environment.INHERITED_ONLINE + AUTHORITY_VARIABLES
        )

    def trust_in_pytest(self, monkeypatch):
        """The same for a pytest that this process starts. Returns its options, which load the patch."""
        self.offer(monkeypatch)
        plugin = self.authority.parent / "plugins" / "trust_the_stand_in.py"
        plugin.parent.mkdir()
        plugin.write_text(
            f"import {environment.__name__} as module\nmodule.INHERITED_ONLINE += {AUTHORITY_VARIABLES}\n"
        )
        monkeypatch.setenv("PYTHONPATH", str(plugin.parent), prepend=":")
        return "-p", plugin.stem


class _Tunnel(Handler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with self.server.standin.context.wrap_socket(self.connection, server_side=True) as secure:
            Handler(secure, self.client_address, self.server)
        self.close_connection = True


def _routes():
    account = {
        "id": vendors.CHATGPT_ACCOUNT,
        "workspace_backend_origin": "https://chatgpt.com",
        "account_routing_override": "NO_CONSTRAINT",
    }
    token = vendors.chatgpt_token(label="second")
    renewed = {"refresh_token": f"{vendors.SECRET}-renewed", "expires_in": 3600}
    scope = "user:inference user:profile"
    return {
        "/wham/accounts/check": {"accounts": [account]},
        "/codex/models": {"models": []},
        "/v1/oauth/token": renewed | {"access_token": f"{vendors.SECRET}-second", "scope": scope},
        "/oauth/token": renewed | {"access_token": token, "id_token": token},
    }


def certificates(folder, hosts):
    """A new authority's file, and a server's context with its certificate for `hosts`."""
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    names = x509.SubjectAlternativeName([x509.DNSName(host) for host in hosts])
    authority = _certificate("authority", authority_key, authority_key, x509.BasicConstraints(True, None))
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "authority.pem").write_bytes(authority)
    (folder / "server.pem").write_bytes(_certificate("server", key, authority_key, names) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    return folder / "authority.pem", context


def _certificate(name, key, authority_key, extension):
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer_name=x509.Name.from_rfc4514_string("CN=stand-in authority"),
        subject_name=x509.Name.from_rfc4514_string(f"CN=stand-in {name}"),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - day,
        not_valid_after=now + day,
    )
    signed = builder.add_extension(extension, critical=False).sign(authority_key, hashes.SHA256())
    return signed.public_bytes(serialization.Encoding.PEM)
