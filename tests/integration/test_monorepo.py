"""Someone else's monorepo, with an installed tfop alone, on each Bazel."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import helpers
import testbed
from helpers import run, write
from tfop.binary import elf

pytestmark = pytest.mark.bazels

UV = [sys.executable, "-m", "uv", "-q"]
ABSEIL = {
    "WORKSPACE": 'load("@tfop//:repositories.bzl", "tensorflow_abseil")\n',
    "MODULE.bazel": "tensorflow_abseil = "
    'use_repo_rule("@tfop//:repositories.bzl", "tensorflow_abseil")\n',
}
CALL = """
import tensorflow as tf
tf.compat.v1.enable_eager_execution()
import acme.shift, scale
print(float(acme.shift.shift(2.0)), float(scale.scale(2.0)), acme.shift.NOTE)
"""


@pytest.fixture(scope="module")
def tfop_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    run(*UV, "build", "-o", folder, helpers.ROOT)  # The wheel is made from the sdist.
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory, tfop_wheel):
    """tfop from its wheel, on the oldest Python that it supports."""
    folder = tmp_path_factory.mktemp("installed") / "env"
    run(*UV, "venv", "--python", testbed.python("3.9"), folder)
    run(*UV, "pip", "install", "--python", folder, tfop_wheel)
    return folder / "bin/tfop"


def monorepo(folder, setup):
    shutil.copytree(helpers.ROOT / "tests/fixtures/monorepo", folder)
    own = 'workspace(name = "acme")\n' if setup == "WORKSPACE" else 'module(name = "acme")\n'
    return write(folder, {setup: own, ".bazelrc": "build --copt=-DACME\n"})


def adopt(space, tfop, setup, *flags):
    offline = [] if space.version == "9.0.0" else ["--offline"]
    command = ["configure", "--adopt", "--bazel-version", space.version, *offline, *flags]
    run(tfop, *command, cwd=space.root / "acme/shift")
    with (space.root / setup).open("a") as file:
        file.write(ABSEIL[setup] + 'tensorflow_abseil(name = "com_google_absl")\n')
        if setup == "MODULE.bazel":
            file.write('bazel_dep(name = "rules_python", version = "0.22.1")\n')


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("bazel", "setup", "version"),
    [
        ("6.6.0", "WORKSPACE", testbed.OLDEST),
        ("7.7.1", "WORKSPACE", testbed.OLDEST),
        ("7.7.1", "MODULE.bazel", testbed.OLDEST),
        ("8.7.0", "MODULE.bazel", testbed.OLDEST),
        ("9.0.0", "MODULE.bazel", testbed.NEWEST),
    ],
)
def test_two_wheels_from_one_workspace(installed, tmp_path, bazel, setup, version):
    target, cuda = testbed.tensorflow(version), version == testbed.NEWEST
    flags = ["--cuda", "--cuda-path", testbed.cuda(), "--cuda-archs", "80"] if cuda else []
    with helpers.workspace(monorepo(tmp_path / "acme", setup), bazel) as space:
        adopt(space, installed, setup, "--python", target, *flags)
        space.bazel("build", "//...")
        wheels = [
            space.pack(tmp_path / name, "--no-verify", target=f"acme/{name}/wheel")
            for name in ("shift", "scale")
        ]
    python = helpers.overlay(tmp_path / "env", target)
    run(python, "-m", "pip", "install", "-q", "--no-index", *wheels)
    assert helpers.call(python, CALL).stdout.strip() == "5.0 6.0 a data file"
    site = helpers.site_of(python)
    shift = elf.Library(site / "acme/shift/_shift.so")
    assert (
        shift.runpath == ["$ORIGIN/../../common"] and bool(shift.read_section(".nv_fatbin")) == cuda
    )
    assert elf.Library(site / "scale/_scale.so").runpath == ["$ORIGIN/../acme_scale.libs"]
    for wheel in wheels:
        assert re.findall("Requires-Dist: (.*)", helpers.wheel_metadata(wheel)) == [
            f"tensorflow=={version}.*"
        ]
        assert not any(b"_solib" in data for data in helpers.wheel_files(wheel).values())


def test_tfops_wheel_carries_every_template(tfop_wheel):
    packed = {name.removeprefix("tfop/data/") for name in helpers.wheel_files(tfop_wheel)}
    templates = [*helpers.ROOT.glob("*.tmpl"), *(helpers.ROOT / "third_party").rglob("*")]
    assert {str(p.relative_to(helpers.ROOT)) for p in templates if p.is_file()} <= packed


def test_a_stub_never_shadows_the_users_repository(oldest):
    files = {
        "WORKSPACE": 'load("//:deps.bzl", "deps")\ndeps()\n',
        "BUILD": "",
        "deps.bzl": "def deps():\n"
        '    native.local_repository(name = "rules_python", path = "own")\n',
        "own/WORKSPACE": "",
        "own/BUILD": 'filegroup(name = "mine")',
    }
    with helpers.warm_workspace(files, "7.7.1") as space:
        space.configure(oldest, "--adopt", "--offline")
        assert "//:mine" in space.bazel("query", "@rules_python//:all").stdout


@pytest.mark.matrix
def test_the_remote_cache_follows_tensorflow_and_not_its_place(
    http_cache, tmp_path, oldest, newest
):
    def compiles(space, python):
        """Returns, for each compile, whether the cache had it."""
        space.env["PATH"] = f"{Path(python).parent}:{os.environ['PATH']}"
        space.configure(python)
        log = space.root / "log.json"
        target = "//tensorflow_zero_out:_zero_out_ops.so"
        space.bazel("build", http_cache, f"--execution_log_json_file={log}", target, env=space.env)
        actions = [part for part in log.read_text().split("}{") if '"CppCompile"' in part]
        assert len(actions) == 5  # Two sources, the stub library and the two precompiled headers.
        return ['"cacheHit": true' in action for action in actions]

    with helpers.workspace(helpers.copy_samples(tmp_path / "first"), cache=False) as space:
        assert compiles(space, oldest) == [False] * 5
    with helpers.workspace(helpers.copy_samples(tmp_path / "second"), cache=False) as space:
        assert compiles(space, helpers.copy_of_oldest(tmp_path / "mövéd 漢")) == [True] * 5
        assert compiles(space, newest) == [False] * 5
