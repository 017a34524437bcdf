"""Builds on a real server for remote execution, whose worker has only a shell and glibc."""

import contextlib
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import build_farm
import helpers
import testbed
from helpers import append, refused, replace, tfop, write

pytestmark = pytest.mark.bazels

REMOTE = ["--hermetic", "--remote-execution"]
EXPLAIN = "--copt=-DTFOP_PCH_EXPLAIN"
ADDED_RULES = """
op_proto_library(name = "knobs", srcs = ["knobs.proto"])
op_py_extension(name = "native", srcs = ["native.cc"])
"""
NATIVE = """#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "native"};
PyMODINIT_FUNC PyInit_native() { return PyModule_Create(&module); }
"""
TEST = """import tensorflow as tf
import yaml
import ops
from ops.scale_op import knobs_pb2, native

tf.compat.v1.enable_eager_execution()

def test_it():
    assert ops.scale([1.0]).numpy() == ops.steady([1.0]).numpy() == [2]
    assert knobs_pb2.Knobs(size=yaml.safe_load("3")).size == 3
"""


@pytest.fixture
def farm(tmp_path):
    with build_farm.serve(tmp_path / "farm") as running:
        yield running


def count_processes(log):
    (listing,) = re.findall(r"INFO: \d+ process(?:es)?: (.*)\.", log)[-1:]
    return {kind: int(count) for count, kind in re.findall(r"(\d+) ([a-z -]+)", listing)}


def make_project(root, python):
    """A generated project with a dependency, a proto, an extension and a stable op."""
    tfop("new", root, "--op=Scale", "--python", python)
    tfop("add-op", "Steady", "--stable-abi", "--python", python, cwd=root)
    folder = root / "ops/scale_op"
    replace(root / "pyproject.toml", "dependencies = []", 'dependencies = ["pyyaml"]')
    replace(
        folder / "BUILD",
        '"op_py_library",',
        '"op_proto_library", "op_py_extension", "op_py_library",',
    )
    replace(
        folder / "BUILD", '    name = "_scale.so",', '    name = "_scale.so", deps = [":knobs"],'
    )
    replace(folder / "BUILD", "    ops = [", '    deps = [":knobs"], data = [":native"], ops = [')
    append(folder / "BUILD", ADDED_RULES)
    append(folder / "op.cc", '#include "ops/scale_op/knobs.pb.h"\nint size = Knobs().size();\n')
    proto = 'syntax = "proto3";\nmessage Knobs { int32 size = 1; }\n'
    write(folder, {"knobs.proto": proto, "native.cc": NATIVE, "op_test.py": TEST})
    (root / "ops/steady_op/op_test.py").unlink()
    return root


def test_an_op_is_built_on_a_bare_worker_and_tested_here(tmp_path, farm, oldest):
    tfop("new", tmp_path / "ops", "--op=Scale", "--python", oldest)
    write(
        tmp_path, {"ops/ops/scale_op/op_test.py": "import ops\nassert ops.scale([1.0]) is not None"}
    )
    with helpers.workspace(tmp_path / "ops", cache=False) as space:
        space.configure(oldest, "--hermetic")
        log = space.bazel("build", farm.flag, EXPLAIN, "//...", code=1).stderr
        assert "fix: Run configure again with --remote-execution" in log
        assert "not found" not in log
        space.configure(oldest, "--remote-execution")
        log = space.bazel("test", farm.flag, EXPLAIN, "//...").text
        assert "1 test passes" in log and log.count("is compiled with the header") == 2
        assert count_processes(log)["remote"] >= 8 and "WARNING" not in log
        assert space.pack(tmp_path / "out")

        write(space.root, {"ops/scale_op/unlisted.h": ""})
        append(space.root / "ops/scale_op/op.cc", '#include "unlisted.h"\n')
        log = space.bazel("build", farm.flag, EXPLAIN, "//...", code=1).stderr
        assert "The remote worker got no unlisted.h" in log

        farm.stop()
        append(space.root / ".bazelrc", f"build {farm.flag} --remote_retries=0\n")
        assert "cannot use the build farm" in space.tfop("wheel", code=1).stderr


@pytest.mark.matrix
def test_a_project_gives_the_same_wheel_on_the_farm_as_here(tmp_path, farm, newest):
    with helpers.workspace(make_project(tmp_path / "remote/ops", newest), cache=False) as space:
        space.configure(newest, *REMOTE)
        log = space.bazel("test", farm.flag, "//...").text
        assert "1 test passes" in log
        remote = space.pack(tmp_path / "first")
        assert count_processes(log)["remote"] >= 10
    with helpers.workspace(make_project(tmp_path / "local/ops", newest)) as space:
        space.configure(newest, "--hermetic")
        space.bazel("build", "build_pip_pkg")
        assert space.pack(tmp_path / "second").read_bytes() == remote.read_bytes()


