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

pytestmark = pytest.mark.shipping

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
READS_CONSTANT = """[](tensorflow::shape_inference::InferenceContext* c) {
  c->set_output(0, c->input_tensor(0) ? c->input(0) : c->UnknownShape());
  return tensorflow::Status();
}"""
# A second wheel, with the stable package and one that has an ordinary library.
MIXED = {
    "BUILD": """
load("@tfop//:defs.bzl", "custom_op_library", "op_py_library", "op_py_test", "op_wheel")
custom_op_library(name = "_plain.so", srcs = ["plain.cc"], allow_empty = True)
op_py_library(name = "plain", srcs = ["__init__.py"], ops = [":_plain.so"])
op_py_test(name = "all_test", srcs = ["all_test.py"], deps = [":plain", "//ops"])
op_wheel(name = "mixed", pyproject = "project.toml", deps = [":plain", "//ops"])
op_py_library(name = "direct", srcs = ["direct.py"], data = ["//ops/twice_op:_twice.so"])
op_wheel(name = "without_loader", pyproject = "project.toml", deps = [":direct"])
""",
    "direct.py": 'import tensorflow as tf\nops = tf.load_op_library("_twice.so")\n',
    "plain.cc": '#include "tensorflow/core/framework/op.h"\nREGISTER_OP("Plain");\n',
    "project.toml": '[project]\nname = "mixed"\nversion = "1"\n',
    "__init__.py": "from ._tfop_loader import load_all\n",
    "all_test.py": """import unittest, plain
class Test(unittest.TestCase):
    def test_all(self):
        modules = plain.load_all()
        assert modules["../ops/twice_op/_twice.so"].twice and modules["_plain.so"].plain
""",
}
SAVE = """
import tensorflow as tf
model = tf.Module()
model.run = tf.function(ops.twice, input_signature=[tf.TensorSpec([1])])
tf.saved_model.save(model, "model")
"""
LOAD_ALL = """
import plain
modules = plain.load_all()
print(list(modules), modules["../ops/twice_op/_twice.so"].twice([1.5]).numpy())
import ops
print(list(ops.twice_op._tfop_loader.load_all()), ops.twice([2.5]).numpy())
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, newest):
    """Its op's definition lies in a plain cc_library, which names TensorFlow's own headers."""
    root = tmp_path_factory.mktemp("stable") / "ops"
    tfop("new", root, "--op", "Twice", "--stable-abi", "--python", newest)
    folder = root / "ops/twice_op"
    (folder / "op.cc").rename(folder / "helper.cc")
    replace(folder / "helper.cc", "    .SetShapeFn", '    .Doc("Doubles it.")\n    .SetShapeFn')
    replace(folder / "helper.cc", "tensorflow::shape_inference::UnchangedShape", READS_CONSTANT)
    (folder / "gpu.cu.cc").write_text("#error Without CUDA, nothing compiles this.\n")
    replace(folder / "BUILD", "stable_abi = True,", 'stable_abi = True, cuda_srcs = ["gpu.cu.cc"],')
    replace(folder / "BUILD", '        "op.cc",\n    ],', '    ],\n    deps = [":helper"],')
    append(folder / "BUILD", HELPER)
    append(folder / "helper.cc", '#include "tensorflow/core/platform/env.h"\n')  # It gets a stub.
    write(root / "plain", MIXED)
    with workspace(root) as space:
        space.configure(newest, "--hermetic")
        space.bazel("test", "//...")
        space.wheel = space.pack(root.parent / "dist")
        yield space


@pytest.fixture(scope="module")
def second():
    return testbed.tensorflow(testbed.SECOND_STABLE)


@pytest.fixture(scope="module")
def mixed(project, second, newest, tmp_path_factory):
    """The mixed wheel for two releases, and what the packager said."""
    folder = tmp_path_factory.mktemp("mixed")
    flags = ["--python", newest, "--python", second, "--wheel-target=//plain:mixed"]
    printed = project.tfop("wheel", *flags, "-o", folder).stdout
    return next(folder.glob("*.whl")), printed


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


def test_a_mixed_wheel_stores_a_stable_library_once(mixed):
    wheel, printed = mixed
    files = wheel_files(wheel)
    assert sorted(name for name in files if name.endswith(".so")) == [
        f"mixed.tfop/tf{testbed.SECOND_STABLE}-abi1/plain/_plain.so",
        f"mixed.tfop/tf{testbed.NEWEST}-abi1/plain/_plain.so",
        "ops/twice_op/_twice.so",
    ]
    assert printed.count("plain/_plain.so is not stable") == 1 and "_twice.so is not" not in printed
    stub = files["ops/twice_op/_tfop_loader.pyi"]
    assert b"def load_all(" in stub and b'Literal["_twice.so"]' in stub
    assert b'Literal["_plain.so"]' in files["plain/_tfop_loader.pyi"]
    parts = sorted(name for name in files if name.startswith("plain/_tfop_loader_"))
    assert parts == ["plain/_tfop_loader_copies.py", "plain/_tfop_loader_stable.py"]


@pytest.mark.parametrize("version", [testbed.SECOND_STABLE, testbed.NEWEST])
def test_load_all_gives_one_stable_binary_to_two_releases(mixed, version, tmp_path):
    python = install(mixed[0], testbed.tensorflow(version), tmp_path / "env")
    assert call(python, LOAD_ALL).stdout.splitlines() == [
        "['../ops/twice_op/_twice.so', '_plain.so'] [3.]",
        "['_twice.so', '../../plain/_plain.so'] [5.]",
    ]


def test_a_stable_library_loads_where_the_ordinary_one_does_not(project, second, tmp_path):
    project.bazel("build", "//plain:mixed")
    wheel = project.pack(tmp_path, "--no-verify", target="plain/mixed")
    assert f"=={testbed.NEWEST}.*" in wheel_metadata(wheel)
    python = overlay(tmp_path / "env", second)
    run(python, "-m", "pip", "install", "-q", "--no-index", "--no-deps", wheel)
    result = call(python, CALL + SAVE + "import plain; plain.load_all()", code=1, cwd=tmp_path)
    assert result.stdout.startswith("[3.] Doubles it.")
    assert f"ImportError: plain was built for TensorFlow {testbed.NEWEST}" in result.stderr
    report = doctor(second, wheel)
    assert "other-tensorflow" in findings(report) and "_twice.so" in report["facts"]["Stable"]
    tfop("bundle", "model", wheel, "--python", second, "-o", "bundle", cwd=tmp_path)
    assert (tmp_path / "bundle/ops/twice_op/_twice.so").is_file()


def test_the_packager_and_the_doctor_say_that_a_plain_load_loses_shapes(project, newest, tmp_path):
    project.bazel("build", "//plain:without_loader")
    printed = run(project.root / "bazel-bin/plain/without_loader", tmp_path, "--no-verify").text
    assert "[shapes-lost]" in printed and "plain/direct.py:2" in printed
    assert "shapes-lost" in findings(doctor(newest, *tmp_path.glob("*.whl")))


@pytest.mark.parametrize(
    "version",
    [testbed.SECOND_STABLE, *(pytest.param(v, marks=pytest.mark.matrix) for v in ("2.9", "conda"))],
)
def test_one_wheel_runs_on_other_releases(project, version, tmp_path):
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
    with workspace(tmp_path / "ops", bazel, cache=False) as space:
        space.configure(testbed.tensorflow("2.9"), *flags)
        assert space.compiled("//...").count("kernel.cc") == 1  # Not as an ordinary source too.
        wheel = space.pack(tmp_path / "dist", "--no-verify", "--no-repair")  # The build loaded it.
    assert "tensorflow<3,>=2.9" in wheel_metadata(wheel)
