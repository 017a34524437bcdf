"""Wheels for other platforms, from --target. The emulators run what they can."""

import shutil
import sys

import pytest

import helpers
import provide
import testbed
from helpers import findings, refused, run, tfop, wheel_files, wheel_metadata, write
from tfop import platforms
from tfop.binary import images
from tfop.configure import session
from tfop.settings import Settings
from tfop.toolchain import emulators, environments
from tfop.toolchain.selection import ToolFinder

pytestmark = pytest.mark.platforms

ARM, WINDOWS, MACOS = "linux-aarch64", "windows-x86_64", "macos-arm64"
TAGS = {
    "linux-x86_64": "manylinux_2_24_x86_64",
    ARM: "manylinux_2_24_aarch64",
    WINDOWS: "win_amd64",
    MACOS: "macosx_12_0_arm64",
}
# Each platform's op multiplies by another number, so a call shows which branch a `select` took.
FACTORS = {"linux-x86_64": 2, ARM: 3, WINDOWS: 4, MACOS: 5}
# What shows in a compile that it has the platform's toolchain, and its branch of a `select`.
# What each platform's `select` gives, and bytes from the header of its objects.
SIGNS = {ARM: ("IS_ARM=1", b"\x01\x00\xb7\x00"), WINDOWS: ("FACTOR=4", b"\x64\x86")}
FACTOR_BUILD = """load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "factor",
    srcs = ["factor.cc"],
    local_defines = select({
        "@platforms//os:linux": [],
        "@platforms//os:osx": ["FACTOR=5"],
        "@platforms//os:windows": ["FACTOR=4"],
    }) + select({
        "@platforms//cpu:aarch64": ["IS_ARM=1"],
        "@platforms//cpu:x86_64": ["IS_ARM=0"],
    }),
    visibility = ["//visibility:public"],
)
"""
FACTOR_SOURCE = """#include <mutex>
#include <sstream>
#ifndef FACTOR
#define FACTOR 2 + IS_ARM
#endif
int GetFactor() {
  static std::once_flag once;
  static int factor;
  std::call_once(once, [] { std::stringstream text; text << FACTOR; text >> factor; });
  return factor;
}
"""
FACTOR_OP = """#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/common_shape_fns.h"
using namespace tensorflow;
int GetFactor();
struct Factor : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* context) override {
    Tensor* output;
    OP_REQUIRES_OK(context, context->allocate_output(0, {}, &output));
    output->scalar<int32>()() = GetFactor();
  }
};
REGISTER_OP("Factor").Output("y: int32").SetShapeFn(shape_inference::ScalarShape);
REGISTER_KERNEL_BUILDER(Name("Factor").Device(DEVICE_CPU), Factor);
"""
CALL = """import sys; sys.path.insert(0, sys.argv[1])
import tensorflow as tf, ops
from ops.scale_op._tfop_loader import load
print(tf.__version__, ops.scale([1.0, -2.5]).numpy().tolist(), int(load("_scale.so").factor()))
"""


def make_project(root):
    tfop("new", root, "--op", "Scale", "--stable-abi")
    files = {"factor/BUILD": FACTOR_BUILD, "factor/factor.cc": FACTOR_SOURCE}
    write(root, files | {"ops/scale_op/factor_op.cc": FACTOR_OP})
    build = root / "ops/scale_op/BUILD"
    helpers.replace(build, '"kernel.cc",', '"factor_op.cc",\n        "kernel.cc",')
    helpers.replace(build, "stable_abi = True,", 'stable_abi = True,\n    deps = ["//factor"],')
    return root


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with helpers.workspace(make_project(tmp_path_factory.mktemp("targets") / "ops")) as space:
        yield space


@pytest.fixture(scope="module")
def build_wheel(project, tmp_path_factory):
    """Returns a function that gives a target's wheel, which is built once."""
    folder = tmp_path_factory.mktemp("wheels")

    def build(target):
        if not (folder / target).exists():
            if target == WINDOWS:
                testbed.find_tool("wine")
            output = project.tfop("wheel", "--target", target, "-o", folder / target).stdout
            assert ("Scale (CPU)" in output) == (target != MACOS)
        return next((folder / target).glob("*.whl"))

    return build


