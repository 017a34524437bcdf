"""Which Bazel tfop configures for, and what a build says when another one runs."""

import json

import pytest

import helpers
import newer_bazels
import provide
import testbed
from helpers import refused, tfop, write

pytestmark = pytest.mark.bazels


@pytest.fixture
def env(tmp_path):
    """The real bazelisk, behind a wrapper that does not name it, with nowhere to download from."""
    (tmp_path / "launcher").symlink_to(testbed.bazelisk())
    wrapper = provide.write_script(tmp_path / "bazel", f'exec {tmp_path}/launcher "$@"')
    (tmp_path / "ws").mkdir()
    return {
        "TFOP_BAZEL": wrapper,
        "HOME": tmp_path,
        "BAZELISK_HOME": tmp_path / "downloads",
        "BAZELISK_BASE_URL": "http://127.0.0.1:9",
        "PYTHON_BIN_PATH": testbed.tensorflow(testbed.OLDEST),
    }


def chosen(tmp_path, env):
    answer = tfop("configure", "--dry-run", "--json", cwd=tmp_path / "ws", env=env)
    return json.loads(answer.stdout)["bazel"]["version"]


def test_bazelisk_s_order(tmp_path, env):
    assert chosen(tmp_path, env) == "8.7.0"
    for name, text, version in [
        ("ws/.bazelversion", "\ufeff7.4.1\r\n", "7.4.1"),
        (".bazeliskrc", "USE_BAZEL_VERSION=acme/6.5.0", "6.5.0"),
        ("ws/.bazeliskrc", "#USE_BAZEL_VERSION=7.0.0\r\n USE_BAZEL_VERSION = 8.*\r\n", "8.*"),
    ]:
        write(tmp_path, {name: text})
        assert chosen(tmp_path, env) == version
    assert chosen(tmp_path, env | {"USE_BAZEL_VERSION": "9.x"}) == "9.x"
    assert not (tmp_path / "downloads").exists()


def test_a_workspace_of_the_users_without_a_pin_gets_one_that_reads_it(tmp_path, env):
    root = write(tmp_path / "ws", {"WORKSPACE": 'workspace(name = "mine")\n'})
    assert ".bazelversion:\n\n    7.7.1" in refused("configure", cwd=root, env=env)
    assert "7.7.1 with WORKSPACE" in tfop("configure", "--adopt", cwd=root, env=env).stdout
    assert (root / ".bazelversion").read_text() == "7.7.1\n"


@pytest.mark.matrix
def test_a_name_that_tells_no_version_is_asked_about(tmp_path, env):
    named = {"USE_BAZEL_VERSION": provide.conda_bazel("6.6.0")}
    assert chosen(tmp_path, env | named) == "6.6.0"
    commit = {"USE_BAZEL_VERSION": "7" * 40}
    message = refused("configure", cwd=tmp_path / "ws", env=env | commit)
    assert "Cannot tell which Bazel `777" in message and "could not download" in message


def test_a_plain_bazel_decides_whatever_its_wrapper_mentions(tmp_path, env):
    script = f'# No bazelisk here.\nexec {provide.conda_bazel("6.6.0")} "$@"'
    provide.write_script(tmp_path / "bazel", script)
    assert chosen(tmp_path, env | {"USE_BAZEL_VERSION": "latest"}) == "6.6.0"


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("configured", "running", "code"),
    [
        ("7.7.1", "8.7.0", 2),
        ("6.6.0", "9.0.0", 2),
        ("8.x", "6.6.0", 2),
        ("8.x", "7.7.1", 1),
        ("8.x", "9.0.0", 48),
        ("9.x", "6.6.0", 1),
        ("7.x", "6.6.0", 0),
        ("9.x", "8.7.0", 0),
    ],
)
def test_another_bazel_says_so_first(tmp_path, oldest, configured, running, code):
    if (configured, running) == ("9.x", "8.7.0"):  # A build for Bazel 9 is never offline.
        running = newer_bazels.bazel(running)
    with helpers.workspace(helpers.copy_samples(tmp_path), running) as space:
        space.tfop("configure", "--python", oldest, "--bazel-version", configured)
        log = space.bazel("build", "--nobuild", "//...", code=code).stderr
    assert (
        "Run configure again"
        in log.split("ERROR")[:2][-1 if configured == "8.x" or code == 1 else 0]
    )
