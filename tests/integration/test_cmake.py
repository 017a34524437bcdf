"""find_package(tfop), and the flags of other build tools for the stable ABI and CUDA."""

import contextlib
import os
import shlex
import subprocess
import sys
import time

import psutil
import pytest

import helpers
import testbed
from helpers import call, run, tfop, write
from tfop.binary import elf
from tfop.check import needs

pytestmark = pytest.mark.tools

SAMPLES = helpers.ROOT / "tensorflow_zero_out"
PROJECT = f"""cmake_minimum_required(VERSION 3.16)
project(ops C CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(tfop REQUIRED)
add_library(helper STATIC helper.cc)
tfop_use_tensorflow(helper STABLE)
tfop_add_op_library(zero SOURCES op.cc {SAMPLES}/zero_out_kernels.cc STABLE)
add_library(fast STATIC fast.c)
target_compile_options(fast PRIVATE -mmovbe -fPIC)
target_link_libraries(zero helper fast)
"""
OP = (
    SAMPLES / "zero_out_ops.cc"
).read_text() + 'int Help();\nextern "C" int Fast();\nint helped = Help() + Fast();\n'
CALL = """import tensorflow as tf
tf.compat.v1.enable_eager_execution()
print(tf.load_op_library("{}").zero_out([7, 8]).numpy())
"""


def cmake(*words, **options):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return run(testbed.find_tool("cmake"), *words, env={"PATH": path}, **options)


def configure(root, options):
    folder = tfop("flags", "--cmake-dir").stdout.strip()
    cmake("-S", root, "-B", root / "out dir", f"-Dtfop_DIR={folder}", f"-DTFOP_OPTIONS={options}")
    return root / "out dir"


@pytest.mark.parametrize(
    ("version", "stable"),
    [
        (testbed.OLDEST, ""),
        pytest.param(testbed.NEWEST, "STABLE_ABI", marks=pytest.mark.matrix),
    ],
)
def test_a_library_is_built_and_checked(tmp_path, version, stable):
    python = testbed.tensorflow(version)
    files = {"CMakeLists.txt": PROJECT.replace("STABLE", stable), "op.cc": OP}
    files["fast.c"] = "int Fast(void) { return 1; }"
    output = configure(write(tmp_path, files | {"helper.cc": "int other;"}), f"--python {python}")
    log = cmake("--build", output, code=None).text
    assert "Help()" in log and "target_link_libraries" in log and not (output / "zero.so").exists()

    write(tmp_path, {"helper.cc": '#include "knobs.h"'})
    assert "target_include_directories" in cmake("--build", output, code=None).text

    # The whole build is killed, with no chance to clean up, while tfop loads the library.
    waits = "#include <fcntl.h>\n#include <unistd.h>\n"
    waits += 'int Help() {{ creat("{}", 0600); return pause(); }}'
    write(tmp_path, {"helper.cc": waits.format(mark := tmp_path / "loading")})
    command = [testbed.find_tool("cmake"), "--build", output]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as build:
        while not mark.exists() and build.poll() is None:
            time.sleep(0.05)
        for process in [build, *psutil.Process(build.pid).children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    assert mark.exists() and not (output / "zero.so").exists()

    write(tmp_path, {"helper.cc": "int Help() { return 1; }"})
    cmake("--build", output)
    assert needs.list_cpu_features([elf.Library(output / "zero.so")]) == ["movbe"]
    runner = testbed.tensorflow("2.16") if stable else python
    assert call(runner, CALL.format(output / "zero.so")).stdout == "[7 0]\n"


@pytest.mark.matrix
def test_a_kernel_in_a_static_library_is_refused_until_that_is_linked_whole(tmp_path, oldest):
    project = PROJECT.partition("add_library")[0] + (
        f"add_library(kernels STATIC {SAMPLES}/zero_out_kernels.cc)\ntfop_use_tensorflow(kernels)\n"
        f"tfop_add_op_library(zero SOURCES {SAMPLES}/zero_out_ops.cc)\n"
        "target_link_libraries(zero kernels)\n"
    )
    output = configure(write(tmp_path, {"CMakeLists.txt": project}), f"--python {oldest}")
    log = cmake("--build", output, code=None).text
    assert "[registration-dropped]" in log and "libkernels.a (zero_out_kernels.cc.o)" in log
    whole = "zero $<LINK_LIBRARY:WHOLE_ARCHIVE,kernels>"
    helpers.replace(tmp_path / "CMakeLists.txt", "zero kernels", whole)
    cmake("--build", output)
    assert call(oldest, CALL.format(output / "zero.so")).stdout == "[7 0]\n"
    assert "Linking" not in cmake("--build", output).text


@pytest.mark.matrix
def test_cuda_sources_go_to_nvcc(tmp_path):
    python, folder = testbed.tensorflow("2.16"), helpers.ROOT / "tensorflow_time_two"
    sources = " ".join(map(str, folder.glob("*.cc")))
    project = PROJECT.partition("add_library")[0] + f"tfop_add_op_library(two SOURCES {sources})\n"
    project += f"target_include_directories(two PRIVATE {helpers.ROOT})\n"
    options = f"--python {python} --cuda --cuda-path {testbed.cuda()} --cuda-archs 8.0"
    output = configure(write(tmp_path, {"CMakeLists.txt": project}), options)
    cmake("--build", output)
    assert (
        "TimeTwo (CPU, GPU)"
        in tfop("doctor", "--load", output / "two.so", "--python", python).stdout
    )


@pytest.mark.matrix
def test_flags_for_the_stable_abi(tmp_path, newest):
    words = shlex.split(tfop("flags", "--stable-abi", "--python", newest).stdout)
    run("g++", "-c", *SAMPLES.glob("*.cc"), *words, cwd=tmp_path)
    link = ["g++", "-shared", *tmp_path.glob("*.o"), "-o"]
    run(*link, tmp_path / "real.so", helpers.facts(testbed.NEWEST).framework, *words)
    assert "symbol versions" in tfop("doctor", tmp_path / "real.so", code=1).stdout
    run(*link, tmp_path / "op.so", *words)
    assert call(testbed.tensorflow("2.16"), CALL.format(tmp_path / "op.so")).stdout == "[7 0]\n"


@pytest.mark.matrix
def test_flags_for_cuda(tmp_path):
    python, folder = testbed.tensorflow("2.16"), helpers.ROOT / "tensorflow_time_two"
    options = ["--python", python, "--cuda", "--cuda-path", testbed.cuda(), "--cuda-archs=8.0"]
    nvcc, words = (shlex.split(tfop("flags", *options, *more).stdout) for more in (["--nvcc"], []))
    own = ["-I", helpers.ROOT, "-o"]
    run(*nvcc, "-c", folder / "time_two_kernels.cu.cc", *own, tmp_path / "gpu.o")
    sources = [folder / "time_two_kernels.cc", folder / "time_two_ops.cc", tmp_path / "gpu.o"]
    run("g++", "-shared", *sources, *own, tmp_path / "op.so", *words)
    assert (
        "TimeTwo (CPU, GPU)"
        in tfop("doctor", "--load", tmp_path / "op.so", "--python", python).stdout
    )
