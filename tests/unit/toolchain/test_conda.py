"""Fetching into the cache, from a mirror on loopback with one tiny real package."""

import base64
import contextlib
import hashlib
import http.server
import io
import json
import os
import random
import re
import shlex
import signal
import ssl
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from helpers import ROOT, run, tfop, write
from tfop.errors import TfopError
from tfop.toolchain import conda, mirrors, tool_bundles
from tfop.util import textfiles
from tfop.util.events import send_to

PATH = "linux-64/tool-1.0-0.tar.bz2"
NETWORK_VARIABLES = "(?i)proxy|CONDA|MAMBA|SSL_CERT|CA_BUNDLE|XDG_CONFIG"
PLACEHOLDER = "/placeholder" * 20


def make_package(name="tool"):
    """Returns the bytes of a tiny conda package, and its record in a channel's index."""
    entry = {"_path": f"bin/{name}", "path_type": "hardlink", "file_mode": "text"}
    entries = [entry | {"prefix_placeholder": PLACEHOLDER}, entry | {"_path": "large"}]
    index = {"name": name, "version": "1.0", "build": "0", "build_number": 0, "depends": []}
    files = {
        f"bin/{name}": PLACEHOLDER,
        "large": "0" * 100_000,
        "info/index.json": json.dumps(index),
        "info/paths.json": json.dumps({"paths": entries, "paths_version": 1}),
    }
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:bz2") as tar:
        for path, text in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    facts = {"sha256": hashlib.sha256(packed.getvalue()).hexdigest(), "size": packed.tell()}
    return packed.getvalue(), index | facts | {"subdir": "linux-64"}


DATA, RECORD = make_package()
TOOL = conda.Bundle("tool", ["tool"], [f"{RECORD['sha256']} {RECORD['size']} {PATH}"])
OTHER_PATH, (OTHER_DATA, OTHER) = PATH.replace("tool", "other"), make_package("other")
BOTH = TOOL._replace(pinned=[*TOOL.pinned, f"{OTHER['sha256']} {OTHER['size']} {OTHER_PATH}"])
FILE = PATH.split("/")[1]
INSTALL = f"""from tfop.toolchain.conda import Bundle, install
from tfop.util.events import LISTENER
LISTENER.set(print)
try: install({TOOL!r})
except Exception as error: exit(str(error))
"""


