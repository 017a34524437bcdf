"""A wheel is that of one build, of the configuration that was meant, and says what it is."""

import dataclasses
import fcntl
import json
import os
import shutil
import subprocess
import sys
import threading

import pytest

import helpers
import testbed
from helpers import append, run, wheel_files, write
from tfop import api
from tfop.workspace import state

pytestmark = pytest.mark.shipping

FILES = {
    "BUILD": """
load("@tfop//:defs.bzl", "custom_op_library", "op_py_library", "op_wheel")
custom_op_library(name = "pkg/op", srcs = ["op.cc"], allow_empty = True)
op_py_library(name = "package", srcs = ["pkg/__init__.py"], ops = ["pkg/op"])
op_wheel(name = "build_pip_pkg", pyproject = "pyproject.toml", deps = ["package"])
""",
    "op.cc": "int first;\n",
    "pkg/__init__.py": "",
    "pyproject.toml": '[project]\nname = "pkg"\nversion = "0.1.0"\n',
}
QUICK = ["--no-verify", "--no-repair"]


@pytest.fixture
def space(space, oldest):
    write(space.root, FILES)
    space.configure(oldest)
    return space


def test_edits_since_the_last_good_build_are_refused(space, tmp_path):
    def refusal():
        message = run(space.root / "bazel-bin/build_pip_pkg", tmp_path / "no", code=1).stderr
        assert "Run `bazel build`" in message and not list(tmp_path.glob("no/*"))
        return message

    space.bazel("build", "build_pip_pkg")
    append(space.root / "pkg/__init__.py", "EDITED = True\n")
    append(space.root / "op.cc", "int second\n")
    assert "pkg/__init__.py changed after the last good build" in refusal()
    space.bazel("build", "build_pip_pkg", code=1)
    refusal()
    append(space.root / "op.cc", ";\n")
    space.bazel("build", "build_pip_pkg")
    files = wheel_files(space.pack(tmp_path / "yes", *QUICK))
    assert b"second" in files["pkg/op.so"] and b"EDITED" in files["pkg/__init__.py"]

    append(space.root / "op.cc", "int third;\n")
    space.bazel("build", "pkg/op")
    assert "pkg/op.so changed" in refusal()
    space.bazel("build", "build_pip_pkg")
    helpers.replace(space.root / "pyproject.toml", "0.1.0", "0.2.0")
    assert "pyproject.toml changed" in refusal()


@pytest.mark.matrix
def test_an_unoptimised_wheel_says_so(space, tmp_path):
    for index, flag in enumerate(["--config=dev", "--copt=-O0", "--config=pch"]):
        space.bazel("build", flag, "build_pip_pkg")
        result = run(space.root / "bazel-bin/build_pip_pkg", tmp_path / str(index), *QUICK)
        (wheel,) = tmp_path.glob(f"{index}/*.whl")
        version = "0.1.0" if flag == "--config=pch" else "0.1.0+debug"
        assert wheel.name.startswith(f"pkg-{version}-")
        assert f"Version: {version}\n" in helpers.wheel_metadata(wheel)
        assert ("not optimised" in result.stderr) == ("+" in version)


@pytest.mark.matrix
def test_a_second_build_waits_and_each_gets_its_own_tensorflow(space, tmp_path, oldest, newest):
    lock = os.open(space.root, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)  # So that both start together.
    builds = {
        version: subprocess.Popen(
            [sys.executable, "-m", "tfop", "wheel", *QUICK, "--python", python, "-o", version],
            cwd=space.root,
            stderr=subprocess.PIPE,
            text=True,
        )
        for version, python in {"1.15": oldest, "2.22": newest}.items()
    }
    watchdog = threading.Timer(60, os.close, [lock])
    watchdog.start()
    first_lines = [build.stderr.readline() for build in builds.values()]
    watchdog.cancel()
    os.close(lock)
    assert all("Waiting for another tfop" in line for line in first_lines)
    for version, build in builds.items():
        log = build.communicate()[1]
        assert build.returncode == 0, log
        (wheel,) = space.root.glob(f"{version}/*.whl")
        assert f"tensorflow=={version}.*" in helpers.wheel_metadata(wheel)
        soname = f"libtensorflow_framework.so.{version[0]}"
        assert soname.encode() in wheel_files(wheel)["pkg/op.so"]


