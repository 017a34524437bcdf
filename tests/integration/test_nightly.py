"""tf-nightly, which is built with clang and libc++. `make test-nightly` runs only these."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import helpers
import testbed
from helpers import ROOT, call, refused, run, tfop, write
from integration import test_production, test_stable_abi
from tfop import releases
from tfop.binary import elf, fatbin

pytestmark = [pytest.mark.matrix, pytest.mark.nightly]

FIXTURE = ROOT / "tests/fixtures/libcxx.cc"
ZERO_OUT = sorted(ROOT.glob("tensorflow_zero_out/*.cc"))
REPORT = "import tensorflow as tf; print(tf.load_op_library('{}').libcxx().numpy().tolist())"
RIGHT = "[b'111111 alive=0 pending=00', b'200 200 100', b'[1000,2] 1.5']\n"
STRUCT = "#include <string>\nstruct Options { std::string name; int scale; };\n"
# For each file of gcc's: its source, its link flags, the function that an op calls, and the cause.
PREBUILT = {
    "libstrings.so": (
        "#include <string>\nint Call(std::string name) { return name.size(); }",
        [],
        "int Call(std::string)",
        "libstrings.so was compiled with libstdc++",
    ),
    "libthrows.so": (
        "int Call() { throw 1; }",
        [],
        "int Call()",
        "an exception from libthrows.so would crash",
    ),
    "libvendor.so": (
        'extern "C" int Call() { try { throw 1; } catch (int n) { return n; } }',
        ["-static-libstdc++"],
        'extern "C" int Call()',
        "libvendor.so holds a C++ runtime and exports it",
    ),
    "libstruct.a": (
        STRUCT + "int Call(const Options& options) { return options.scale; }",
        [],
        STRUCT + "int Call(const Options&)",
        "libstruct.a was compiled with libstdc++",
    ),
    "libinside.a": (
        '#include <string>\nextern "C" int Call(int n) { return std::stoi(std::string(n, 49)); }',
        [],
        'extern "C" int Call(int)',
        "libinside.a was compiled with libstdc++",
    ),
}
CALLER = """#include "tensorflow/core/framework/op.h"
{declaration};
auto* used = &Call;
REGISTER_OP("Caller").Output("y: float");
"""
EXTENSION = {
    "BUILD": 'load("@tfop//:defs.bzl", "op_py_extension")\n'
    'op_py_extension(name = "native", srcs = ["native.cc"])\n',
    "native.cc": "#include <pybind11/pybind11.h>\n"
    'PYBIND11_MODULE(native, m) { m.def("fail", [] { throw std::invalid_argument("odd"); }); }',
}
CMAKE_HELPERS = """cmake_minimum_required(VERSION 3.19)
project(p CXX)
find_package(tfop)
add_library(inner STATIC parse.cc)
add_library(outer SHARED parse.cc)
tfop_use_tensorflow(outer)
add_executable(program parse_test.cc)
tfop_use_tensorflow(program)
target_link_libraries(program outer)
tfop_add_op_library(op SOURCES op.cc)
target_link_libraries(op outer inner)
"""
SUMMARY = """#include "tensorflow/core/framework/op_kernel.h"
using namespace tensorflow;
struct Summary : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* context) override {
    Tensor* text;
    OP_REQUIRES_OK(context, context->allocate_output(0, {}, &text));
    text->scalar<tstring>()() = context->input(0).SummarizeValue(-1, true);
  }
};
REGISTER_OP("FloatSummary").Input("x: float").Output("text: string");
REGISTER_KERNEL_BUILDER(Name("FloatSummary").Device(DEVICE_CPU), Summary);
"""
COMPARE_SUMMARIES = """import numpy as np, tensorflow as tf
random = np.random.default_rng(1)
powers = np.float32([*10.0 ** np.arange(-37, 39), *2.0 ** np.arange(-125, 128)])
parts = [random.integers(2**23, 2**32, 300_000, np.uint32).view(np.float32), powers]
parts += [np.nextafter(powers, np.float32(end)) for end in (0, np.inf)]
parts.append(random.integers(1, 9999, 100_000) * 10.0 ** random.integers(-9, 12, 100_000))
x = tf.constant(np.concatenate([np.float32(part) for part in parts]))
texts = tf.load_op_library("./op.so").float_summary(x), tf.strings.format("{}", x, summarize=-1)
pairs = zip(*(text.numpy().split() for text in texts), strict=True)
print([pair for pair in pairs if pair[0] != pair[1]][:20])
"""
MIXED = """load("@tfop//:defs.bzl", "custom_op_library")
custom_op_library(name = "libcxx.so", srcs = ["libcxx.cc"])
custom_op_library(name = "stable.so", srcs = glob(["zero_out*.cc"]), stable_abi = True)
cc_binary(
    name = "plain.so",
    srcs = ["libcxx.cc"],
    linkshared = True,
    deps = ["@local_config_tf//:framework"],
)
cc_library(name = "parse", srcs = ["parse.cc"])
cc_test(name = "parse_test", srcs = ["parse_test.cc"], deps = [":parse"])
"""
PARSE = {
    "parse.cc": "#include <string>\nint Parse(std::string text) { return std::stoi(text); }\n",
    "parse_test.cc": "#include <stdexcept>\n#include <string>\nint Parse(std::string);\n"
    'int main() { try { Parse("x"); } catch (std::exception&) { return 0; } return 1; }\n',
}


@pytest.fixture(scope="module")
def nightly():
    return testbed.tensorflow("nightly")


@pytest.fixture
def mixed(tmp_path):
    files = {path.name: path.read_text() for path in [FIXTURE, *ZERO_OUT]}
    with helpers.workspace(write(tmp_path / "mixed", files | PARSE | {"BUILD": MIXED})) as space:
        yield space


def configure_cmake(folder, nightly, **checks):
    options = [f"-Dtfop_DIR={ROOT}/third_party/tf/cmake", f"-DTFOP_OPTIONS=--python {nightly}"]
    options += [f"-DTFOP_PROGRAM={Path(sys.executable).with_name('tfop')}"]
    options += [f"-DCMAKE_CXX_COMPILER={testbed.find_tool('clang-19').replace('-19', '++-19')}"]
    return run(testbed.find_tool("cmake"), ".", *options, cwd=folder, **checks)


def test_the_hermetic_libcxx_is_of_tensorflows_own_major_version(nightly):
    """libc++ writes its version into the names of its inline functions, as B9nqe220108."""
    names = elf.Library(Path(helpers.facts("nightly").framework)).find_exports("B9nq", 20)
    majors = {re.search(r"B9nq\w(\d\d)", name)[1] for name in names}
    assert majors == {releases.LIBCXX.partition(".")[0]}


def test_the_samples_from_configure_to_an_installed_wheel(tmp_path, nightly):
    with helpers.workspace(helpers.copy_samples(tmp_path / "samples")) as space:
        assert "c++20, libc++" in space.configure(nightly, "--hermetic").stdout
        log = space.bazel("build", "--copt=-DTFOP_PCH_EXPLAIN", "build_pip_pkg").stderr
        assert log.count("is compiled with the header") == 4 and "warning" not in log
        wheel = space.pack(tmp_path / "out")
    pin = f"Requires-Dist: tf-nightly=={helpers.facts('nightly').version}\n"
    assert "manylinux" in wheel.name and pin in helpers.wheel_metadata(wheel)
    installed = helpers.install(wheel, nightly, tmp_path / "env")
    assert call(installed, helpers.CALL_SAMPLES).stdout.strip() == helpers.SAMPLE_RESULTS


@pytest.mark.parametrize("is_hermetic", [True, False])
def test_exceptions_and_hash_tables_in_bazel(mixed, nightly, is_hermetic):
    flag = "--hermetic" if is_hermetic else f"--compiler={testbed.find_tool('clang-19')}"
    mixed.configure(nightly, flag)
    mixed.bazel("test", "//...")
    for name in ("libcxx.so", "plain.so"):
        library = mixed.root / "bazel-bin" / name
        assert call(nightly, REPORT.format(library)).stdout == RIGHT
        assert not [needed for needed in elf.Library(library).needed if "c++" in needed]
    assert "libstdc++.so.6" in elf.Library(mixed.root / "bazel-bin/stable.so").needed


def test_exceptions_and_hash_tables_without_bazel(tmp_path, nightly):
    tfop("build", FIXTURE, "--hermetic", "--python", nightly, "-o", tmp_path / "built.so")
    flags = tfop(
        "flags", "--hermetic", "--cxx", "--cflags", "--ldflags", "--python", nightly
    ).stdout
    run(*shlex.split(flags), "-shared", "-Wall", "-Werror", FIXTURE, "-o", tmp_path / "flags.so")
    project = "cmake_minimum_required(VERSION 3.19)\nproject(p CXX)\nfind_package(tfop)\n"
    write(tmp_path, {"CMakeLists.txt": f"{project}tfop_add_op_library(cmake SOURCES {FIXTURE})\n"})
    configure_cmake(tmp_path, nightly)
    run(testbed.find_tool("cmake"), "--build", ".", cwd=tmp_path)
    for name in ("built.so", "flags.so", "cmake.so"):
        assert call(nightly, REPORT.format(tmp_path / name)).stdout == RIGHT


def test_tfop_load(nightly):
    site, sources = helpers.site_of(sys.executable), list(map(str, ZERO_OUT))
    source = f"import site; site.addsitedir('{site}'); import tfop\n"
    source += f"print(tfop.load({sources}, hermetic=True).zero_out([4, 5]).numpy())"
    assert call(nightly, source).stdout == "[4 0]\n"


def test_gcc_builds_only_stable_ops_and_says_why(mixed, nightly):
    warning = mixed.configure(nightly, "--compiler=gcc").stderr
    errors = [mixed.bazel("build", name, code=1).stderr for name in ("libcxx.so", "plain.so")]
    errors.append(refused("build", FIXTURE, "-o", "op.so", "--python", nightly, cwd=mixed.root))
    for message in (warning, *errors):
        assert "is built with libc++" in message and "--hermetic" in message
    mixed.bazel("test", "stable.so", "parse_test")


def test_the_stable_abi_gives_the_same_results(tmp_path, nightly):
    build, parts = test_stable_abi.build, test_stable_abi.ALL
    libraries = [
        build(tmp_path / "stable", nightly, "--hermetic", *test_stable_abi.STABLE),
        build(tmp_path / "ordinary", nightly, "--hermetic"),
    ]
    ours, theirs = (test_stable_abi.observe(nightly, library, *parts) for library in libraries)
    assert test_stable_abi.list_differences(ours, theirs, parts) == []


def test_a_stable_op_prints_floats_as_tensorflow_does(tmp_path, nightly):
    words = ["op.cc", "-o", "op.so", "--stable-abi", "--python", nightly]
    tfop("build", *words, cwd=write(tmp_path, {"op.cc": SUMMARY}))
    assert call(nightly, COMPARE_SUMMARIES, cwd=tmp_path).stdout == "[]\n"


def test_protos_an_extension_and_an_xla_kernel(tmp_path, nightly):
    with helpers.workspace(test_production.project(tmp_path / "tally")) as space:
        space.configure(nightly, "--offline", "--hermetic")
        space.bazel("test", "//...")
        wheel = space.pack(tmp_path / "out")
    test_production.check_contents(wheel)
    test_production.check_installed(wheel, nightly, tmp_path, space.root / "third_party")


def test_cuda_kernels_compile_and_load(tmp_path, nightly):
    with helpers.workspace(helpers.copy_samples(tmp_path / "samples")) as space:
        space.configure(nightly, "--hermetic", "--cuda", "--cuda-archs=8.0,12.0+PTX")
        space.bazel("build", "build_pip_pkg")
        library = elf.Library(space.root / "bazel-bin/tensorflow_time_two/_time_two_ops.so")
        assert fatbin.list_architectures(library) == ["sm_80", "sm_120", "compute_120"]
        space.pack(tmp_path / "out")
    assert "TimeTwo (CPU, GPU)" in space.packed


def test_aarch64_under_its_emulator(tmp_path, nightly):
    library = tmp_path / "op.so"
    # Only what TensorFlow itself exports of libc++ is there.
    source = re.sub(r".*file_size.*", '  out << "1";', FIXTURE.read_text())
    words = ["build", "op.cc", "-o", library, "--python", nightly, "--target=linux-aarch64"]
    tfop(*words, cwd=write(tmp_path, {"op.cc": source}))
    python = helpers.emulate("linux-aarch64", helpers.facts("nightly").version)
    assert run(python, "-c", REPORT.format(library)).stdout == RIGHT


@pytest.mark.parametrize("flags", [["macos-arm64"], ["windows-x86_64", "--stable-abi"]], ids=min)
def test_the_other_platforms_build(tmp_path, nightly, flags):
    words = [*ZERO_OUT, "-o", tmp_path / "op.so", "--python", nightly, "--target", *flags]
    assert f"on {flags[0]}" in tfop("build", *words).text


def test_an_exception_under_address_sanitizer(tmp_path, nightly):
    rules = 'load("@tfop//:defs.bzl", "op_py_test")\n' + MIXED
    rules += 'op_py_test(name = "report", srcs = ["report.py"], data = ["libcxx.so"])\n'
    test = "import tensorflow as tf\ndef test_report():\n"
    test += f"    assert tf.load_op_library('./libcxx.so').libcxx().numpy().tolist() == {RIGHT}"
    files = {path.name: path.read_text() for path in [FIXTURE, *ZERO_OUT]}
    with helpers.workspace(write(tmp_path, files | {"BUILD": rules, "report.py": test})) as space:
        space.configure(nightly, "--hermetic", "--fetch=runtimes")
        space.bazel("test", "--config=asan", "//:report")


def test_one_wheel_for_the_newest_release_and_one_with_libcxx(tmp_path, nightly, newest):
    """The nightly stands for its release, under that one's name and version."""
    release = re.sub(r"\.dev.*", "", helpers.facts("nightly").version)
    python = helpers.overlay(tmp_path / "next", nightly)
    site = helpers.site_of(python)
    run("cp", "-Rs", helpers.site_of(nightly) / "tensorflow", site)
    start = site / "tensorflow/__init__.py"
    text = start.read_text() + f"\n__version__ = '{release}'\n"
    start.unlink()
    info = f"tensorflow-{release}.dist-info"
    (own,) = helpers.site_of(nightly).glob("tf_nightly-*.dist-info/METADATA")
    metadata = f"Metadata-Version: 2.1\nName: tensorflow\nVersion: {release}\n"
    metadata += "".join(re.findall(r"(?m)^Requires-Dist: .*\n", own.read_text()))
    write(
        site,
        {start: text, f"{info}/METADATA": metadata, f"{info}/RECORD": "tensorflow/__init__.py,,\n"},
    )
    with helpers.workspace(helpers.copy_samples(tmp_path / "samples")) as space:
        space.tfop("wheel", "--hermetic", f"--python={newest}", f"--python={python}")
    (wheel,) = space.root.glob("dist/*.whl")
    for index, base in enumerate([newest, nightly]):
        installed = helpers.overlay(tmp_path / str(index), base) if base == newest else python
        run(installed, "-m", "pip", "install", "-q", "--no-deps", "--ignore-installed", wheel)
        assert call(installed, helpers.CALL_SAMPLES).stdout.strip() == helpers.SAMPLE_RESULTS


