"""uv obeys pip's settings."""

import http.server
import os
import ssl
import threading
import types

import pytest
import trustme

from helpers import make_wheel, write
from tfop.probe.package_index import Index


@pytest.fixture
def server(tmp_path, monkeypatch):
    """An empty index on loopback that wants a client's certificate."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_", "SSL_"))]:
        monkeypatch.delenv(name)
    authority, asked = trustme.CA(), []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(context)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert("me").private_key_and_cert_chain_pem.write_to_path(tmp_path / "my key.pem")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as index:
        index.socket = context.wrap_socket(index.socket, server_side=True)
        url = f"https://127.0.0.1:{index.server_port}"
        lines = f"[global]\nindex-url = {url}\ncert = authority.pem\nclient-cert = my key.pem\n"
        monkeypatch.chdir(write(tmp_path, {"pip.conf": lines}))
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        monkeypatch.setenv("UV_NO_CONFIG", "1")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=index.serve_forever, daemon=True).start()
        yield types.SimpleNamespace(url=url, asked=asked)
        index.shutdown()


def test_the_clients_certificate_is_shown(server):
    assert not Index().resolve(["thing"]).packages and server.asked == ["/thing/"]


def test_no_index_is_asked_if_pip_would_ask_none(server, tmp_path, monkeypatch):
    make_wheel(tmp_path / "wheels", {}, name="thing")
    monkeypatch.setenv("PIP_NO_INDEX", "True")
    monkeypatch.setenv("PIP_FIND_LINKS", "wheels")
    monkeypatch.setenv("UV_DEFAULT_INDEX", server.url)  # In place of PyPI.
    assert list(Index().resolve(["thing"], "--no-deps").packages) == ["thing"]
    assert not Index().resolve(["absent"]).packages and not server.asked
