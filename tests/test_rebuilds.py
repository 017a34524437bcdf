"""What must rebuild does, in the default mode and with precompiled headers."""

import fcntl
import shutil
import sys
import time

import pytest

import helpers
import testbed
from helpers import replace, run, write
from tfop.driver import pch, preamble

FILES = {
    "BUILD": """
load("@tfop//:defs.bzl", "custom_op_library")
custom_op_library(name = "op", srcs = ["op.cc", "value.h"])
custom_op_library(name = "tiny", srcs = ["tiny.cc"])
cc_test(name = "consumer", srcs = ["consumer.cc"], deps = [":op_static"])
""",
    "value.h": "#define VALUE 1\n",
    "op.cc": """#define EIGEN_USE_THREADS
#include "tensorflow/core/framework/op.h"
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


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    """Odd paths in the temporary folder, with a TensorFlow of its own to change."""
    root = write(tmp_path_factory.mktemp("rebuilds") / "work's $pace", FILES)
    with helpers.workspace(root) as space:
        space.python = helpers.copy_of_oldest(root / "env" / 'it\'s "a" $HOME')
        space.site = helpers.site_of(space.python)
        write(space.site, {"stray/BUILD": "not Starlark"})
        space.configure(space.python)
        yield space


def value(space):
    code = "import ctypes as c, sys; c.CDLL(sys.argv[1]); print(c.CDLL('bazel-bin/op.so').value())"
    framework = space.site / "tensorflow_core/libtensorflow_framework.so.1"
    return int(run(space.python, "-c", code, framework, cwd=space.root).stdout)


def test_an_environment_inside_the_workspace_and_a_cxx_consumer(space):
    assert "1 test passes" in space.bazel("test", "//...").text


@pytest.mark.parametrize("mode", ["fastbuild", "dbg"])
def test_tensorflows_flags_hold_in_every_mode(space, mode):
    assert "tiny.cc" in space.compiled("-c", mode, "tiny")


def test_a_changed_header_flag_or_compiler_rebuilds(space, tmp_path):
    space.bazel("build", "tiny", "op")
    with (space.site / "tensorflow_core/include/tensorflow/core/framework/op.h").open("a") as file:
        file.write("// changed\n")
    assert space.compiled("tiny", "op") == ["op.cc"]
    assert "tiny.cc" in space.compiled("--copt=-DFLAG", "tiny")
    wrapper = write(tmp_path, {"cc": '#!/bin/sh\nexec gcc "$@"\n'}) / "cc"
    space.configure(space.python, "--compiler", wrapper)
    assert "tiny.cc" in space.compiled("tiny")
    replace(wrapper, "gcc", "gcc -DNEW")
    message = space.bazel("build", "tiny", code=1).stderr
    assert "The compiler changed" in message and "run configure again" in message
    space.configure(space.python)


def test_precompiled_headers_keep_the_meaning_and_follow_changes(space):
    def edit(number):
        (space.root / "value.h").write_text(f"#define VALUE {number}\n")
        start = time.time()
        space.bazel("build", "--config=dev", "--copt=-Werror=invalid-pch", "op")
        # A use dates the entry, so that the cache keeps it.
        entries = space.root.glob(".tfop/pch/*/headers.json")
        return value(space), any(entry.stat().st_mtime > start for entry in entries)

    assert [edit(2), edit(3), edit(4)] == [(2, False), (3, True), (4, True)]
    with (space.site / "tensorflow_core/include/tensorflow/core/framework/op_def_util.h").open(
        "a"
    ) as file:
        file.write("#define FROM_TENSORFLOW 10\n")
    assert edit(4) == (14, True)


def test_after_an_upgrade_the_build_stops_until_configure(space):
    space.bazel("build", "tiny")
    old, new = (space.site / f"tensorflow-1.15.{patch}.dist-info" for patch in (5, 6))
    shutil.move(old, new)
    replace(new / "METADATA", "Version: 1.15.5", "Version: 1.15.6")
    assert "run configure again" in space.bazel("build", "tiny", code=1).stderr
    space.configure(space.python)
    assert "tiny.cc" in space.compiled("tiny")
    (space.site / "tensorflow_core/python/platform/build_info.py").write_text("other = 1")
    assert "TensorFlow changed" in space.bazel("build", "tiny", code=1).stderr


@pytest.mark.matrix
def test_gdb_breaks_in_a_kernel(tmp_path, oldest):
    with helpers.workspace(helpers.copy_samples(tmp_path)) as space:
        space.configure(oldest)
        space.bazel("build", "--config=debug", "//tensorflow_zero_out:_zero_out_ops.so")
        code = (
            "import tensorflow as tf; tf.enable_eager_execution();"
            "tf.load_op_library('bazel-bin/tensorflow_zero_out/_zero_out_ops.so').zero_out([1])"
        )
        steps = ["set breakpoint pending on", "break zero_out_kernels.cc:15", "run", "info args"]
        command = [testbed.debian("gdb"), "-batch", *(f"-ex={step}" for step in steps)]
        log = run(*command, "--args", oldest, "-c", code, cwd=tmp_path).stdout
    assert "ZeroOutOp<int>::Compute" in log and "context = 0x" in log


KERNEL = '#include "tensorflow/core/framework/op_kernel.h"\n'


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            f"\ufeff/* a\n */ // b\r\n#define A 1\r\n{KERNEL}#include <map>\n",
            f"#define A 1\n{KERNEL}",
        ),
        (f"#ifdef X\n#define A\n#endif\n{KERNEL}", ""),
        (f"int before;\n{KERNEL}", ""),
        (f'#include "macros.h"\n{KERNEL}', ""),
        ('#define A\n#include "own.h"\n', f"#define A\n#define OWN\n{KERNEL}#undef OWN\n"),
    ],
)
def test_the_preamble_is_only_what_the_source_starts_with(tmp_path, source, expected):
    own = f"#ifndef OWN\n#define OWN\n{KERNEL}int f();\n#endif\n"
    write(tmp_path, {"a.cc": source, "own.h": own, "macros.h": "#if X\n#define A\n#endif\n"})
    assert preamble.find(str(tmp_path / "a.cc"), [], []) == expected


def compile_with_driver(root, source):
    code = "import sys; from tfop.driver.main import main; sys.exit(main(sys.argv[1:]))"
    options = ["-isystem", "system", "-MD", "-MF", "a.d", "-c", source, "-o", "a.o"]
    run(sys.executable, "-c", code, "gcc", "", "", root, *options, cwd=root)


@pytest.mark.parametrize(("alike", "headers"), [(pch.COMMON - 1, 0), (pch.COMMON, 1)])
def test_a_common_preamble_is_precompiled_at_first_sight(tmp_path, alike, headers):
    source = "#include <framework/op.h>\n"
    write(tmp_path, {f"ops/{index}/a.cc": source for index in range(alike)})
    write(tmp_path, {"ops/0/b.cc": f"#define B\n{source}", "system/framework/op.h": "#define H\n"})
    (tmp_path / "ops/0/dangling.cc").symlink_to("absent")
    compile_with_driver(tmp_path, "ops/0/a.cc")
    assert len(list(tmp_path.glob("pch/*/*.gch"))) == headers


def test_a_scattered_preamble_is_precompiled_only_once_it_proves_common(tmp_path):
    write(tmp_path, {"system/framework/op.h": "#define H\n"})
    headers = []
    for index in range(pch.COMMON):
        source = f"{index}/cc/ops/a.cc"
        compile_with_driver(write(tmp_path, {source: "#include <framework/op.h>\n"}), source)
        headers.append(len(list(tmp_path.glob("pch/*/*.gch"))))
    assert headers == [0] * (pch.COMMON - 1) + [1]


def test_an_action_whose_header_is_being_made_makes_the_next(tmp_path):
    for name in "ab":
        source = f"#define {name}\n#include <framework/op.h>\n"
        write(tmp_path, {f"ops/{index}/{name}.cc": source for index in range(pch.COMMON)})
    write(tmp_path, {"system/framework/op.h": "#define H\n"})
    compile_with_driver(tmp_path, "ops/0/a.cc")
    (busy,) = tmp_path.glob("pch/*")
    (busy / "headers.json").unlink()
    with (busy / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        compile_with_driver(tmp_path, "ops/1/a.cc")
    (made,) = tmp_path.glob("pch/*/headers.json")
    assert made.with_name("preamble.h").read_text() == source
    assert "ops/1/a.cc" in (tmp_path / "a.d").read_text()


def test_a_preamble_that_cannot_be_read_twice_is_compiled_plainly(tmp_path):
    header = "#ifndef H\n#define H\n#undef A\n#endif\n"
    source = "#define A\n#include <framework/op.h>\n#ifdef A\n#error changed\n#endif\n"
    write(tmp_path, {"system/framework/op.h": header, "a.cc": source})
    for _ in range(3):
        compile_with_driver(tmp_path, "a.cc")
    assert len(list(tmp_path.glob("pch/*/unusable"))) == 1