class Mirror(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.reached.set()
        self.server.open.wait(60)
        listed = {PATH.split("/")[1]: RECORD} if "linux-64" in self.path else {}
        bodies = {
            PATH: DATA,
            OTHER_PATH: OTHER_DATA,
            "repodata.json": json.dumps({"packages": listed}).encode(),
        }
        body = next((body for name, body in bodies.items() if self.path.endswith(name)), b"")
        faults = self.server.faults.get(self.path.rpartition("/")[2])
        fault = faults.pop(0) if faults else None
        body = b"<html>Log in" if fault == "page" else body
        if self.server.login not in (None, self.headers["Authorization"]):
            fault = 401
        with contextlib.suppress(OSError):
            self.send_response(fault if isinstance(fault, int) else 200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[: len(body) // 2] if fault in ("cut", "stall") else body)
            if fault == "stall":
                self.rfile.read(1)  # Until the client gives up.

    do_HEAD = do_GET

    def do_CONNECT(self):
        self.send_error(403)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    for name in [name for name in os.environ if re.search(NETWORK_VARIABLES, name)]:
        monkeypatch.delenv(name)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.asked, server.reached, server.open = [], threading.Event(), threading.Event()
        server.url, server.cache = f"http://127.0.0.1:{server.server_port}", tmp_path / "a cache"
        server.faults, server.login = {}, None
        server.open.set()
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("TFOP_CACHE", str(server.cache))
        monkeypatch.setenv("TFOP_CONDA_FORGE", server.url)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.open.set()
        server.shutdown()


def test_concurrent_fetches_download_once_and_a_warm_cache_asks_nothing(mirror):
    events = []

    def install(_):
        with send_to(events.append):
            return conda.install(TOOL)

    with ThreadPoolExecutor(3) as pool:
        (home,) = set(pool.map(install, range(3)))
    assert (home / "bin/tool").read_text() == str(home) and list(mirror.cache.iterdir()) == [home]
    assert conda.install(TOOL) == home and mirror.asked == [f"/{PATH}"]
    assert [event.share for event in events if event.kind == "progress"][-2:] == [0.99, 1]


def test_without_a_lock_the_specs_are_solved(mirror):
    home = conda.install(TOOL._replace(pinned=[]))
    assert (home / "tfop-packages.txt").read_text().splitlines() == TOOL.pinned


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{'0' * 64} {RECORD['size']} {PATH}", "does not have its pinned hash"),
        (TOOL.pinned[0].replace("1.0", "2.0"), "does not have that file"),
    ],
)
def test_a_failed_fetch_leaves_nothing(mirror, monkeypatch, line, cause):
    monkeypatch.setenv("TFOP_CONDA_FORGE", mirror.url.replace("//", "//me:secret@"))
    with pytest.raises(TfopError, match=cause) as error:
        conda.install(TOOL._replace(pinned=[line]))
    assert "secret" not in str(error.value) and not list(mirror.cache.iterdir())


@pytest.mark.parametrize("room", [100, 50_000])
def test_a_full_disk_is_named_and_installs_nothing(mirror, room):
    # Without -B, Python could leave a cut .pyc file of tfop's, which breaks every later import.
    command = ["prlimit", f"--fsize={room}", sys.executable, "-B", "-c", INSTALL]
    message = run(*command, code=1).stderr
    assert "the disk is full" in message and "network" not in message
    assert not TOOL.locate().exists()


@pytest.mark.parametrize("fault", ["cut", "stall", 503])
def test_a_broken_download_is_tried_again(mirror, monkeypatch, fault):
    monkeypatch.setenv("TFOP_TIMEOUT", "2")
    mirror.faults[FILE] = [fault]
    assert (conda.install(TOOL) / "large").stat().st_size == 100_000
    assert mirror.asked == [f"/{PATH}"] * 2


def test_finished_packages_outlive_a_failed_fetch(mirror, monkeypatch):
    monkeypatch.setenv("TFOP_TIMEOUT", "1")
    mirror.faults[FILE] = ["cut", "cut", "cut", "stall"]
    with pytest.raises(TfopError, match="sent nothing of tool"):
        conda.install(BOTH)
    home = conda.install(BOTH)
    assert mirror.asked.count(f"/{OTHER_PATH}") == 1 and (home / "bin/other").is_file()
    assert list(mirror.cache.iterdir()) == [home]


@pytest.mark.parametrize("bundle", [TOOL, TOOL._replace(pinned=[])])
def test_a_login_comes_from_a_variable_in_condarc(mirror, tmp_path, monkeypatch, bundle):
    mirror.login = "Basic " + base64.b64encode(b"me:secret").decode()
    monkeypatch.delenv("TFOP_CONDA_FORGE")
    write(tmp_path, {".condarc": "channel_alias: " + mirror.url.replace("//", "//me:${TOKEN}@")})
    with pytest.raises(TfopError, match="Set TOKEN"):
        conda.install(bundle)
    monkeypatch.setenv("TOKEN", "expired")
    with pytest.raises(TfopError, match="refuses this login") as error:
        conda.install(bundle)
    assert "expired" not in str(error.value)
    monkeypatch.setenv("TOKEN", "secret")
    assert (conda.install(bundle) / "bin/tool").is_file()


def test_a_login_page_is_named(mirror):
    mirror.faults[FILE] = ["page"] * 4
    with pytest.raises(TfopError, match="as one that wants a login does"):
        conda.install(TOOL)


def test_no_message_holds_a_password(mirror, monkeypatch):
    monkeypatch.setenv("PATH", "")  # An installed conda would be asked 200 times.
    chance = random.Random(5)
    for _ in range(200):
        password = "".join(chance.choices(["QQ", "/", "#", "?", "@", ":", "+", "="], k=5))
        scheme, user = chance.choice(["http://", ""]), chance.choice(["me", "me@example.com"])
        monkeypatch.setenv("TFOP_CONDA_FORGE", f"{scheme}{user}:{password}@127.0.0.1:9/channel")
        try:
            shown = mirrors.hide_logins(mirrors.find_route().channel)
        except TfopError as error:
            shown = error.cause
        else:
            assert scheme and not {*"/#?"} & {*password}
        assert "QQ" not in shown and "***@127.0.0.1:9/channel" in shown


@pytest.fixture
def certificate(mirror, tmp_path, monkeypatch):
    """Makes the mirror speak TLS. Returns the certificate of the authority that signed its own."""
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    mirror.socket = context.wrap_socket(mirror.socket, server_side=True)
    monkeypatch.setenv("TFOP_CONDA_FORGE", mirror.url.replace("http", "https"))
    files = {"company/root.crt": authority.cert_pem.bytes()}
    write(tmp_path, files | {"public.pem": trustme.CA().cert_pem.bytes()})
    return tmp_path / "company/root.crt"


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CONDA_SSL_VERIFY", "SSL_CERT_FILE"])
@pytest.mark.parametrize("as_folder", [False, True])
def test_a_company_s_certificate(certificate, tmp_path, monkeypatch, variable, as_folder):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "public.pem"))
    monkeypatch.setenv(variable, str(certificate.parent if as_folder else certificate))
    assert (conda.install(TOOL) / "bin/tool").is_file()


