"""`tfop bundle`, and a C program that serves a model with conda-forge's libtensorflow."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import helpers
import testbed
from helpers import ROOT, findings, make_wheel, refused, run, shared_library, tfop, write
from tfop.binary import elf
from tfop.serving import preload
from tfop.wheel.repair import manylinux

pytestmark = pytest.mark.shipping

OP = """#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op_kernel.h"
using namespace tensorflow;
extern "C" float Offset();
struct K : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* context) override {
    Tensor* y;
    OP_REQUIRES_OK(context, context->allocate_output(0, context->input(0).shape(), &y));
    y->flat<float>() = context->input(0).flat<float>() + Offset();
  }
};
REGISTER_OP("NAME").Input("x: T").Output("y: T").Attr("T: type")
    .SetShapeFn(shape_inference::UnchangedShape);
REGISTER_KERNEL_BUILDER(Name("NAME").Device(DEVICE_CPU).TypeConstraint<float>("T"), K);
"""
SAVE = """import sys, tensorflow as tf
shift = tf.load_op_library(sys.argv[1]).shift
def save(name, function, dtype=tf.float32):
    module = tf.Module()
    module.call = tf.function(function, input_signature=[tf.TensorSpec([3], dtype, "x")])
    tf.saved_model.save(module, name, signatures=module.call)
    return module.call