@pytest.mark.matrix
def test_cuda_on_a_bare_worker_and_the_same_keys_from_another_cache(tmp_path, farm):
    python, flags = testbed.tensorflow("2.16"), [*REMOTE, "--cuda", "--cuda-archs=8.0"]
    with helpers.workspace(helpers.copy_samples(tmp_path / "first"), cache=False) as space:
        space.configure(python, *flags)
        log = space.bazel("build", farm.flag, "build_pip_pkg").stderr
        assert "linux-sandbox" not in count_processes(log)
        remote = space.pack(tmp_path / "remote").read_bytes()
        report = helpers.doctor(python, *tmp_path.glob("remote/*"), code=0)
        assert report["libraries"][0]["cuda_architectures"] == ["sm_80"]
    with helpers.workspace(helpers.copy_samples(tmp_path / "second"), cache=False) as space:
        space.env["TFOP_CACHE"] = tmp_path / "another cache"
        space.configure(python, *flags)
        log = space.bazel("build", farm.flag, "build_pip_pkg").stderr
        assert count_processes(log).keys() == {"remote cache hit", "internal", "local", "worker"}
        space.bazel("clean")
        space.bazel("build", "build_pip_pkg")
        assert space.pack(tmp_path / "local").read_bytes() == remote
    shutil.rmtree(tmp_path / "another cache")


def wait_for_compiler(farm):
    while True:
        for process in psutil.Process(farm.server.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if "clang" in process.name() and "-include-pch" in process.cmdline():
                    return process
        time.sleep(0.01)


@pytest.mark.matrix
def test_failures_of_the_farm_cost_only_time(tmp_path, farm, oldest):
    kernel = helpers.copy_samples(tmp_path / "samples") / "tensorflow_zero_out/zero_out_kernels.cc"
    build = ["build", farm.flag, "build_pip_pkg"]
    with (
        # Bazel 8 builds a lost file again by itself, and Bazel 7 only with an option of tfop's.
        helpers.workspace(tmp_path / "samples", "7.7.1", cache=False) as space,
        ThreadPoolExecutor() as pool,
    ):
        space.configure(oldest, *REMOTE)
        space.bazel(*build)

        # A killed compiler stores nothing, so the next build runs it again.
        append(kernel, "int first_edit;\n")
        failing = pool.submit(space.bazel, *build, code=1)
        wait_for_compiler(farm).kill()
        assert "The compiler was killed" in failing.result().stderr

        # The server dies in that build, and comes back.
        interrupted = pool.submit(space.bazel, *build, "--remote_retries=10")
        wait_for_compiler(farm)
        farm.stop()
        farm.start()
        interrupted.result()

        # It loses the precompiled header, which was never downloaded.
        farm.stop()
        shutil.rmtree(farm.storage)
        farm.start()
        append(kernel, "int second_edit;\n")
        assert "Compiling precompiled/" in space.bazel(*build, "--subcommands").stderr
        remote = space.pack(tmp_path / "remote").read_bytes()
        space.bazel("clean")
        space.bazel("build", "build_pip_pkg")
        assert space.pack(tmp_path / "local").read_bytes() == remote


@pytest.mark.matrix
def test_the_machines_compiler_must_be_on_the_worker(tmp_path, farm, oldest):
    other = '#!/bin/sh\nexec /usr/bin/gcc "$@" -U__VERSION__ -D__VERSION__=other -w\n'
    build = ["build", "--config=pch", "//tensorflow_zero_out"]
    with (
        build_farm.serve(tmp_path / "with_tools", Path("/")) as with_tools,
        helpers.workspace(helpers.copy_samples(tmp_path / "samples"), cache=False) as space,
    ):
        space.configure(oldest, "--compiler=gcc")
        log = space.bazel(*build, farm.flag, code=1).stderr
        assert "The remote worker has no gcc on its PATH" in log
        assert count_processes(space.bazel(*build, with_tools.flag).stderr)["remote"] >= 4
        space.configure(oldest, "--compiler", write(tmp_path, {"gcc": other}) / "gcc")
        append(space.root / ".bazelrc", f"build {with_tools.flag}\n")
        error = space.tfop("wheel", code=1).stderr
        assert "The remote worker's gcc differs from the configured one" in error
        assert "TensorFlow" not in error.rpartition("\nerror: ")[2]


def test_remote_execution_needs_the_hermetic_tools(tmp_path, newest):
    options = {"cwd": tmp_path, "env": {"PYTHON_BIN_PATH": newest}}
    assert "Add --hermetic" in refused("configure", "--remote-execution", **options)
    named = ["--cuda", "--cuda-path", testbed.cuda()]
    assert "the settings name another" in refused("configure", *REMOTE, *named, **options)