def test_the_three_commands_give_an_audited_wheel_for_macos(space, newest, tmp_path):
    make_project(space.root)
    assert "audited and not loaded" in space.configure(newest, "--target", MACOS).stdout
    space.bazel("build", "//...")
    packed = run(space.root / "bazel-bin/build_pip_pkg", tmp_path)
    assert "The wheel was audited and not loaded" in packed.stderr
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.name == f"ops-0.1.0-py3-none-{TAGS[MACOS]}.whl"
    assert "Requires-Dist: tensorflow<3,>=2.9" in wheel_metadata(wheel)
    files = wheel_files(wheel)
    library = write(tmp_path, {"op.so": files["ops/scale_op/_scale.so"]}) / "op.so"
    image = images.read(library)
    assert image.oldest_system == (12, 0) and not image.lacks_signature
    assert sorted(image.needed) == [
        "/usr/lib/libSystem.B.dylib",
        "/usr/lib/libc++.1.dylib",
        "@rpath/libtensorflow_framework.2.dylib",
    ]
    assert helpers.doctor(newest, wheel, code=0)["libraries"][0]["built_for"] == "2.9 or newer"

    # The audit can fail: this library asks TensorFlow for a function that it lacks.
    library.write_bytes(library.read_bytes().replace(b"TF_SetOutput\0", b"TF_SetOutpux\0"))
    report = helpers.doctor(newest, library, "--target", MACOS)
    assert findings(report)["other-tensorflow"]["examples"] == ["TF_SetOutpux"]
    for name, cause in {"Library.py": "are one file", "broken.py": "SyntaxError"}.items():
        module = write(space.root / "ops/scale_op", {name: "def broken(:"}) / name
        space.bazel("build", "build_pip_pkg")
        assert cause in run(space.root / "bazel-bin/build_pip_pkg", tmp_path, code=1).stderr
        module.unlink()
    assert "cannot run its tests" in space.bazel("test", "//...", code=3).text
    assert "nothing here can run code for macOS" in refused("test", wheel, cwd=space.root)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["configure", "--target", "arm64"], "is not a target"),
        (["configure", "--target", ARM, "--cuda"], "cannot build CUDA kernels for linux-aarch64"),
        (["configure", "--target", ARM, "--no-hermetic"], "Leave out --no-hermetic"),
        (["build", "op.cc", "--target", WINDOWS], "exports only its C API"),
        (["build", "op.cc", "--target", ARM, "--copt=-fopenmp"], "OpenMP"),
        (["build", "op.cc", "own.so", "--target", MACOS], "built for Linux on x86_64"),
        (["wheel", "--plat", "manylinux_2_28_aarch64"], "pass --target linux-aarch64"),
        (["wheel", "--plat", "manylinux2014_ppc64le"], "for another CPU"),
        (["wheel", "--plat", "manylinux_2_28", "--target", MACOS], "--plat is for Linux"),
        (["generate-ci", "kokoro", "--target", ARM], "only GitHub's runners"),
        (["generate-ci", "github", "--target", MACOS, "--tensorflow=2.12"], "2.13 or newer"),
    ],
)
def test_what_cannot_work_is_refused_before_any_build(tmp_path, words, cause):
    write(tmp_path, {"op.cc": "#error compiled", "pyproject.toml": ""})
    helpers.shared_library(tmp_path / "own.so", "int own;")
    assert cause in refused(*words, cwd=tmp_path)
    assert not (tmp_path / ".tfop").exists()