print(*save("model", lambda x: shift(x) * 2)(tf.constant([-0.5, 0.5, 1.5])).numpy())
save("integers", lambda x: shift(x), tf.int32)
save("python", lambda x: tf.py_function(abs, [shift(x)], tf.float32))
"""
LOADER = """#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** words) {
  fputs("main\\n", stderr);
  if (count > 1 && dlopen(words[1], RTLD_NOW | RTLD_GLOBAL)) fputs("loaded\\n", stderr);
}
"""
RELEASE = "2.16"  # It saves the models and tries the bundles, and imports sooner than the newest.
AS_SERVER = ["-rdynamic", "-lstdc++", "-ldl"]


def build_library(folder, op, *flags):
    write(folder, {f"{op}.cc": OP.replace("NAME", op)})
    linking = ["-Llibs", "-loffset", "--linkopt=-Wl,-rpath,$ORIGIN/../libs", "--copt=-O0"]
    tfop("build", f"{op}.cc", "-o", f"built/{op}.so", *linking, *flags, cwd=folder)
    manylinux.run_patchelf("--set-rpath", "$ORIGIN/../libs", str(folder / f"built/{op}.so"))
    return folder / f"built/{op}.so"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has a wheel with two stable libraries and their dependency, and models that use one."""
    folder = tmp_path_factory.mktemp("serving")
    offset = shared_library(folder / "libs/liboffset.so", 'extern "C" float Offset() { return 7; }')
    files = {f"ops/{op}.so": build_library(folder, op, "--stable-abi") for op in ("Shift", "Idle")}
    make_wheel(folder, files | {"libs/liboffset.so": offset}, "tensorflow").rename(folder / "a.whl")
    idle = {"ops/Idle.so": files["ops/Idle.so"], "libs/liboffset.so": offset}
    make_wheel(folder, idle, "tensorflow").rename(folder / "idle.whl")
    python = testbed.tensorflow(RELEASE)
    values = run(python, "-c", SAVE, files["ops/Shift.so"], cwd=folder).stdout
    write(folder, {"values.txt": values})
    tfop("bundle", "model", "a.whl", "-o", "bundle", "--python", python, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def server_state(folder):
    """An object that makes a host as unready before `main` as TensorFlow Serving is."""
    source, path = ROOT / "tests/fixtures/server_state.cc", folder / "server_state.o"
    headers = helpers.facts("2.16").include_dir
    run("g++", "-c", "-D_GLIBCXX_USE_CXX11_ABI=0", "-isystem", headers, source, "-o", path)
    return path


def compile_host(path, library_folder, *flags):
    headers = testbed.libtensorflow() / "include"
    linking = [f"-L{library_folder}", f"-Wl,-rpath,{library_folder}", "-Wl,--allow-shlib-undefined"]
    source = ROOT / "tests/fixtures/serve.c"
    run(
        "gcc",
        "-Wall",
        "-Wextra",
        "-Werror",
        source,
        "-isystem",
        headers,
        *linking,
        *flags,
        "-o",
        path,
    )
    return path


@pytest.fixture(scope="module")
def host(folder):
    libraries = ["-ltensorflow", "-ltensorflow_framework"]
    return compile_host(folder / "host", testbed.libtensorflow() / "lib", *libraries)


@pytest.fixture(scope="module")
def monolith(folder, server_state):
    """A host that exports the C API and has no libtensorflow_framework.so, as Serving does."""
    real, own = testbed.libtensorflow() / "lib", folder / "monolith"
    own.mkdir()
    names = {"libtensorflow.so.2": "libserver.so", "libtensorflow_framework.so.2": "libcore.so"}
    for old, new in names.items():
        shutil.copy(real / old, own / new)
        renaming = ["--replace-needed", "libtensorflow_framework.so.2", "libcore.so"]
        manylinux.run_patchelf("--set-soname", new, *renaming, str(own / new))
    for library in real.glob("*.so.*"):
        if "tensorflow" not in library.name:
            (own / library.name).symlink_to(library)
    return compile_host(own / "server", own, server_state, *AS_SERVER, "-lserver", "-lcore")


def read_values(text):
    return [float(word) for word in text.split()]


def test_a_bundle_holds_what_the_model_needs_and_no_more(folder):
    files = {str(path.relative_to(folder / "bundle")) for path in folder.glob("bundle/**/*.*")}
    assert files == {"libraries.txt", "libs/liboffset.so", "ops/Shift.so", "preload/ops.Shift.so"}
    assert (folder / "bundle/libraries.txt").read_text() == "ops/Shift.so\n"


def test_the_doctor_refuses_a_bundle_that_lost_a_file(folder, tmp_path):
    bundle = shutil.copytree(folder / "bundle", tmp_path / "copy")
    (bundle / "ops/Shift.so").unlink()
    assert "lacks ops/Shift.so" in refused("doctor", "--host", "true", bundle)


def test_a_library_registers_as_soon_as_the_host_is_ready(folder, server_state, tmp_path):
    framework = Path(helpers.facts(testbed.NEWEST).framework)
    write(tmp_path, {"loader.c": LOADER})
    linking = ["-Wl,--no-as-needed,--allow-shlib-undefined", f"-Wl,-rpath,{framework.parent}"]
    run("gcc", "loader.c", server_state, *AS_SERVER, *linking, framework, cwd=tmp_path)
    copy, idle = folder / "bundle/preload/ops.Shift.so", folder / "built/Idle.so"

    def list_events(preloaded, *loaded):
        result = run(tmp_path / "a.out", *loaded, env={"LD_PRELOAD": preloaded})
        return re.findall(r"^(?:op \w+|kernel \w+|main|loaded)$", result.stderr, re.MULTILINE)

    shift, other = ["op Shift", "kernel K"], ["op Idle", "kernel K"]
    idle_copy = shutil.copy(idle, tmp_path)
    manylinux.run_patchelf("--remove-needed", framework.name, idle_copy)
    assert list_events(f"{copy}:{idle_copy}") == [*other, *shift, "main"]
    assert list_events(str(copy), idle) == [*shift, "main", *other, "loaded"]


def test_a_program_that_links_a_library_has_its_ops_before_main(folder, tmp_path):
    source = """#include <stddef.h>
struct Buffer { const char* data; size_t size; };
extern "C" void* TF_NewStatus();
extern "C" Buffer* TF_GetRegisteredKernelsForOp(const char*, void*);
bool has_kernel = TF_GetRegisteredKernelsForOp("Idle", TF_NewStatus())->size > 0;
int main() { return !has_kernel; }"""
    target = helpers.facts(testbed.NEWEST)
    libraries = [folder / "built/Idle.so", target.framework, target.cc_library]
    paths = [f"-Wl,-rpath,{Path(library).parent}" for library in libraries]
    linking = ["-fuse-ld=gold", "-Wl,--no-as-needed,--allow-shlib-undefined", *paths, *libraries]
    run("g++", "-xc++", "-", "-xnone", *linking, stdin=source, cwd=tmp_path)
    run(tmp_path / "a.out")


def test_a_library_that_would_not_wait_for_the_host_is_not_preloaded(folder, tmp_path):
    old = shared_library(tmp_path / "old.so", 'extern "C" void tfop_stable_abi_1() {}')
    assert "Build it again" in preload.find_objection([elf.Library(old)], [])
    assert preload.find_objection([elf.Library(folder / "built/Idle.so")], []) == ""


@pytest.mark.matrix
def test_a_c_program_gives_pythons_values_both_ways(folder, host, monolith, tmp_path):
    bundle, model = shutil.copytree(folder / "bundle", tmp_path / "moved here"), folder / "model"
    expected = read_values((folder / "values.txt").read_text())
    assert expected == [13, 15, 17] and "Op type not registered" in run(host, model, code=1).stderr
    assert read_values(run(host, model, bundle / "ops/Shift.so").stdout) == expected
    # These hosts bring a libstdc++ of their own.
    for program, own in ((host, testbed.libtensorflow() / "lib"), (monolith, monolith.parent)):
        preloading = {"LD_LIBRARY_PATH": f"{bundle}/preload:{own}", "LD_PRELOAD": "ops.Shift.so"}
        assert read_values(run(program, model, env=preloading).stdout) == expected
        tfop("doctor", "--host", program, bundle, env={"LD_LIBRARY_PATH": own})
    assert "libtensorflow_framework" in run(monolith, model, bundle / "ops/Shift.so", code=1).stderr


@pytest.mark.matrix
def test_the_doctor_names_what_a_host_lacks(folder, newest, monolith):
    def judge(program, path):
        return findings(helpers.doctor(newest, "--host", program, path))["host-lacks-symbols"]

    assert judge("true", folder / "bundle")["examples"][0].startswith("TF_")
    assert "libtensorflow_framework" in judge(monolith, folder / "built")["cause"]


@pytest.mark.matrix
def test_the_doctor_sees_that_preloading_would_replace_a_library(folder, newest, monolith):
    host, own, copy = monolith, monolith.parent, folder / "bundle/preload/ops.Shift.so"
    starts = subprocess.run([host, folder / "model"], env={"LD_PRELOAD": copy}).returncode == 0
    report = helpers.doctor(newest, "--host", host, folder / "bundle", code=0 if starts else 1)
    assert starts or f"{own} in LD_LIBRARY_PATH" in findings(report)["system-too-old"]["fix"]


@pytest.mark.matrix
def test_an_ordinary_library_has_no_copy_to_preload(folder, newest, host, tmp_path):
    shutil.copytree(folder / "libs", tmp_path / "libs")
    files = {"ops/a.so": build_library(tmp_path, "Shift")}
    wheel = make_wheel(tmp_path, files | {"libs/liboffset.so": folder / "libs/liboffset.so"})
    answer = tfop("bundle", folder / "model", wheel, "-o", tmp_path / "bundle").stdout
    assert "LD_PRELOAD does not work" in answer and not (tmp_path / "bundle/preload").exists()
    report = helpers.doctor(newest, "--host", host, tmp_path / "bundle")
    assert "C++ API" in findings(report)["host-lacks-symbols"]["cause"]


@pytest.mark.parametrize(
    ("model", "wheel", "output", "cause"),
    [
        ("model", "idle.whl", "new", "[op-not-registered]"),
        ("integers", "a.whl", "new", "Shift with T=int32"),
        ("python", "a.whl", "new", "calls Python code"),
        ("a.whl", "model", "new", "is not a model"),
        ("model", "a.whl", "libs", "never overwrites"),
    ],
)
def test_a_bundle_that_would_not_work_is_not_written(folder, model, wheel, output, cause):
    words = [model, wheel, "-o", output, "--python", testbed.tensorflow(RELEASE)]
    assert cause in refused("bundle", *words, cwd=folder)
    assert not (folder / "new").exists()


@pytest.mark.matrix
def test_archives_for_serving_have_its_string_abi(newest):
    with helpers.warm_workspace() as space:
        helpers.copy_samples(space.root)
        space.configure(newest, "--for-tf-serving")
        space.bazel("build", "--copt=-O0", "//tensorflow_zero_out:_zero_out_ops.so")
        archives = list(space.root.glob("bazel-bin/tensorflow_zero_out/**/*_archives/*.a"))
        names = run("nm", "--undefined-only", *archives).stdout
    assert "OpKernelRegistrar" in names and "cxx11" not in names
