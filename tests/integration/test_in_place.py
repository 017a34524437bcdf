"""An author's loop: `tfop develop`, edits, tests and a wheel."""

import re
import sys

import pytest

import helpers
import testbed
from helpers import append, replace, run, tfop, write

pytestmark = pytest.mark.shipping

CALL = """import tensorflow as tf
tf.compat.v1.enable_eager_execution()
import ops
print(ops.scale([1.0]).numpy())"""
DOUBLING = "    y->flat<float>() = x.flat<float>() * 2.0f;\n"
COUNTING = """    int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
    threads += omp_in_parallel();
    y->flat<float>().setConstant(threads);
"""
TEST = """import tensorflow as tf
import ops
tf.compat.v1.enable_eager_execution()
def test_it():
    assert ops.scale([1.0]).numpy() == [3]
"""


def type_hint(printed, space):
    """Runs the command that tfop suggested, and returns what that printed."""
    command = printed.rpartition("Next: ")[2]
    return run("bash", "-c", command, cwd=space.root.parent, env=space.env).stdout


@pytest.mark.matrix
def test_from_a_new_project_to_a_wheel_with_openmp(tmp_path, oldest):
    with helpers.warm_workspace() as space:
        root, folder = space.root, space.root / "ops/scale_op"
        space.env["TFOP_HERMETIC"] = 1
        python = helpers.overlay(tmp_path / "env", oldest)
        made = tfop("new", "ops", "--op=Scale", "--python", python, cwd=root.parent, env=space.env)
        run("sh", "-c", "git init -q && git add -A", cwd=root)
        assert "Run `tfop develop`" in run(python, "-c", CALL, cwd=root, code=1).stderr
        type_hint(made.stdout, space)
        assert run(python, "-c", CALL, cwd=root).stdout == "[2.]\n"

        replace(folder / "kernel.cc", DOUBLING, COUNTING)
        replace(folder / "kernel.cc", "namespace {", '#include "threads.h"\nnamespace {')
        write(folder, {"threads.h": "#include <omp.h>\n"})
        options = 'copts = ["-fopenmp"], linkopts = ["-fopenmp"],'
        replace(folder / "BUILD", '"_scale.so",', f'"_scale.so", {options}')
        assert "threads.h exists, but no BUILD file" in run(python, "-c", CALL, code=1).stderr
        replace(folder / "BUILD", '"op.cc",', '"op.cc", "threads.h",')
        append(root / "ops/__init__.py", "print('edited')\n")
        assert run(python, "-c", CALL, cwd=root).stdout == "edited\n[3.]\n"

        write(folder, {"op_test.py": TEST})
        space.bazel("test", "//...")
        space.tfop("wheel")
        (wheel,) = root.glob("dist/*.whl")
        packed = helpers.wheel_files(wheel)
        assert [name for name in packed if re.fullmatch(r"ops\.libs/libomp-\w+\.so", name)]


def test_the_hint_of_configure_fetches_bazel_where_there_is_none(tmp_path, oldest):
    env = {"PATH": "/usr/bin:/bin", "TFOP_BAZEL": "", "PYTHONPATH": helpers.ROOT / "tools"}
    python = helpers.overlay(tmp_path / "env", sys.executable)  # No Bazel lies beside this one.
    root = helpers.copy_samples(tmp_path / "my samples")
    command = [python, "-m", "tfop", "configure", "--workspace", root, "--python", oldest]
    hint = run(*command, cwd=tmp_path, env=env).stdout.rpartition("Next: ")[2]
    printed = run("bash", "-c", hint, cwd=tmp_path, env=env).stdout
    assert "Next: .tfop/bazel build build_pip_pkg" in printed and (root / ".tfop/bazel").exists()


@pytest.mark.matrix
@pytest.mark.parametrize("version", ["2.16", testbed.NEWEST])
def test_every_template_passes_its_tests_without_a_warning(tmp_path, version):
    python = testbed.tensorflow(version)
    tfop("new", tmp_path / "ops", "--op=Table", "--template=resource", "--python", python)
    append(tmp_path / "ops/.bazelrc", "build --per_file_copt=^//@-Wall,-Wextra,-Werror\n")
    with helpers.workspace(tmp_path / "ops") as space:
        # The tutorial's test has the ordinary build of this template on the newest release.
        abi = ["--stable-abi"] if version == testbed.NEWEST else []
        space.tfop("add-op", "Gate", "--template=differentiable", *abi, "--python", python)
        space.configure(python)
        assert "2 tests pass" in space.bazel("test", "//...").stdout
