"""The stable ABI against TensorFlow's own: the ops in tests/stable, built both ways."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

import testbed
from helpers import ROOT, facts, refused, run, tfop, write
from tfop.audit import stable
from tfop.binary import elf

FOLDER = ROOT / "tests/stable"
SOURCES = sorted(FOLDER.glob("*.cc"))
STRICT = ["--copt=-Wall", "--copt=-Wextra", "--copt=-Werror"]
QUIET = {"TF_CPP_MIN_LOG_LEVEL": "2"}


def observed(python, library, *flags, env=None):
    answer = run(python, FOLDER / "observe.py", library, *flags, env=QUIET | (env or {}))
    report = json.loads(answer.stdout)
    assert report["differing_in_threads"] == []
    return report


@pytest.fixture(scope="module")
def reference(tmp_path_factory, newest):
    library = tmp_path_factory.mktemp("reference") / "ops.so"
    tfop("build", *SOURCES, "-o", library, "--copt=-O0", "--python", newest)
    return observed(newest, library, "--stress")


@pytest.fixture(scope="module")
def library(tmp_path_factory, newest):
    path = tmp_path_factory.mktemp("stable") / "ops.so"
    tfop("build", *SOURCES, "-o", path, "--stable-abi", *STRICT, "--python", newest)
    return path


@pytest.fixture(scope="module")
def report(library, newest):
    return observed(newest, library, "--stress")


def differences(ours, theirs):
    assert len(ours) == len(theirs)
    return [(one, other) for one, other in zip(ours, theirs) if one != other][:3]


def is_implied(ours, theirs):
    """Whether our shapes say nothing that TensorFlow's do not."""
    if "error" in ours or "error" in theirs:
        return "error" in theirs
    return all(
        one is None
        or (
            other is not None
            and len(one) == len(other)
            and all(a in (None, b) for a, b in zip(one, other))
        )
        for one, other in zip(ours["value"], theirs["value"])
    )


def test_the_inputs_reach_every_op_and_many_errors(reference):
    for part, least in (("calls", 15), ("shapes", 1)):
        results = reference[part]
        ops = {each["op"] for each in results}
        assert ops - {each["op"] for each in results if "value" in each} <= {"ShapeWords"}
        assert len(Counter(each["error"] for each in results if "error" in each)) >= least
    assert sum("error" in each for each in reference["shapes"]) > 300


def test_values_error_codes_and_messages_are_the_same(report, reference):
    assert differences(report["calls"], reference["calls"]) == []


def test_shapes_are_the_same_or_for_what_is_hidden_less_precise(report, reference):
    pairs = list(zip(report["shapes"], reference["shapes"]))
    assert [pair for pair in pairs if not is_implied(*pair)][:3] == []
    differing = {ours["op"]: (ours, theirs) for ours, theirs in pairs if ours != theirs}
    assert sorted(differing) == ["HiddenAttribute", "HiddenConstant"], differing


def leaks(report, reference):
    """The least that a call could leak is 32 bytes. TensorFlow 2.22 itself leaks on an error."""
    allowed = {"error": reference["stress"]["error"]}
    return {op: size for op, size in report["stress"].items() if size > allowed.get(op, 0) + 16}


def test_memory_does_not_grow(report, reference):
    assert len(report["stress"]) > 10 and leaks(report, reference) == {}


def test_it_takes_only_old_c_functions_and_exports_one_name(library):
    found = elf.Library(library)
    theirs = {each.name for each in found.imports if re.search("^TF_|tensorflow|absl", each.name)}
    assert "TF_SetOutput" in theirs and theirs <= stable.functions()
    assert found.exports() == ["tfop_stable_abi_1"]


@pytest.mark.matrix
def test_under_address_sanitizer(tmp_path, newest, reference):
    flags = ["--copt=-fsanitize=address,undefined", "--linkopt=-fsanitize=address,undefined"]
    flags += ["--copt=-O1", "--copt=-fno-sanitize-recover=all"]
    tfop("build", *SOURCES, "-o", tmp_path / "ops.so", "--stable-abi", *flags)
    runtimes = [
        run("gcc", f"-print-file-name={name}").stdout.strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    env = {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": "detect_leaks=0"}
    report = observed(newest, tmp_path / "ops.so", env=env)
    assert differences(report["calls"], reference["calls"]) == []
    assert all(map(is_implied, report["shapes"], reference["shapes"]))


@pytest.mark.matrix
@pytest.mark.parametrize("flags", [[], ["--hermetic"]])
def test_without_eigen_and_with_clang(tmp_path, newest, reference, flags):
    """words.cc alone compiles with the lean views, as the absence of Eigen's names shows."""
    first, second = tmp_path / "words.so", tmp_path / "rest.so"
    tfop("build", FOLDER / "words.cc", "-o", first, "--stable-abi", "--copt=-O0", *STRICT, *flags)
    assert b"LeanView" in first.read_bytes() and b"Eigen" not in first.read_bytes()
    tfop(
        "build",
        FOLDER / "kernels.cc",
        FOLDER / "shapes.cc",
        "-o",
        second,
        "--stable-abi",
        *STRICT,
        *flags,
    )
    report = observed(newest, f"{first}:{second}")
    assert differences(report["calls"], reference["calls"]) == []
    assert all(map(is_implied, report["shapes"], reference["shapes"]))


@pytest.mark.matrix
@pytest.mark.parametrize("version", testbed.STABLE_MATRIX)
def test_a_binary_from_the_newest_runs_on_every_release(library, reference, version):
    """TensorFlow's own part of a message differs by release, so those are left out."""

    def without_messages(results):
        return [{key: each[key] for key in each.keys() - {"message"}} for each in results]

    framework = elf.Library(Path(facts(version).framework))
    assert [name for name in stable.functions() if not framework.defines(name)] == []
    report = observed(testbed.tensorflow(version), library, "--stress")
    assert differences(*(without_messages(each["calls"]) for each in (report, reference))) == []
    assert [
        pair for pair in zip(report["shapes"], reference["shapes"]) if not is_implied(*pair)
    ] == []
    assert leaks(report, reference) == {}


KERNEL = """%s
#include "tensorflow/core/framework/op_kernel.h"
using namespace tensorflow;
struct K : OpKernel { using OpKernel::OpKernel; void Compute(OpKernelContext* c) override { %s; } };
%s;
"""


@pytest.mark.parametrize(
    ("before", "inside", "after", "named"),
    [
        ('#include "tensorflow/core/framework/resource_mgr.h"', "", "", "no resources"),
        ('#include "tensorflow/core/util/sparse/sparse_tensor.h"', "", "", "sparse_tensor.h"),
        ("#include <cuda_runtime.h>", "", "", "no GPU kernels"),
        ("", "c->resource_manager()", "", "no resources"),
        ("", "c->input(0).scalar<Variant>()", "", "no variants"),
        ("", "c->frame_iter()", "", "no `frame_iter`"),
        ("", "", 'REGISTER_KERNEL_BUILDER(Name("A").Device(DEVICE_GPU), K)', "no GPU kernels"),
        ("", "", "#define M(T)\nTF_CALL_ALL_TYPES(M)", "no resources and variants"),
    ],
)
def test_what_the_c_api_lacks_is_a_compile_error_that_says_so(
    tmp_path, before, inside, after, named
):
    write(tmp_path, {"k.cc": KERNEL % (before, inside, after)})
    message = tfop("build", "k.cc", "--stable-abi", "--copt=-O0", cwd=tmp_path, code=1).stderr
    *_, cause, fix = message.splitlines()
    assert named in cause and "urn stable_abi off" in fix
    assert not (tmp_path / "k.so").exists()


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