@pytest.mark.matrix
def test_going_back_to_a_tensorflow_recompiles_nothing(space, oldest, newest, tmp_path):
    # With a disk cache, Bazel would list each action that it only looks up there again.
    ignored = shutil.ignore_patterns(".tfop", "bazel-*")
    root = shutil.copytree(space.root, tmp_path / "ops", ignore=ignored)
    with helpers.workspace(root, cache=False) as own:
        own.tfop("wheel", *QUICK, "--python", newest, "--python", oldest)
        for python in (oldest, newest):
            own.configure(python)
            assert own.compiled("build_pip_pkg") == []


def test_a_wheel_is_of_what_was_configured_unless_told_otherwise(space, tmp_path, newest):
    def architectures(*flags):
        folder = tmp_path / "_".join(["out", *flags])
        space.tfop("wheel", *QUICK, "-o", folder, *flags)
        (wheel,) = folder.glob("*.whl")
        (build,) = json.loads(wheel_files(wheel)["_tfop_build.json"])["builds"]
        return build["cuda"] and build["cuda"]["architectures"]

    space.configure(newest, "--cuda", "--cuda-path", testbed.cuda(), "--cuda-archs", "80")
    before = state.read_tree(space.root / ".tfop/current")
    assert architectures() == ["sm_80"]
    assert architectures("--no-cuda") is None
    assert state.read_tree(space.root / ".tfop/current") == before


@pytest.mark.matrix
def test_a_wheel_that_is_killed_leaves_the_configuration(space, newest):
    before = state.read_tree(space.root / ".tfop/current")
    command = [sys.executable, "-u", "-m", "tfop", "wheel", *QUICK, "--python", newest]
    with subprocess.Popen(
        command, cwd=space.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as build:
        assert any(b"Building for TensorFlow 2.22" in line for line in build.stdout)
        build.terminate()
    assert state.read_tree(space.root / ".tfop/current") == before
    space.bazel("build", "build_pip_pkg")
    assert "tensorflow==1.15.*" in helpers.wheel_metadata(space.pack(space.root / "out", *QUICK))


@pytest.mark.matrix
def test_a_wheel_for_two_tensorflows_refuses_a_load_by_path(space, oldest, newest):
    append(space.root / "op.cc", '#include "tensorflow/core/framework/op.h"\nREGISTER_OP("Mine");')
    lazy = "def load():\n    return tf.load_op_library(__path__[0] + '/op.so')\n"
    append(space.root / "pkg/__init__.py", f"import tensorflow as tf\n{lazy}")
    message = space.tfop("wheel", *QUICK, "--python", newest, "--python", oldest, code=1).stderr
    assert "pkg/__init__.py:3 loads an op library by its path" in message
    assert not list(space.root.glob("dist/*"))


def test_the_api_returns_records_and_prints_nothing(space, tmp_path, oldest, capfd):
    append(space.root / "op.cc", '#include "tensorflow/core/framework/op.h"\nREGISTER_OP("Mine");')
    events, settings = [], api.Settings(python=oldest)
    configured = api.configure(space.root, settings)
    assert (configured.tensorflow.version, configured.changed) == ("1.15.5", False)
    wheel = api.build_wheel(space.root, output=tmp_path / "out", progress=events.append)
    assert wheel.ops == {"1.15.5": ["Mine"]} and wheel.path.parent == tmp_path / "out"
    assert api.Event("step", "Building for TensorFlow 1.15.5") in events
    assert api.audit(wheel.path, settings).sound
    assert "wrong-soname" in [finding.code for finding in api.audit([wheel.path]).findings]
    with pytest.raises(dataclasses.FrozenInstanceError):
        wheel.path = None
    append(space.root / "op.cc", "\n#error misspelt")
    with pytest.raises(api.TfopError) as error:
        api.build_wheel(space.root)
    assert "#error misspelt" in error.value.cause and error.value.fix
    assert capfd.readouterr() == ("", "")
