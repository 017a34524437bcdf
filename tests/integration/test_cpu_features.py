"""A wheel that needs a newer CPU says so on an older one, which QEMU plays."""

import json
import sys

import pytest

import helpers
import testbed
from helpers import run, write

pytestmark = pytest.mark.platforms

OP = """#include "tensorflow/core/framework/op.h"
REGISTER_OP("SumOf@").Output("y: int32");
int Sum(const int*, int);
int Use(const int* values) { return Sum(values, 64); }
"""
SUM = "int Sum(const int* v, int n) { int sum = 0; while (n--) sum += v[n] * v[n]; return sum; }"
RULES = """
load("@tfop//:defs.bzl", "custom_op_library", "op_py_library", "op_wheel")
cc_library(name = "sum", srcs = ["sum.cc"], copts = ["-mavx2", "-mfma"])
custom_op_library(name = "_op.so", srcs = ["op.cc"], deps = [":sum"], cpu_dispatch = {})
op_py_library(name = "package", srcs = ["__init__.py"], ops = [":_op.so"])
op_wheel(name = "wheel", pyproject = "project.toml", deps = [":package"])
"""


def on_cpu(model, *command, **options):
    return run(testbed.find_tool("qemu-x86_64"), "-cpu", model, *command, **options)


@pytest.fixture(
    scope="module", params=["--no-hermetic", pytest.param("--hermetic", marks=pytest.mark.matrix)]
)
def packed(request, tmp_path_factory, oldest):
    """Each package's wheel, and the packager's warnings."""
    folder, wheels = tmp_path_factory.mktemp("cpu"), {}
    with helpers.warm_workspace() as space:
        for name in ("eager", "careful"):
            files = {"BUILD": RULES.format(name == "careful"), "sum.cc": SUM}
            files["op.cc"] = OP.replace("@", name)
            files["__init__.py"] = "from ._tfop_loader import load\nload('_op.so')"
            files["project.toml"] = f'[project]\nname = "{name}"\nversion = "1"'
            write(space.root / name, files)
        space.configure(oldest, request.param)
        space.bazel("build", "//...")
        for name in ("eager", "careful"):
            warnings = run(space.root / f"bazel-bin/{name}/wheel", folder, "--no-verify").stderr
            wheels[name] = next(folder.glob(f"{name}-*.whl")), warnings
    return wheels


def test_the_packager_names_the_features(packed):
    assert "runs only on CPUs with avx2, fma." in packed["eager"][1]
    assert "CPU" not in packed["careful"][1]


def test_the_loader_refuses_an_older_cpu_unless_the_library_dispatches(packed, oldest, tmp_path):
    python = helpers.install(packed["eager"][0], oldest, tmp_path)
    run(python, "-m", "pip", "install", "-q", "--no-index", packed["careful"][0])
    result = on_cpu("IvyBridge", python, "-Ic", "import careful; print('in'); import eager", code=1)
    assert result.stdout == "in\n"
    assert "compiled for a CPU with avx2, fma, which this one lacks" in result.stderr


@pytest.mark.parametrize(
    ("model", "name", "codes"),
    [
        ("IvyBridge", "eager", ["cpu-too-old"]),
        ("IvyBridge", "careful", []),
        ("Haswell", "eager", []),
    ],
)
def test_the_doctor_asks_the_cpu(packed, oldest, model, name, codes):
    doctor = [sys.executable, "-m", "tfop", "doctor", "--json", "--python", oldest]
    answer = on_cpu(model, *doctor, packed[name][0], code=len(codes)).stdout
    assert list(helpers.findings(json.loads(answer)["reports"][0])) == codes


@pytest.mark.matrix
def test_a_library_from_tfop_build_brings_its_features_into_the_wheel(space, tmp_path, oldest):
    rules = [line for line in RULES.splitlines() if line.startswith(("load", "op_"))]
    files = {"BUILD": "\n".join(rules), "op.cc": OP.replace("@", ""), "sum.cc": SUM}
    files |= {"__init__.py": "", "project.toml": '[project]\nname = "prebuilt"\nversion = "1"'}
    words = ["op.cc", "sum.cc", "--copt=-mavx2", "-o", "_op.so", "--python", oldest]
    helpers.tfop("build", *words, cwd=write(space.root / "prebuilt", files))
    space.configure(oldest)
    space.bazel("build", "//prebuilt:wheel")
    wheel = space.pack(tmp_path / "out", "--no-verify", target="prebuilt/wheel")
    (build,) = json.loads(helpers.wheel_files(wheel)["prebuilt/_tfop_build.json"])["builds"]
    assert build["libraries"][0]["cpu_features"] == ["avx2"]
