"""What must rebuild does, in the default mode and with precompiled headers."""

import shutil

import pytest

import helpers
import testbed
from helpers import replace, run, write

pytestmark = pytest.mark.bazels

FILES = {
    "BUILD": """
load("@tfop//:defs.bzl", "custom_op_library")
custom_op_library(name = "op", srcs = ["op.cc", "value.h"], deps = [":early"])
cc_library(name = "early", hdrs = glob(["early/**"], allow_empty = True), includes = ["early"])
custom_op_library(name = "tiny", srcs = ["tiny.cc"])
cc_test(name = "consumer", srcs = ["consumer.cc"], deps = [":op_static"])
""",
    "value.h": "#define VALUE 1\n",
    "op.cc": """#define EIGEN_USE_THREADS
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/shape_inference.h"
#include "third_party/eigen3/unsupported/Eigen/CXX11/Tensor"
#include "value.h"
static_assert(sizeof(Eigen::ThreadPoolDevice) > 0, "needs the macro before the first include");
#ifndef FROM_TENSORFLOW
#define FROM_TENSORFLOW 0
#endif
REGISTER_OP("Probe");
extern "C" int value() { return VALUE + FROM_TENSORFLOW; }
""",
    "tiny.cc": """#include "tensorflow/core/public/version.h"
#if !defined(NDEBUG) || _GLIBCXX_USE_CXX11_ABI != 0 || __cplusplus != 201103L
#error "not TensorFlow's flags"
#endif
""",
    "consumer.cc": """#include "tensorflow/core/framework/op.h"
int main() {
  const tensorflow::OpDef* found;
  return !tensorflow::OpRegistry::Global()->LookUpOpDef("Probe", &found).ok();
}
""",
}
HEADERS = "tensorflow_core/include/tensorflow/core/framework"
BUILD_INFO = "tensorflow_core/python/platform/build_info.py"
EDITED = [f"{HEADERS}/op.h", f"{HEADERS}/op_def_util.h", BUILD_INFO]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Odd paths in the temporary folder, with a TensorFlow of its own to change."""
    root = write(tmp_path_factory.mktemp("rebuilds") / "work's $pace", FILES)
    with helpers.workspace(root, cache=False) as space:
        space.python = helpers.copy_of_oldest(root / "env" / 'it\'s "a" $HOME')
        space.site = helpers.site_of(space.python)
        write(space.site, {"stray/BUILD": "not Starlark"})
        yield space


@pytest.fixture
def space(shared):
    """The shared workspace. A test may change its sources, the version and what EDITED lists."""
    originals = {name: (shared.site / name).read_bytes() for name in EDITED}
    shared.configure(shared.python, "--fresh")
    yield shared
    shutil.rmtree(shared.root / "early", ignore_errors=True)
    for upgraded in shared.site.glob("tensorflow-1.15.6.dist-info"):
        replace(upgraded / "METADATA", "Version: 1.15.6", "Version: 1.15.5")
        upgraded.rename(shared.site / "tensorflow-1.15.5.dist-info")
    write(shared.root, FILES)
    write(shared.site, originals)


def value(space):
    code = "import ctypes as c, sys; c.CDLL(sys.argv[1]); print(c.CDLL('bazel-bin/op.so').value())"
    framework = space.site / "tensorflow_core/libtensorflow_framework.so.1"
    return int(run(space.python, "-c", code, framework, cwd=space.root).stdout)


@pytest.mark.matrix
def test_an_environment_inside_the_workspace_and_a_cxx_consumer(space):
    assert "1 test passes" in space.bazel("test", "//...").text


@pytest.mark.parametrize("mode", ["fastbuild", "dbg"])
def test_tensorflows_flags_hold_in_every_mode(space, mode):
    helpers.append(space.root / "tiny.cc", f"int in_{mode};\n")  # No other test has compiled this.
    assert "tiny.cc" in space.compiled("-c", mode, "tiny")


@pytest.mark.matrix
def test_a_changed_header_flag_or_compiler_rebuilds(space, tmp_path):
    space.bazel("build", "tiny", "op")
    helpers.append(space.site / HEADERS / "op.h", "// changed\n")
    # The other op.cc and op_kernel.cc make the precompiled headers.
    assert space.compiled("tiny", "op") == ["op.cc", "op.cc", "op_kernel.cc"]
    assert "tiny.cc" in space.compiled("--copt=-DFLAG", "tiny")
    wrapper = write(tmp_path, {"cc": '#!/bin/sh\nexec gcc "$@"\n'}) / "cc"
    space.configure(space.python, "--compiler", wrapper)
    assert "tiny.cc" in space.compiled("tiny")
    replace(wrapper, "gcc", "gcc -DNEW")
    message = space.bazel("build", "tiny", code=1).stderr
    assert "The compiler changed" in message and "run configure again" in message
    space.configure(space.python)


@pytest.mark.parametrize(
    "flags", [pytest.param(["--config=dev"], marks=pytest.mark.matrix), []], ids=["gcc", "hermetic"]
)
def test_the_precompiled_header_keeps_the_meaning_and_follows_changes(space, flags):
    def build():
        log = space.bazel("build", *flags, "--copt=-DTFOP_PCH_EXPLAIN", "op").stderr
        return value(space), "op.cc is compiled with the header" in log

    space.configure(space.python, *([] if flags else ["--hermetic"]))
    assert build() == (1, True)
    replace(space.root / "value.h", "1", "2")
    assert space.compiled(*flags, "--copt=-DTFOP_PCH_EXPLAIN", "op") == ["op.cc"]
    header = space.site / HEADERS / "op_def_util.h"
    replace(header, "namespace tensorflow {", "#define FROM_TENSORFLOW 10\nnamespace tensorflow {")
    assert build() == (12, True)
    shadow = "early/tensorflow/core/framework/op_def_util.h"
    write(space.root, {shadow: header.read_text().replace("TENSORFLOW 10", "TENSORFLOW 20")})
    assert build() == (22, False)


def test_after_an_upgrade_the_build_stops_until_configure(space):
    space.bazel("build", "tiny")
    old, new = (space.site / f"tensorflow-1.15.{patch}.dist-info" for patch in (5, 6))
    shutil.move(old, new)
    replace(new / "METADATA", "Version: 1.15.5", "Version: 1.15.6")
    assert "run configure again" in space.bazel("build", "tiny", code=1).stderr
    space.configure(space.python)
    assert "tiny.cc" in space.compiled("tiny")
    (space.site / BUILD_INFO).write_text("other = 1")
    assert "TensorFlow changed" in space.bazel("build", "tiny", code=1).stderr


@pytest.mark.matrix
@pytest.mark.parametrize("flag", ["--no-hermetic", "--hermetic"])
def test_gdb_breaks_in_a_kernel(oldest, flag):
    code = (
        "import tensorflow as tf; tf.enable_eager_execution();"
        "tf.load_op_library('bazel-bin/tensorflow_zero_out/_zero_out_ops.so').zero_out([1])"
    )
    steps = ["set breakpoint pending on", "break zero_out_kernels.cc:15", "run", "info args"]
    steps += ["print input"]
    command = [testbed.find_tool("gdb"), "-batch", *(f"-ex={step}" for step in steps)]
    with helpers.warm_workspace() as space:
        helpers.copy_samples(space.root)
        space.configure(oldest, flag)
        space.bazel("build", "--config=debug", "//tensorflow_zero_out:_zero_out_ops.so")
        log = run(*command, "--args", oldest, "-c", code, cwd=space.root).stdout
    assert "ZeroOutOp<int>::Compute" in log and "context = 0x" in log
    assert "shape_ = " in log and "buf_ = 0x" in log