def test_an_unknown_certificate_is_named(certificate, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "public.pem"))
    with pytest.raises(TfopError, match="does not know the authority"):
        conda.install(TOOL)


def test_conda_s_settings_may_turn_the_check_of_certificates_off(certificate, tmp_path):
    write(tmp_path, {".condarc": "ssl_verify: false"})
    assert (conda.install(TOOL) / "bin/tool").is_file()


def test_without_conda_the_users_mirror_beats_the_public_ones(mirror, tmp_path, monkeypatch):
    stock = f"conda-forge: [{mirrors.DEFAULT}, https://prefix.dev/conda-forge]"
    own = f"custom_channels: {{conda-forge: {mirror.url}}}"
    write(tmp_path, {".mambarc": f"mirrored_channels:\n  {stock}", ".condarc": own})
    monkeypatch.delenv("TFOP_CONDA_FORGE")
    monkeypatch.setenv("PATH", str(tmp_path))
    conda.install(TOOL)
    assert mirror.asked == [f"/conda-forge/{PATH}"]


def test_a_broken_conda_is_named_and_asked_only_for_a_fetch(mirror, tmp_path, monkeypatch):
    write(tmp_path, {"conda": f"#!/bin/sh\necho asked >> '{tmp_path}/calls'\nexit 1\n"})
    (tmp_path / "conda").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    events = []
    with send_to(events.append):
        assert conda.install(TOOL) == conda.install(TOOL)
    assert f"{tmp_path}/conda " in str([event for event in events if event.kind == "warning"])
    assert (tmp_path / "calls").read_text() == "asked\n"


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL])
def test_after_an_interruption_the_next_fetch_is_whole(mirror, stop_signal):
    mirror.open.clear()
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n" + INSTALL
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True) as fetch:
        assert mirror.reached.wait(60)
        os.killpg(fetch.pid, stop_signal)
    assert not TOOL.locate().exists()
    assert stop_signal == signal.SIGKILL or not os.listdir(mirror.cache)
    mirror.open.set()
    home = conda.install(TOOL)
    assert list(mirror.cache.iterdir()) == [home] and (home / "large").stat().st_size == 100_000