def test_the_workflow_publishes_only_after_each_platforms_test(tmp_path):
    import yaml

    root = make_project(tmp_path / "ops")
    tfop("generate-ci", "github", "--target", ",".join(TAGS), cwd=root)
    workflow = root / ".github/workflows/wheels.yml"
    run(testbed.linter("actionlint"), workflow)
    run(testbed.find_tool("shellcheck"), *root.glob("ci/*.sh"), cwd=root)
    jobs = yaml.safe_load(workflow.read_text())["jobs"]
    assert "test-wheel" in jobs["publish"]["needs"]
    assert [name for name, job in jobs.items() if "if" in job] == ["test", "nightly", "publish"]
    write(root, {f"dist/ops-1-py3-none-{tag}.whl": "" for tag in TAGS.values()})
    built = {
        job["target"]: [path.name for path in root.glob(f"dist/*-{job['tag']}.whl")]
        for job in jobs["cross-wheel"]["strategy"]["matrix"]["include"]
    }
    testers = jobs["test-wheel"]["strategy"]["matrix"]["include"]
    taken = {job["os"]: built[job["target"]] for job in testers}
    assert taken == {
        platform.github_runner: [f"ops-1-py3-none-{TAGS[name]}.whl"]
        for name, platform in platforms.PLATFORMS.items()
    }
    assert "Push a tag" in run("bash", "ci/release.sh", cwd=root, env={"PUBLISH": 1}, code=1).stderr
    assert "release.sh first" in run("bash", "ci/cross.sh", ARM, cwd=root, code=1).stderr


@pytest.mark.matrix
def test_the_releases_of_a_target_share_one_tensorflow_of_this_machine(tmp_path):
    versions = ["2.16", testbed.NEWEST]
    requests = session.request_releases(tmp_path, Settings(target=MACOS), versions)
    assert len({request.settings.python for request in requests}) == 1
    found = [ToolFinder(request.settings).find_tensorflow().version for request in requests]
    assert list(map(environments.name_release, found)) == versions
    own = session.request_releases(tmp_path, Settings(), versions)
    assert len({request.settings.python for request in own}) == 2


@pytest.mark.matrix
@pytest.mark.parametrize("target", TAGS)
def test_one_project_gives_four_wheels(build_wheel, target):
    wheel = build_wheel(target)
    assert TAGS[target] in wheel.name
    oldest = "2.10" if target == WINDOWS else "2.9"
    assert f"Requires-Dist: tensorflow<3,>={oldest}\n" in wheel_metadata(wheel)


@pytest.mark.matrix
@pytest.mark.parametrize(("target", "release"), [(ARM, testbed.NEWEST), (WINDOWS, "2.16")])
def test_the_wheel_is_installed_and_called(build_wheel, tmp_path, target, release):
    """test_stable_abi.py calls stable ops on each platform's other release."""
    words = ["--no-deps", str(build_wheel(target))]
    assert not environments.install_for(platforms.PLATFORMS[target], release, tmp_path, words).code
    version, _, rest = run(helpers.emulate(target, release), "-c", CALL, tmp_path).stdout.partition(
        " "
    )
    assert version.startswith(release) and rest.strip() == f"[2.0, -5.0] {FACTORS[target]}"


@pytest.mark.matrix
def test_a_library_for_windows_needs_only_windows_itself(build_wheel, tmp_path):
    write(tmp_path, {"op.so": wheel_files(build_wheel(WINDOWS))["ops/scale_op/_scale.so"]})
    needed = images.read(tmp_path / "op.so").needed
    assert [name for name in needed if not name.startswith("api-ms-win-crt-")] == ["KERNEL32.dll"]


@pytest.mark.matrix
def test_the_same_sources_give_the_same_bytes(build_wheel, tmp_path):
    (folder := tmp_path / "some/other/place").mkdir(parents=True)
    with helpers.workspace(make_project(folder / "ops"), cache=False) as space:
        for target in (WINDOWS, MACOS):  # test_hermetic.py compares the bytes for Linux.
            space.tfop("wheel", "--target", target, "-o", tmp_path / target)
            (wheel,) = (tmp_path / target).glob("*.whl")
            assert wheel.read_bytes() == build_wheel(target).read_bytes(), target
        assert not (space.root / ".tfop/current").exists()  # The workspace keeps no target.


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("version", "built", "compiled_for"),
    [("6.6.0", WINDOWS, [ARM]), ("7.7.1", MACOS, [ARM, WINDOWS])],
)
def test_other_bazels_build_for_each_target(tmp_path, newest, version, built, compiled_for):
    with helpers.workspace(make_project(tmp_path / "ops"), version, cache=False) as space:
        space.configure(newest, "--target", built)
        space.bazel("build", "build_pip_pkg")
        assert TAGS[built] in space.pack(tmp_path / "dist", "--no-verify").name
        for target in compiled_for:
            space.configure(newest, "--target", target)
            log = space.bazel("build", "--subcommands", "//factor").stderr
            compiled = next(space.root.glob("bazel-bin/factor/_objs/factor/*.o*")).read_bytes()
            assert SIGNS[target][0] in log and SIGNS[target][1] in compiled[:20]


