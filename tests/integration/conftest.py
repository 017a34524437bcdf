import os
import subprocess
import time
from pathlib import Path

import pytest

import bazel_servers
import helpers
import provide
import testbed
from helpers import write

os.environ["TFOP_BAZEL"] = str(testbed.bazel())

# A worker takes whole files in this order, and the rest after them. So the quick files come last,
# and both workers finish together.
SLOW_FILES = """guides develop projects stable_wheel jit stable_abi samples targets packager serving
old_code direct_build hermetic remote_execution debugging production opcheck run_tests release
doctor cuda build_check monorepo environments next_tensorflow in_place upgrade rebuilds
installed_tests"""
PARTS = {"bazels", "platforms", "releases", "shipping", "tools"}


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    # This comes before `-m` selects, since a test without a part would be left out of each.
    for item in items:
        marks = {mark.name for mark in item.iter_markers()}
        if "matrix" in marks and "nightly" not in marks and len(marks & PARTS) != 1:
            raise pytest.UsageError(f"{item.nodeid} needs exactly one mark of {sorted(PARTS)}.")
    yield
    if hasattr(config, "workerinput"):
        folder = Path(__file__).parent
        ranks = {folder / f"test_{name}.py": rank for rank, name in enumerate(SLOW_FILES.split())}
        items.sort(key=lambda item: ranks.get(item.path, len(ranks)))


@pytest.fixture(scope="session")
def newest():
    return testbed.tensorflow(testbed.NEWEST)


@pytest.fixture(scope="session")
def oldest():
    """Most tests of behaviour use this one: it compiles and imports in half the time."""
    return testbed.tensorflow(testbed.OLDEST)


@pytest.fixture(scope="session", autouse=True)
def worker_folder(tmp_path_factory):
    folder = helpers.worker_folder = tmp_path_factory.getbasetemp()
    helpers.run_folder = folder.parent if os.environ.get("PYTEST_XDIST_WORKER") else folder
    yield folder
    bazel_servers.expunge(folder)


@pytest.fixture(scope="module", autouse=True)
def no_server_is_left(worker_folder, request):
    yield
    left = bazel_servers.expunge(worker_folder, keep=helpers.warm_folders)
    assert not left, f"{request.path.name} left Bazel running. Use helpers.workspace for: {left}"


@pytest.fixture(scope="session")
def caching_bazel(worker_folder):
    return helpers.caching_bazel()


@pytest.fixture
def space():
    """An empty workspace, whose server is running already."""
    with helpers.warm_workspace() as workspace:
        yield workspace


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
