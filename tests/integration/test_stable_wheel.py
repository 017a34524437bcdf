"""A stable library through Bazel, the packager, the loader and the doctor."""

import json
import shutil

import pytest

import testbed
from helpers import (
    append,
    call,
    doctor,
    findings,
    install,
    overlay,
    refused,
    replace,
    run,
    tfop,
    wheel_files,
    wheel_metadata,
    workspace,
    write,
)

CALL = "import ops; print(ops.twice([1.5]).numpy(), ops.twice_op.library.ops.twice.__doc__)"
HELPER = """
cc_library(
    name = "helper",
    srcs = ["helper.cc"],
    copts = ["-std=c++11"],
    deps = ["@local_config_tf//:tf_header_lib", "@local_config_tf//:libtensorflow_framework"],
    alwayslink = True,
    tags = ["manual"],
)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, newest):
    """Its op's definition lies in a plain cc_library, which names TensorFlow's own headers."""
    root = tmp_path_factory.mktemp("stable") / "ops"
    tfop("new", root, "--op", "Twice", "--stable-abi", "--python", newest)
    folder = root / "ops/twice_op"
    (folder / "op.cc").rename(folder / "helper.cc")
    replace(folder / "helper.cc", "    .SetShapeFn", '    .Doc("Doubles it.")\n    .SetShapeFn')
    replace(folder / "BUILD", '        "op.cc",\n    ],', '    ],\n    deps = [":helper"],')
    append(folder / "BUILD", HELPER)
    append(folder / "helper.cc", '#include "tensorflow/core/platform/env.h"\n')  # It gets a stub.
    with workspace(root) as space:
        space.configure(newest, "--hermetic")
        space.bazel("test", "//...")
        space.wheel = space.pack(root.parent / "dist")
        yield space


@pytest.fixture
def copy(project, tmp_path, newest):
    """The same project in a workspace of its own, for a test that changes it."""
    ignored = shutil.ignore_patterns(".tfop", "bazel-*")
    with workspace(shutil.copytree(project.root, tmp_path / "ops", ignore=ignored)) as space:
        space.configure(newest, "--hermetic")
        yield space


def test_the_wheel_admits_every_release_from_2_9(project):
    assert "Requires-Dist: tensorflow<3,>=2.9\n" in wheel_metadata(project.wheel)
    files = wheel_files(project.wheel)
    record = json.loads(files["ops/twice_op/_tfop_build.json"])
    assert record["format"] == 1 and record["builds"][0]["stable_abi"]
    assert any(b"Doubles it." in data for name, data in files.items() if name.endswith(".pyi"))


@pytest.mark.parametrize(
    "version",
    [
        pytest.param(version, marks=[] if version == testbed.NEWEST else pytest.mark.matrix)
        for version in testbed.STABLE_MATRIX
    ],
)
def test_one_wheel_runs_on_every_release(project, version, tmp_path):
    base = testbed.tensorflow(version)
    printed = call(install(project.wheel, base, tmp_path / "env"), CALL).stdout
    assert printed.startswith("[3.] Doubles it.")
    assert doctor(base, project.wheel, code=0)["libraries"][0]["built_for"] == "2.9 or newer"


@pytest.mark.matrix
def test_the_loader_and_the_doctor_refuse_2_8(project, tmp_path):
    base = testbed.tensorflow("2.8")
    python = overlay(tmp_path / "env", base)
    run(python, "-m", "pip", "install", "-q", "--no-deps", project.wheel)
    assert "built for TensorFlow 2, from 2.9 on" in call(python, CALL, code=1).stderr
    assert "2.9 or newer" in findings(doctor(base, project.wheel))["other-tensorflow"]["cause"]


@pytest.mark.matrix
def test_for_several_releases_it_is_built_once(copy, tmp_path):
    pythons = [f"--python={testbed.tensorflow(version)}" for version in ("2.9", "2.20")]
    printed = copy.tfop("wheel", *pythons, "-o", tmp_path).stdout
    assert printed.count("Building for") == 1 and printed.count("Loading the wheel") == 2
    assert "tensorflow<3,>=2.9" in wheel_metadata(next(tmp_path.glob("*.whl")))


@pytest.mark.matrix
def test_a_mixed_wheel_keeps_its_pin(copy, tmp_path):
    copy.tfop("add-op", "Other")
    copy.bazel("build", "build_pip_pkg")
    wheel = copy.pack(tmp_path)
    assert (
        "tensorflow==2.22.*" in wheel_metadata(wheel) and "_other.so is not stable" in copy.packed
    )
    assert b'"stable_abi": true' not in wheel_files(wheel)["ops/twice_op/_tfop_build.json"]


@pytest.mark.matrix
def test_mistakes_name_the_switch(copy, oldest):
    rules = """load("@tfop//:defs.bzl", "custom_op_library")
custom_op_library(name = "absent", srcs = ["absent.cc"], stable_abi = True)
XLA = "@local_config_tf//:xla"
custom_op_library(name = "xla", srcs = ["empty.cc"], stable_abi = True, deps = [XLA])
"""
    absent = (
        '#include "tensorflow/core/lib/io/path.h"\nauto join = tensorflow::io::JoinPath("a");\n'
    )
    write(copy.root / "bad", {"BUILD": rules, "absent.cc": absent, "empty.cc": ""})
    log = copy.bazel("build", "-k", "//bad:all", code=1).stderr
    assert "these headers are empty: tensorflow/core/lib/io/path.h" in log
    assert "[not-stable]" in log and "libtensorflow_cc" in log
    copy.configure(oldest, "--hermetic")
    assert "needs TensorFlow 2.9 or newer" in copy.bazel("build", "//bad:absent", code=1).stderr
    assert "no GPU kernels" in refused("add-op", "A", "--stable-abi", "--cuda", cwd=copy.root)


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("bazel", "flags"), [("6.6.0", []), ("7.7.1", ["--bzlmod"]), ("9.0.0", [])]
)
def test_other_bazels(tmp_path, bazel, flags):
    tfop("new", tmp_path / "ops", "--stable-abi")
    with workspace(tmp_path / "ops", bazel) as space:
        space.configure(testbed.tensorflow("2.9"), *flags)
        assert space.compiled("//...") == ["framework_stub.c", "kernel.cc", "op.cc"]
        assert "tensorflow<3,>=2.9" in wheel_metadata(space.pack(tmp_path / "dist"))
