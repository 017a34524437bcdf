import os
import subprocess
import time

import pytest

import provide
import testbed
from helpers import write

os.environ["TFOP_BAZEL"] = str(testbed.bazel())


@pytest.fixture(scope="session")
def newest():
    return testbed.tensorflow(testbed.NEWEST)


@pytest.fixture(scope="session")
def oldest():
    """Most tests of behaviour use this one: it compiles and imports in half the time."""
    return testbed.tensorflow(testbed.OLDEST)


@pytest.fixture(scope="session")
def caching_bazel(tmp_path_factory):
    """A Bazel whose workspaces share their compiles, so that each test can afford its own."""
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if os.environ.get("PYTEST_XDIST_WORKER") else folder
    (folder / "cache.bazelrc").write_text(f"build --disk_cache={shared}/disk-cache\n")
    real = testbed.bazel()
    return provide.write_script(
        folder / "caching/bazel",
        f'[ "$1" != --version ] || exec {real} "$1"\n'
        f'exec {real} --bazelrc={folder}/cache.bazelrc "$@"',
    )


@pytest.fixture
def http_cache(tmp_path):
    """A real HTTP cache on loopback."""
    port = provide.find_free_port()
    folder = tmp_path / "nginx"
    kinds = ("client_body", "fastcgi", "proxy", "scgi", "uwsgi")
    config = f"""daemon off; master_process off; pid {folder}/pid; events {{}}
    http {{ access_log off; {"".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
      server {{ listen 127.0.0.1:{port}; root {folder}/data; client_max_body_size 0;
        dav_methods PUT; create_full_put_path on; }} }}"""
    user = "user root;" if os.geteuid() == 0 else ""
    write(folder, {"nginx.conf": user + config, "data/.keep": ""})
    command = [testbed.find_tool("nginx"), "-e", folder / "log", "-c", folder / "nginx.conf"]
    with subprocess.Popen(command) as server:
        for _ in range(100):
            if (folder / "pid").exists():
                break
            time.sleep(0.1)
        yield f"--remote_cache=http://127.0.0.1:{port}"
        server.terminate()
