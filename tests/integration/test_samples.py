"""The main job, from configure to an installed wheel."""

import json
import re
import sys

import pytest

import helpers
import testbed
from helpers import call, run
from tfop.binary import elf
from tfop.probe import python as target_python

pytestmark = pytest.mark.releases

RELEASES = [
    pytest.param(
        version, marks=[] if version in (testbed.OLDEST, testbed.NEWEST) else pytest.mark.matrix
    )
    for version in testbed.MATRIX
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A copy of the checkout, built as the README says. A test leaves its sources as they are."""
    with helpers.workspace(helpers.copy_checkout(tmp_path_factory.mktemp("checkout"))) as space:
        run(sys.executable, "configure.py", cwd=space.root)
        space.bazel("build", "build_pip_pkg")
        space.wheel = space.pack(space.root / "artifacts")
        space.printed = space.packed
        yield space


def test_the_installed_wheel_runs_both_ops(built, newest, tmp_path):
    python = helpers.install(built.wheel, newest, tmp_path)
    assert call(python, helpers.CALL_SAMPLES).stdout.strip() == helpers.SAMPLE_RESULTS
    assert "_zero_out_ops.so: ZeroOut (CPU)" in built.printed


def test_git_ignores_all_that_was_generated(built):
    assert run("git", "status", "--porcelain", cwd=built.root).stdout == ""


@pytest.mark.matrix
def test_the_samples_own_tests_pass_and_say_that_no_gpu_ran(built):
    log = built.bazel("test", "//...", "--test_output=all").text
    assert "2 tests pass" in log
    assert "the CUDA kernel was NOT run" in log or "OK ] TimeTwoTest.test_gpu" in log


def test_the_wheel_is_manylinux_pinned_and_free_of_this_machine(built, tmp_path):
    assert re.fullmatch(r"tensorflow_custom_ops-0.1.0-py3-none-manylinux_.*", built.wheel.name)
    assert re.findall("Requires-Dist: (.*)", helpers.wheel_metadata(built.wheel)) == [
        "tensorflow==2.22.*"
    ]
    files = helpers.wheel_files(built.wheel)
    assert not [name for name in files if "libtensorflow" in name or "_test" in name]
    for text in (str(built.root), sys.prefix, "_solib", "import tfop"):
        assert not [name for name, data in files.items() if text.encode() in data]
    helpers.write(tmp_path, files)
    library = elf.Library(tmp_path / "tensorflow_zero_out/_zero_out_ops.so")
    assert "libtensorflow_framework.so.2" in library.needed and library.runpath == []


@pytest.mark.matrix
def test_bazel_run_from_a_subfolder_gives_the_same_bytes(built):
    folder = built.root / "tensorflow_zero_out"
    run(built.program, "run", "//:build_pip_pkg", "--", "../dist/a b", cwd=folder)
    assert (built.root / "dist/a b" / built.wheel.name).read_bytes() == built.wheel.read_bytes()


@pytest.mark.parametrize(
    ("flag", "line"),
    [
        ("--tensorflow-requirement=tensorflow-cpu>=2.22", "tensorflow-cpu>=2.22"),
        ("--tensorflow-extra=tf", 'tensorflow==2.22.*; extra == "tf"'),
    ],
)
def test_the_pin_can_be_replaced_or_moved(built, tmp_path, flag, line):
    packed = run(
        built.root / "bazel-bin/build_pip_pkg", tmp_path, flag, "--no-repair", "--no-verify"
    )
    assert ("admits TensorFlow 2.23" in packed.stderr) == (">=" in flag)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.name.endswith("-linux_x86_64.whl")
    assert re.findall("Requires-Dist: (.*)", helpers.wheel_metadata(wheel)) == [line]


def test_a_policy_out_of_reach_names_the_image(built, tmp_path):
    result = run(built.root / "bazel-bin/build_pip_pkg", tmp_path, "--plat=manylinux2014", code=1)
    assert "quay.io/pypa/manylinux2014_x86_64" in result.stderr
    assert not list(tmp_path.iterdir())


def test_on_another_tensorflow_the_import_names_both_and_the_mend(built, oldest, tmp_path):
    helpers.write(tmp_path, helpers.wheel_files(built.wheel))
    library = "import tensorflow as tf; tf.load_op_library('tensorflow_zero_out/_zero_out_ops.so')"
    assert "cannot open shared object" in run(oldest, "-c", library, cwd=tmp_path, code=1).stderr
    command = [oldest, "-c", "import tensorflow_zero_out"]
    message = run(*command, cwd=tmp_path, code=1).stderr
    assert "ImportError: tensorflow_zero_out was built for TensorFlow 2.22" in message
    assert "1.15.5 is installed" in message and "pip install 'tensorflow==2.22.*'" in message
    forced = run(*command, cwd=tmp_path, code=1, env={"TFOP_SKIP_VERSION_CHECK": 1}).stderr
    assert "ImportError: libtensorflow_framework.so.2: cannot open" in forced
    assert {"wrong-soname", "other-tensorflow"} == set(
        helpers.findings(helpers.doctor(oldest, built.wheel))
    )


def test_the_doctor_finds_the_wheel_sound(built, newest):
    report = helpers.doctor(newest, built.wheel, code=0)
    assert [(one["loads"], one["built_for"]) for one in report["libraries"]] == [(True, "2.22")] * 2


@pytest.mark.matrix
def test_clangd_accepts_the_compile_commands(built):
    built.tfop("compile-commands")
    entries = json.loads((built.root / "compile_commands.json").read_text())
    assert len(entries) == 4
    for source in ("time_two/time_two_kernels.cc", "zero_out/zero_out_ops.cc"):
        check = [f"--check=tensorflow_{source}", "--tweaks=none"]
        assert "0 errors" in run(testbed.find_tool("clangd-16"), *check, cwd=built.root).stderr


def test_nothing_changed_runs_no_action(built):
    built.bazel("build", "build_pip_pkg")
    run(sys.executable, "configure.py", cwd=built.root)
    assert "1 process: 1 internal" in built.bazel("build", "build_pip_pkg").stderr


def test_a_declared_library_that_is_missing_is_an_error(built, tmp_path):
    library = built.root / "bazel-bin/tensorflow_zero_out/_zero_out_ops.so"
    aside = library.rename(library.with_name("aside"))
    try:
        message = run(built.root / "bazel-bin/build_pip_pkg", tmp_path, code=1).stderr
    finally:
        aside.rename(library)
    assert "_zero_out_ops.so is declared for the wheel, but is missing" in message


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("version", "bazel", "flags"),
    [
        (testbed.OLDEST, "6.5.0", []),
        ("2.8", "8.7.0", []),
        ("2.13", "7.7.1", []),
        ("2.20", "9.0.0", ["--hermetic"]),
        ("conda", "8.7.0", []),
    ],
)
def test_one_source_builds_installs_and_runs(version, bazel, flags, tmp_path):
    """A release and a Bazel fail independently, so each needs only one row."""
    python = testbed.tensorflow(version)
    with helpers.workspace(helpers.copy_samples(tmp_path / "samples"), bazel, cache=False) as space:
        space.configure(python, *flags)
        assert "2 tests pass" in space.bazel("test", "//...").text
        wheel = space.pack(tmp_path / "out")
    installed = helpers.install(wheel, python, tmp_path / "env")
    assert call(installed, helpers.CALL_SAMPLES).stdout.strip() == helpers.SAMPLE_RESULTS


@pytest.mark.parametrize("version", RELEASES)
def test_the_files_say_what_tensorflow_says(version):
    read = helpers.facts(version)
    asked = target_python.ask(read.python, "sysconfig")
    assert (read.version, read.cxx11_abi) == (asked["version"], asked["cxx11_abi"])
    assert (read.accelerator == "cuda") == asked["is_cuda_build"]
    flags = {f"-I{read.include_dir}", f"-D_GLIBCXX_USE_CXX11_ABI={read.cxx11_abi}"}
    flags |= {f"-D{macro}" for macro in read.defines}
    # Old releases do not report their standard.
    assert set(asked["compile_flags"]) - {f"--std={read.cxx_standard}"} == flags
    assert "/".join([asked["link_flags"][0][2:], asked["link_flags"][1][3:]]) == read.framework