def test_the_other_cxx_library_is_named_in_both_directions(tmp_path, nightly, newest):
    for builder, loader, library in ((nightly, newest, "libc++"), (newest, nightly, "libstdc++")):
        tfop("build", *ZERO_OUT, "--hermetic", "--python", builder, "-o", tmp_path / "op.so")
        (finding,) = helpers.findings(helpers.doctor(loader, tmp_path / "op.so")).values()
        assert finding["code"] == "cxx-library" and f"compiled with {library}" in finding["cause"]


@pytest.mark.parametrize("name", PREBUILT)
def test_a_prebuilt_library_of_gccs_is_refused(tmp_path, nightly, name):
    source, flags, declaration, words = PREBUILT[name]
    if name.endswith(".so"):
        helpers.shared_library(tmp_path / name, source, *flags)
    else:
        run("g++", "-O2", "-fPIC", "-c", "-xc++", "-", "-o", "part.o", stdin=source, cwd=tmp_path)
        run("ar", "rc", name, "part.o", cwd=tmp_path)
    write(tmp_path, {"op.cc": CALLER.format(declaration=declaration)})
    command = ["build", "op.cc", name, "-o", "op.so", "--hermetic", "--python", nightly]
    assert words in refused(*command, cwd=tmp_path)


def test_an_extensions_exception_reaches_python(tmp_path, nightly):
    with helpers.workspace(write(tmp_path, EXTENSION)) as space:
        space.configure(nightly, "--hermetic")
        space.bazel("build", "//:native")
        program = "import tensorflow, native; native.fail()"
        result = run(nightly, "-c", program, cwd=tmp_path / "bazel-bin", code=1)
    assert result.stderr.endswith("ValueError: odd\n")


def test_cmakes_other_targets_need_tfops_flags(tmp_path, nightly):
    source = CALLER.format(declaration="int Parse(std::string);\n#define Call Parse\n")
    write(tmp_path, PARSE | {"CMakeLists.txt": CMAKE_HELPERS, "op.cc": source})
    assert "tfop_use_tensorflow(inner)" in configure_cmake(tmp_path, nightly, code=1).stderr
    helpers.append(tmp_path / "CMakeLists.txt", "tfop_use_tensorflow(inner)\n")
    configure_cmake(tmp_path, nightly)
    run(testbed.find_tool("cmake"), "--build", ".", cwd=tmp_path)
    run(tmp_path / "program")


def test_the_doctor_names_libstdcxx_in_a_failed_link(nightly):
    log = "ld.lld: error: undefined symbol: std::__throw_out_of_range_fmt(char const*, ...)\n"
    assert list(helpers.findings(helpers.doctor(nightly, "-", stdin=log))) == ["cxx-library"]