def test_bazel_6_cannot_build_for_macos(tmp_path):
    words = ["configure", "--target", MACOS, "--bazel-version", "6.6.0"]
    assert "Use Bazel 7 or newer" in refused(*words, cwd=tmp_path)


@pytest.mark.matrix
def test_bazel_refuses_what_a_platform_lacks(space, newest):
    build = """load("@tfop//:defs.bzl", "custom_op_library", "op_proto_library", "op_py_extension")
custom_op_library(name = "ordinary.so", srcs = ["op.cc"])
custom_op_library(name = "prebuilt.so", srcs = ["op.cc", "libown.a"], stable_abi = True)
custom_op_library(name = "omp.so", srcs = ["op.cc"], linkopts = ["-fopenmp"], stable_abi = True)
op_py_extension(name = "extension", srcs = ["op.cc"])
op_proto_library(name = "proto", srcs = ["a.proto"])
"""
    write(space.root, {"BUILD": build, "op.cc": "", "a.proto": ""})
    run("gcc", "-c", "-xc", "-", "-o", "own.o", stdin="int own;", cwd=space.root)
    run("ar", "rc", "libown.a", "own.o", cwd=space.root)
    causes = {
        "ordinary.so": "an op on TensorFlow's C++ API for windows-x86_64",
        "prebuilt.so": "libown.a was built for Linux on x86_64, and this build is for Windows",
        "omp.so": "code that uses OpenMP",
        "extension": "a Python extension",
        "proto": "an op_proto_library",
    }
    space.configure(newest, "--target", WINDOWS)
    for label, cause in causes.items():
        assert cause in space.bazel("build", label, code=1).stderr


ORDINARY = """#include <filesystem>
#include <iostream>
#include "tensorflow/core/framework/op_kernel.h"
#include "note.pb.h"
using namespace tensorflow;
struct Stem : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* context) override {
    Note note;
    note.set_text(std::filesystem::path(context->input(0).scalar<tstring>()().c_str()).stem());
    LOG(INFO) << 1.5;
    std::cerr << 2.5 << std::endl;
    context->set_output(0, Tensor(tstring(note.SerializeAsString())));
  }
};
REGISTER_OP("Stem").Input("x: string").Output("y: string");
REGISTER_KERNEL_BUILDER(Name("Stem").Device(DEVICE_CPU), Stem);
"""


@pytest.mark.matrix
def test_an_ordinary_op_with_a_proto_runs_on_aarch64(tmp_path, newest):
    build = """load("@tfop//:defs.bzl", "custom_op_library", "op_proto_library")
load("@tfop//:defs.bzl", "op_py_library", "op_wheel")
op_proto_library(name = "note", srcs = ["note.proto"], import_root = "stems")
custom_op_library(name = "op.so", srcs = ["op.cc"], deps = [":note"])
op_py_library(name = "stems", srcs = ["__init__.py"], ops = [":op.so"])
op_wheel(name = "build_pip_pkg", pyproject = "pyproject.toml", deps = [":stems"])
"""
    files = {
        "BUILD": build,
        "op.cc": ORDINARY,
        "note.proto": 'syntax = "proto3"; message Note { string text = 1; }',
        "__init__.py": 'from ._tfop_loader import load\nstem = load("op.so").stem',
        "pyproject.toml": '[project]\nname = "stems"\nversion = "1"',
    }
    root = write(tmp_path / "space", {f"stems/{name}": text for name, text in files.items()})
    with helpers.workspace(root) as space:
        space.configure(newest, "--target", ARM)
        space.bazel("build", "stems:build_pip_pkg")
        wheel = space.pack(tmp_path / "dist", "--no-verify", target="stems/build_pip_pkg")
    assert TAGS[ARM] in wheel.name and f"tensorflow=={testbed.NEWEST}.*" in wheel_metadata(wheel)
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    script = "import stems; print(stems.stem('/a/leaf.txt').numpy())"
    answer = run(helpers.emulate(ARM, testbed.NEWEST), "-c", script, cwd=tmp_path / "site")
    assert answer.stdout.strip() == r"b'\n\x04leaf'" and "2.5" in answer.stderr


