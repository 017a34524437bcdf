"""The stable ABI's runtime is compiled once for each set of options, in every kind of build."""

import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

import helpers
import testbed
from helpers import call, run, tfop, write
from tfop.binary import elf

pytestmark = pytest.mark.tools

SAMPLE = "".join(path.read_text() for path in sorted(helpers.ROOT.glob("tensorflow_zero_out/*.cc")))
HELPER = '#include "absl/strings/str_cat.h"\nint Help() { return absl::StrCat(1.5).size(); }\n'
# The library does not load unless its shared dependency works.
OP = SAMPLE + "int Help();\nstatic int helped = Help() == 3 ? 0 : (abort(), 1);\n"
CALL = "import tensorflow as tf\nprint(tf.load_op_library('{}').zero_out([7, 8]).numpy())"
COMPILING = "Compiling the stable ABI's runtime"


@pytest.mark.matrix
def test_two_builds_share_one_runtime_whatever_else_they_differ_in(tmp_path, newest):
    write(tmp_path, {"op.cc": SAMPLE, "own/locale.h": "#include_next <locale.h>"})
    # The runtime gets this macro, so no earlier run has left one for it in the cache.
    common = ["--stable-abi", "--hermetic", "--python", newest, "--no-check", "--copt=-O0"]
    common += ["--copt=-DTFOP_NO_PCH", f"-D_RUN_{os.urandom(8).hex()}"]
    own = {
        "a.so": [],
        "b.so": ["-Iown", "-DSIZE_OF_MINE=1", "--copt=-Wall", "--copt=-mtune=generic"],
    }

    def build(name):
        return tfop("build", "op.cc", "-o", name, *common, *own[name], cwd=tmp_path).text

    with ThreadPoolExecutor() as pool:
        assert "".join(pool.map(build, own)).count(COMPILING) == 1
    assert not elf.Library(tmp_path / "b.so").find_exports("_ZN4tfop", 1)


@pytest.mark.matrix
def test_flags_link_a_runtime_that_agrees_or_do_not_link(tmp_path, newest):
    def list_flags(*more):
        return shlex.split(tfop("flags", "--stable-abi", "--python", newest, *more).stdout)

    write(tmp_path, {"op.cc": SAMPLE})
    debugging = "--copt=-D_GLIBCXX_DEBUG"
    run("g++", "-c", "op.cc", *list_flags("--cflags", debugging), cwd=tmp_path)
    files = ["-shared", "op.o", "-o", "op.so"]
    refused = run("g++", *list_flags("--ldflags"), *files, cwd=tmp_path, code=1)
    assert "tfop_runtime_compiled_with_GLIBCXX_DEBUG" in refused.text
    run("g++", *list_flags("--ldflags", debugging), *files, cwd=tmp_path)
    assert call(newest, CALL.format(tmp_path / "op.so")).stdout == "[7 0]\n"


@pytest.mark.matrix
def test_cmake_gives_each_library_the_runtime_for_its_options(tmp_path, newest):
    project = """cmake_minimum_required(VERSION 3.19)
project(ops CXX)
find_package(tfop REQUIRED)
add_library(helper SHARED helper.cc)
tfop_use_tensorflow(helper STABLE_ABI)
tfop_add_op_library(op SOURCES op.cc STABLE_ABI)
target_compile_definitions(op PRIVATE _GLIBCXX_DEBUG)
target_link_libraries(op PRIVATE helper)
"""
    write(tmp_path, {"CMakeLists.txt": project, "op.cc": OP, "helper.cc": HELPER})
    cmake, output = testbed.find_tool("cmake"), tmp_path / "out dir"
    options = [f"-Dtfop_DIR={tfop('flags', '--cmake-dir').stdout.strip()}"]
    options += [f"-DTFOP_PROGRAM={helpers.ROOT}/.venv/bin/tfop", "-DCMAKE_BUILD_TYPE=Debug"]
    run(cmake, "-S", tmp_path, "-B", output, *options, f"-DTFOP_OPTIONS=--python {newest}")
    run(cmake, "--build", output)
    assert call(newest, CALL.format(output / "op.so")).stdout == "[7 0]\n"


@pytest.mark.matrix
def test_bazel_gives_each_library_the_runtime_for_its_options(newest):
    rules = """load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@tfop//:defs.bzl", "custom_op_library")
cc_binary(name = "libhelper.so", srcs = ["helper.cc"], linkshared = True, tags = ["manual"],
          deps = ["@local_config_tf//:absl"])
custom_op_library(name = "op.so", srcs = ["op.cc", "libhelper.so"], stable_abi = True,
                  copts = select({"//conditions:default": ["-D_GLIBCXX_DEBUG", "-Wall"]}))
custom_op_library(name = "plain.so", srcs = ["plain.cc"], stable_abi = True,
                  copts = ["-DTFOP_PCH_EXPLAIN", "-DGREETING='hello world' -I'a b'"])
"""
    files = {"BUILD": rules, "op.cc": OP, "plain.cc": SAMPLE, "helper.cc": HELPER}
    with helpers.warm_workspace(files) as workspace:
        workspace.configure(newest, "--hermetic")
        log = workspace.bazel("build", "op.so", "plain.so").text  # It loads each.
        assert "plain.cc is compiled with the header op_kernel.h" in log
        assert call(newest, CALL.format(workspace.root / "bazel-bin/plain.so")).stdout == "[7 0]\n"


@pytest.mark.matrix
def test_bazel_compiles_the_runtime_once_for_two_libraries(newest):
    rules = 'load("@tfop//:defs.bzl", "custom_op_library")\n'
    rules += 'custom_op_library("a.so", ["op.cc"], copts = ["-DMINE"], stable_abi = True)\n'
    rules += 'custom_op_library("b.so", ["op.cc"], copts = ["-Wextra"], stable_abi = True)\n'
    with helpers.warm_workspace({"BUILD": rules, "op.cc": SAMPLE}, testbed.BAZELS[0]) as workspace:
        workspace.configure(newest, "--hermetic", "--remote-execution")
        actions = workspace.bazel("aquery", "mnemonic(CppLink, deps(a.so + b.so))").stdout
    links = [line for line in actions.splitlines() if "Inputs: " in line and "/op.pic.o" in line]
    objects = [re.findall(r"bazel-out/[^ ,]+/system\.pic\.o", line) for line in links]
    assert len(objects) == 2 and objects[0] and objects[0] == objects[1]
