"""The stable ABI against TensorFlow's own: the ops in tests/fixtures/stable, built both ways."""

import json
import re
import runpy
from collections import Counter
from pathlib import Path

import pytest

import helpers
import testbed
from helpers import ROOT, facts, refused, run, tfop, write
from tfop import releases
from tfop.binary import elf
from tfop.check import stable_symbols

pytestmark = pytest.mark.releases

FOLDER = ROOT / "tests/fixtures/stable"
SOURCES = sorted(FOLDER.glob("*.cc"))
GENERATOR = runpy.run_path(str(FOLDER / "generate.py"))
STABLE = ["--stable-abi", "--copt=-Wall", "--copt=-Wextra", "--copt=-Werror"]
# With oneDNN, TensorFlow waits ten seconds for memory before each allocation that fails.
QUIET = {"TF_CPP_MIN_LOG_LEVEL": "2", "TF_ENABLE_ONEDNN_OPTS": "0"}
VALUES = ["threads", "calls", "newer", "texts", "checks", "exhaustion", "generated"]
ALL = [*VALUES, "shapes", "saved"]


def build(folder, python, *flags, seed=1, count=16):
    """Builds with clang, which is quicker, unless the flags say --no-hermetic."""
    folder.mkdir(exist_ok=True)
    write(folder, {"random.cc": GENERATOR["write_kernels"](seed, count)})
    words = [*SOURCES, "random.cc", f"-I{FOLDER}", "-o", "ops.so", "--copt=-O0", *flags]
    tfop("build", *words, "--python", python, cwd=folder, env={"TFOP_HERMETIC": 1})
    return folder / "ops.so"


def observe(python, library, *parts, env=None):
    words = [FOLDER / "observe.py", library, "--threads=3", *parts]
    return json.loads(run(python, *words, env=QUIET | (env or {})).stdout)


def list_differences(ours, theirs, parts):
    pairs = [pair for part in parts for pair in zip(ours[part], theirs[part])]
    assert len(pairs) == sum(len(theirs[part]) for part in parts)
    return [(one, other) for one, other in pairs if one != other][:3]


@pytest.fixture(scope="module")
def ordinary(tmp_path_factory, newest):
    return build(tmp_path_factory.mktemp("ordinary"), newest)


@pytest.fixture(scope="module")
def reference(ordinary, newest):
    return observe(newest, ordinary, *ALL)


@pytest.fixture(scope="module")
def library(tmp_path_factory, newest):
    return build(tmp_path_factory.mktemp("stable"), newest, *STABLE)


@pytest.fixture(scope="module")
def report(library, newest):
    return observe(newest, library, *ALL)


def test_the_inputs_reach_every_op_and_many_errors(reference):
    for part, least in (("calls", 15), ("generated", 1), ("shapes", 1)):
        results = reference[part]
        ops = {result["op"] for result in results}
        assert ops - {result["op"] for result in results if "value" in result} <= {"ShapeWords"}
        assert len(Counter(result["error"] for result in results if "error" in result)) >= least
    assert sum("error" in result for result in reference["shapes"]) > 300
    assert reference["exhaustion"][0]["error"] == "ResourceExhaustedError"


def test_values_error_codes_and_messages_are_the_same(report, reference):
    assert list_differences(report, reference, VALUES) == []


def test_static_shapes_are_the_same_and_survive_a_saved_model(report, reference):
    assert list_differences(report, reference, ["shapes", "saved"]) == []
    assert report["saved"] == [[12], [3]]


def test_without_the_loader_only_hidden_shapes_are_unknown(library, newest, reference):
    plain = observe(newest, library, "--plain", "threads", "shapes")
    pairs = zip(plain["shapes"], reference["shapes"])
    differing = [ours for ours, theirs in pairs if ours != theirs]
    assert {result["op"][:6] for result in differing} == {"Hidden"}
    assert {shape for result in differing for shape in result["value"]} == {None}
    # Only the loader can tell a kernel's constructor the count, which begins the last line.
    ranges = [
        [result["value"][2].rpartition(",")[0] for result in report["threads"]]
        for report in (plain, reference)
    ]
    assert ranges[0] == ranges[1]


def test_it_takes_only_old_c_functions_and_exports_only_its_own(library):
    found = elf.Library(library)
    needed = (symbol.name for symbol in found.imports if not symbol.weak)
    theirs = {name for name in needed if re.search("^TF_|tensorflow|absl|tsl", name)}
    assert "TF_SetOutput" in theirs and theirs <= releases.read_stable_functions()
    assert sorted(set(found.list_exports()) - {releases.START_HOOK}) == [
        f"tfop_stable_abi_{name}" for name in ("1", "shapes_1", "threads_1")
    ]