@pytest.mark.parametrize("number", ["ENOLCK", "EBADF"])
def test_two_fetches_take_turns_where_a_folder_cannot_be_locked(mirror, number):
    code = f"import errno, fcntl\ndef flock(*_): raise OSError(errno.{number}, '')\n"
    code += f"fcntl.flock = flock\n{INSTALL}"
    command = [sys.executable, "-u", "-c", code]
    mirror.open.clear()
    with subprocess.Popen(command) as first:
        assert mirror.reached.wait(60)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as second:
            line = second.stdout.readline()
            mirror.open.set()
            second.communicate()
    assert "Waiting for another tfop" in line and (first.returncode, second.returncode) == (0, 0)
    assert list(mirror.cache.iterdir()) == [TOOL.locate()] and len(mirror.asked) == 1


def test_a_proxy_that_blocks_the_channel_is_named(mirror, monkeypatch):
    monkeypatch.setenv("TFOP_CONDA_FORGE", "https://127.0.0.1:1")
    monkeypatch.setenv("HTTPS_PROXY", mirror.url)
    with pytest.raises(TfopError, match="the proxy does not let this connection through"):
        conda.install(TOOL)


def test_a_proxy_from_condarc_is_used(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("TFOP_CONDA_FORGE", "http://127.0.0.1:1")
    write(tmp_path, {".condarc": f"proxy_servers:\n  http: {mirror.url}\n"})
    conda.install(TOOL)
    assert mirror.asked == [f"http://127.0.0.1:1/{PATH}"]


@pytest.mark.parametrize(
    "text",
    [
        "channel_alias: https://m.example/",
        "\ufeffchannels:\r\n  - defaults\r\n  - https://m.example/conda-forge/\r\n",
        "channel_alias: https://other.example\ncustom_channels: {conda-forge: https://m.example}",
        "mirrored_channels:\n  conda-forge: [https://m.example/conda-forge]",
    ],
)
def test_a_mirror_in_condarc(mirror, tmp_path, monkeypatch, text):
    monkeypatch.delenv("TFOP_CONDA_FORGE")
    write(tmp_path, {".condarc": text})
    assert mirrors.find_route().channel == "https://m.example/conda-forge"


def test_the_cache_lists_and_cleans_only_what_is_tfops(mirror):
    home = conda.install(TOOL)
    write(mirror.cache, {"tensorflow-2.16/complete": "x" * 3_000_000, "mine/file": ""})
    lines = [line.split() for line in tfop("cache").stdout.splitlines()[:-1]]
    assert lines == [["3", "MB", "tensorflow-2.16"], ["0", "MB", home.name]]
    assert "Removed 3 MB" in tfop("cache", "clean").stdout
    assert os.listdir(mirror.cache) == ["mine"]


def test_without_the_extra_the_message_gives_the_pip_command(mirror, monkeypatch):
    monkeypatch.setattr(sys, "path", [path for path in sys.path if "site-packages" not in path])
    with pytest.raises(TfopError) as error:
        conda.install(TOOL)
    extra = textfiles.read_toml(ROOT / "pyproject.toml")["project"]["optional-dependencies"]
    wanted = [line.partition(";")[0] for line in extra["hermetic"]]
    assert error.value.fix == shlex.join([sys.executable, "-m", "pip", "install", *wanted])
    assert not mirror.asked and not mirror.cache.exists()


@pytest.mark.parametrize("name", tool_bundles.SPECS)
def test_the_lock_has_what_the_specs_name(name):
    bundle = tool_bundles.describe_bundle(name, "linux-64")
    files = [line.rpartition("/")[2] for line in bundle.pinned]
    for package, _, version in (spec.partition(" ") for spec in bundle.specs):
        assert [file for file in files if file.startswith(f"{package}-{version.strip('=.*')}")]
