"""Mistakes with protos, extensions and XLA kernels each get their own cause."""

import os

import pytest

import helpers
import testbed
from helpers import run, tfop, write

PROTO = 'syntax = "proto3";\n{}\nmessage {} {{}}\n'
FILES = {
    "BUILD": """
load("@tfop//:defs.bzl", "custom_op_library", "op_proto_library", "op_py_extension")
load("@tfop//:defs.bzl", "op_py_library")
op_proto_library(name = "saved", srcs = ["src/p/my-file.proto"], import_root = "src")
op_proto_library(name = "undeclared", srcs = ["undeclared.proto"])
op_proto_library(name = "invalid", srcs = ["invalid.proto"])
op_py_extension(name = "misnamed", srcs = ["module.c"])
op_py_extension(name = "incomplete", srcs = ["incomplete.c"])
op_py_extension(name = "module", srcs = ["module.c"])
op_py_library(name = "confused", ops = [":module"])
custom_op_library(name = "op.so", srcs = ["op.cc"], deps = [":saved"])
cc_library(name = "forgot", srcs = ["op.cc"], deps = ["@local_config_tf//:protobuf"])
""",
    "src/p/my-file.proto": "\ufeff"
    + PROTO.format('import "tensorflow/core/framework/tensor.proto";', "A").replace("\n", "\r\n"),
    "undeclared.proto": PROTO.format('import "src/p/my-file.proto";', "B"),
    "invalid.proto": PROTO.format("mesage", "C"),
    "module.c": "#include <Python.h>\nPyMODINIT_FUNC PyInit_module(void) { return NULL; }",
    "incomplete.c": "int Helper(void); int PyInit_incomplete(void) { return Helper(); }",
    "op.cc": '#include "p/my-file.pb.h"\nauto size = A().ByteSizeLong();',
}


@pytest.mark.parametrize(
    "bazel", ["8.7.0", *(pytest.param(old, marks=pytest.mark.matrix) for old in ("6.6.0", "7.7.1"))]
)
@pytest.mark.bazels
def test_protos_and_extensions(tmp_path, oldest, bazel):
    other = write(tmp_path / "bin", {"protoc": "#!/bin/sh\necho libprotoc 25.1\n"})
    with helpers.warm_workspace(FILES, bazel) as space:
        space.configure(oldest, "--fetch=protoc")
        errors = space.bazel("build", "-k", "//...", code=1).stderr
        for text in (
            "src/p/my-file.proto: File not found",
            "list its op_proto_library in `deps`",
            "protoc generates p/my-file.pb.h from p/my-file.proto",
            "invalid.proto:2:1: Expected top-level statement",
            "[extension-name] Python will look for PyInit_misnamed",
            "[undefined-symbol]",
            "is a Python extension, not an op library",
        ):
            assert text in errors
        assert (space.root / "bazel-bin/op.so").exists()
        assert (space.root / "bazel-bin/src/p/my_file_pb2.py").exists()

        space.configure(oldest, "--for-tf-serving")
        needed = space.bazel("query", "deps(op.so)").stdout
        space.bazel("build", "op.so")
        assert "libtensorflow_framework" not in needed
        assert list(space.root.glob("bazel-bin/op_archives/*op_objects.a"))

        space.env |= {"TFOP_CACHE": tmp_path / "empty", "PATH": f"{other}:{os.environ['PATH']}"}
        space.configure(oldest, "--fresh")
        errors = space.bazel("build", "invalid", code=1).stderr
    assert "protobuf 3.8.0" in errors and "is 25.1" in errors and "--fetch protoc" in errors


def test_xla_is_refused_where_its_headers_do_not_ship(tmp_path, oldest):
    assert "leave out --xla" in helpers.refused("new", tmp_path / "a", "--xla", "--python", oldest)


@pytest.mark.matrix
@pytest.mark.releases
def test_a_new_xla_kernel_runs_and_a_misnamed_one_is_refused(tmp_path):
    python = testbed.tensorflow("2.16")  # test_opcheck.py has the newest release.
    tfop("new", tmp_path / "ops", "--xla", "--python", python)
    with helpers.workspace(tmp_path / "ops") as space:
        space.configure(python, "--hermetic")
        space.bazel("test", "--test_filter=test_under_xla", "//...")
        helpers.replace(space.root / "ops/my_op_op/xla.cc", '"MyOp"', '"MyOps"')
        space.bazel("build", "build_pip_pkg")
        refusal = run(space.root / "bazel-bin/build_pip_pkg", tmp_path / "out", code=1).stderr
    assert "[kernel-without-op]" in refusal and "MyOps" in refusal