@pytest.mark.matrix
def test_memory_does_not_grow(library, ordinary, newest):
    """The least that a call could leak is 32 bytes. TensorFlow 2.22 itself leaks on an error."""
    ours, theirs = (observe(newest, path, "growth")["growth"] for path in (library, ordinary))
    assert len(ours) > 10
    assert {op: size for op, size in ours.items() if size > max(theirs[op], 0) + 16} == {}


@pytest.mark.matrix
def test_more_kernels_are_the_same_with_gcc_under_address_sanitizer(tmp_path):
    python, more = testbed.tensorflow("2.16"), {"seed": 2, "count": 60}
    flags = ["--copt=-fsanitize=address,undefined", "--linkopt=-fsanitize=address,undefined"]
    flags += ["--copt=-fno-sanitize-recover=all", "--copt=-fno-sanitize=pointer-overflow"]
    library = build(tmp_path / "stable", python, *STABLE, "--no-hermetic", *flags, **more)
    names = ("libasan.so", "libstdc++.so")
    runtimes = [run("gcc", f"-print-file-name={name}").stdout.strip() for name in names]
    options = "detect_leaks=0:allocator_may_return_null=1"
    ours = observe(
        python, library, *ALL, env={"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": options}
    )
    theirs = observe(python, build(tmp_path / "ordinary", python, "--no-hermetic", **more), *ALL)
    assert list_differences(ours, theirs, ALL) == []


@pytest.mark.matrix
def test_optimised_code_is_the_same(tmp_path, newest, reference):
    library = build(tmp_path, newest, *STABLE, "--copt=-O2")
    assert list_differences(observe(newest, library, *ALL), reference, ALL) == []


@pytest.mark.matrix
@pytest.mark.parametrize("version", ["2.16", "2.20"])
def test_a_binary_from_the_newest_means_what_the_running_release_does(tmp_path, library, version):
    python = testbed.tensorflow(version)
    ours, theirs = (observe(python, path, *ALL) for path in (library, build(tmp_path, python)))
    assert list_differences(ours, theirs, ALL) == []


@pytest.mark.matrix
def test_static_shapes_are_the_same_on_the_oldest_release(tmp_path, library):
    python, parts = testbed.tensorflow("2.9"), ["shapes", "saved"]
    tfop("build", FOLDER / "shapes.cc", "-o", tmp_path / "ops.so", "--no-check", "--python", python)
    theirs = observe(python, tmp_path / "ops.so", *parts)
    # clang would refuse the sources' `%v`, which the Abseil of that release lacks.
    for path in (library, build(tmp_path / "stable", python, *STABLE, "--no-hermetic")):
        assert list_differences(observe(python, path, *parts), theirs, parts) == []


@pytest.mark.matrix
@pytest.mark.parametrize("version", testbed.STABLE_MATRIX)
def test_every_release_has_the_stable_functions(version):
    framework = elf.Library(Path(facts(version).framework))
    assert [name for name in releases.read_stable_functions() if not framework.defines(name)] == []


@pytest.mark.matrix
@pytest.mark.parametrize("version", ["2.9", "2.13", "conda"])
def test_a_binary_from_the_newest_runs_on_the_other_releases(library, reference, version):
    """Messages differ by release, and with them the digits of floats in any text."""
    parts = ["threads", "calls"]

    def simplify(report):
        return {
            part: [
                result | {"message": ""} for result in report[part] if result["op"] != "Attributes"
            ]
            for part in parts
        }

    report = observe(testbed.tensorflow(version), library, *parts)
    assert list_differences(simplify(report), simplify(reference), parts) == []


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("target", "version"), [("linux-aarch64", "2.16"), ("windows-x86_64", testbed.NEWEST)]
)
def test_another_platform_gives_the_values_of_this_one(tmp_path, library, newest, target, version):
    """test_targets.py calls a stable op on each platform's other release."""
    built = build(tmp_path, newest, *STABLE, "--target", target, "--copt=-O1", "--no-check")
    parts = ["threads", "calls", "newer", "generated", "shapes", "saved"]
    ours = observe(helpers.emulate(target, version), built, *parts)
    theirs = observe(testbed.tensorflow(version), library, *parts)
    for report in (ours, theirs) if "aarch64" in target else ():  # It lists x86's features.
        for part in parts[:4]:
            report[part] = [result for result in report[part] if result["op"] != "Processor"]
    assert list_differences(ours, theirs, parts) == []