@pytest.mark.matrix
def test_the_ordinary_samples_are_audited_for_macos(tmp_path, newest):
    with helpers.workspace(helpers.copy_samples(tmp_path / "samples")) as space:
        space.configure(newest, "--target", MACOS)
        space.bazel("build", "build_pip_pkg")
        wheel = space.pack(tmp_path / "dist")
    assert f"tensorflow=={testbed.NEWEST}.*" in wheel_metadata(wheel)
    assert len(helpers.doctor(newest, wheel, code=0)["libraries"]) == 2
    assert "other-tensorflow" in findings(helpers.doctor(newest, wheel, "--tensorflow", "2.16"))


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("requirement", "tag", "release", "loads"),
    [
        ("tensorflow-io==0.37.1", "macosx_12_0_arm64", "2.16", True),
        ("tensorflow-io==0.37.1", "manylinux2014_aarch64", "2.22", False),
        ("tensorflow-addons==0.21.0", "win_amd64", "2.22", False),
    ],
)
def test_the_doctor_judges_published_wheels(newest, requirement, tag, release, loads):
    wheel = provide.download_wheel(requirement, "3.11", tag)
    report = helpers.doctor(newest, wheel, "--tensorflow", release)
    assert report["libraries"] and all(one["loads"] for one in report["libraries"]) == loads
    assert ("other-tensorflow" in findings(report)) != loads


# Rust's standard library asks Windows for this one function, which wine has only from release 9 on.
RANDOM_BYTES = """#include <stddef.h>
char SystemFunction036(void*, unsigned long);
__declspec(dllexport) int ProcessPrng(void* data, size_t size) {
  return SystemFunction036(data, size) != 0;
}
"""


# As on a real machine, that Python is on PATH, and no variable names its home.
RUN_TFOP = """import os, sys
del os.environ["PYTHONHOME"]
os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
from tfop.cli import main
sys.exit(main())
"""


@pytest.mark.matrix
def test_tfop_test_runs_on_windows_itself(project, build_wheel, tmp_path):
    """Windows' Python runs tfop, which has Windows' uv and pip make the environment."""
    wheel, platform, site = build_wheel(WINDOWS), platforms.PLATFORMS[WINDOWS], tmp_path / "site"
    source = helpers.copy_checkout(tmp_path / "tfop")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=source)
    wanted = [str(next(tmp_path.glob("tfop-*.whl"))), "uv"]
    assert not environments.install_for(platform, testbed.NEWEST, site, wanted).code
    write(tmp_path, {"random.c": RANDOM_BYTES})
    library = site / "bin/bcryptprimitives.dll"
    tfop(
        "build",
        "random.c",
        "--stable-abi",
        "--no-check",
        "--target",
        WINDOWS,
        "-o",
        library,
        cwd=tmp_path,
    )
    assert emulators.write_launcher(platform, "3.11", site, tmp_path / "python")
    variables = {"TFOP_CACHE": tmp_path / "cache", "UV_CACHE_DIR": provide.CACHE / "uv-for-wine"}
    command = [tmp_path / "python", "-c", RUN_TFOP, "test", wheel]
    answer = run(*command, cwd=project.root, env=variables)
    assert "op_test.py: 2 passed, 1 skipped" in answer.stdout and "changed" not in answer.text