KERNEL = """%s
#include "tensorflow/core/framework/op_kernel.h"
using namespace tensorflow;
struct K : OpKernel { using OpKernel::OpKernel; void Compute(OpKernelContext* c) override { %s; } };
%s;
"""


@pytest.mark.matrix
def test_one_build_lists_all_that_the_sources_lack(tmp_path):
    uses = "c->resource_manager(); c->input(0).scalar<Variant>(); c->frame_iter()"
    include = '#include "tensorflow/core/framework/dataset.h"'
    sources = {
        "a.cc": KERNEL % ("", uses, ""),
        "b.cc": KERNEL
        % (include, "c->mutable_input(0, false).dims()", "struct D : DatasetOpKernel {}"),
        "c.cc": '#include "tensorflow/core/framework/no_such.h"',
        "d.cc": "#include <cuda_runtime.h>",
    }
    write(tmp_path, sources)
    message = tfop("build", *sources, "--stable-abi", "--copt=-O0", cwd=tmp_path, code=1).stderr
    *_, cause, fix = message.splitlines()
    for name in (
        "resources",
        "variants",
        "Ref arguments",
        "datasets",
        "GPU kernels",
    ):
        assert f"no {name}" in cause
    assert (
        "no_such.h" in cause
        and "lacks them: `frame_iter`." in cause
        and "empty: tensorflow/core/framework/dataset.h" in cause
    )
    assert "turn stable_abi off" in fix and not (tmp_path / "a.so").exists()


def test_a_build_notes_a_kernel_that_is_left_out_and_a_shape_that_needs_the_loader(library):
    first, second = stable_symbols.list_notes(elf.Library(library))
    assert "tf.load_op_library" in first and "left out" in second


@pytest.mark.matrix
def test_a_gpu_kernel_is_not_even_compiled(tmp_path):
    after = """
template <class Device> struct G : K {
  using K::K;
  void Compute(OpKernelContext* c) override { c->eigen_device<Device>(); }
};
REGISTER_OP("Both");
REGISTER_KERNEL_BUILDER(Name("Both").Device(DEVICE_CPU), G<Eigen::ThreadPoolDevice>);
REGISTER_KERNEL_BUILDER(Name("Both").Device(DEVICE_GPU).HostMemory("x"), G<Eigen::GpuDevice>)
"""
    write(tmp_path, {"k.cc": KERNEL % ("", "", after)})
    answer = tfop("build", "k.cc", "--stable-abi", "--copt=-O0", cwd=tmp_path)
    assert "Both (CPU)" in answer.stdout + answer.stderr
    assert "is left out" in answer.stderr and "load_op_library" not in answer.stderr


def test_a_library_of_the_first_format_still_loads(tmp_path, newest):
    source = """void *TF_NewOpDefinitionBuilder(const char*), *TF_NewStatus(void);
void TF_OpDefinitionBuilderAddOutput(void*, const char*), TF_RegisterOpDefinition(void*, void*);
__attribute__((constructor)) static void define(void) {
  void* op = TF_NewOpDefinitionBuilder("Former");
  TF_OpDefinitionBuilderAddOutput(op, "y: float");
  TF_RegisterOpDefinition(op, TF_NewStatus());
}
const char* tfop_stable_abi_1(int index, const char** doc) {
  *doc = "Aged.";
  return index ? 0 : "Former";
}
"""
    tfop("build", write(tmp_path, {"old.c": source}) / "old.c", "--stable-abi", cwd=tmp_path)
    script = """import tensorflow as tf, tfop
old = tfop.load_op_library("old.so").former
with tf.Graph().as_default():
    print(old().dtype.name, old.__doc__)"""
    assert run(newest, "-c", script, cwd=tmp_path).stdout.startswith("float32 Aged.")


@pytest.mark.parametrize(
    "declared", ["int TF_GetGraphDefVersion(void*)", "long TF_NoSuchFunction()"]
)
def test_a_newer_function_fails_the_check(tmp_path, declared):
    name = re.search(r"TF_\w+", declared)[0]
    use = f"__attribute__((constructor)) void use() {{ void* volatile address = {name}; }}"
    write(tmp_path, {"k.c": f"{declared};\n{use}"})
    message = refused("build", "k.c", "--stable-abi", cwd=tmp_path)
    assert "[not-stable]" in message and name in message


def test_an_older_tensorflow_is_refused(tmp_path, oldest):
    message = refused("build", SOURCES[0], "--stable-abi", "--python", oldest, cwd=tmp_path)
    assert "needs TensorFlow 2.9 or newer, and this is 1.15" in message
