"""An author's loop: `tfop develop`, edits, a wheel, and `tfop test` on that wheel."""

import re
import sys

import pytest

import helpers
import testbed
from helpers import append, refused, replace, run, tfop, write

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


def test_from_a_new_project_to_a_tested_wheel_with_openmp(tmp_path, oldest, caching_bazel):
    root, folder = tmp_path / "ops", tmp_path / "ops/ops/scale_op"
    with helpers.workspace(root, caching_bazel) as space:
        space.env["TFOP_HERMETIC"] = 1
        made = tfop("new", "ops", "--op=Scale", "--python", oldest, cwd=tmp_path, env=space.env)
        run("sh", "-c", "git init -q && git add -A", cwd=root)
        assert "Run `tfop develop`" in run(oldest, "-c", CALL, cwd=root, code=1).stderr
        type_hint(made.stdout, space)
        assert run(oldest, "-c", CALL, cwd=root).stdout == "[2.]\n"
        assert run("git", "ls-files", "-o", "--exclude-standard", "ops", cwd=root).stdout == ""
        misspelt = "from ops.scale_op.library import ops; ops.scale; ops.scael"
        typed = run(sys.executable, "-m", "mypy", "-c", misspelt, cwd=root, code=1).stdout
        assert re.findall(r"error: .* attribute .(\w+)", typed) == ["scael"]

        run("cp", "-a", root, tmp_path / "copy")
        append(tmp_path / "copy/ops/scale_op/op.cc", "// Edited.\n")
        stale = run(oldest, "-c", CALL, cwd=tmp_path / "copy", code=1).stderr
        assert "copy/ops/scale_op/op.cc has changed" in stale

        replace(folder / "kernel.cc", DOUBLING, COUNTING)
        replace(folder / "kernel.cc", "namespace {", '#include "threads.h"\nnamespace {')
        write(folder, {"threads.h": "#include <omp.h>\n"})
        assert "kernel.cc has changed" in run(oldest, "-c", CALL, cwd=root, code=1).stderr
        options = 'copts = ["-fopenmp"], linkopts = ["-fopenmp"],'
        replace(folder / "BUILD", '"_scale.so",', f'"_scale.so", {options}')
        assert "threads.h exists, but no BUILD file" in space.tfop("develop", code=1).stderr
        replace(folder / "BUILD", '"op.cc",', '"op.cc", "threads.h",')
        write(root, {"options.bzl": "OPTIONS = []\n"})
        replace(root / "BUILD", "op_wheel(", 'load(":options.bzl", "OPTIONS")\nop_wheel(')
        space.tfop("develop")
        for name in ("options.bzl", ".bazelrc"):
            append(root / name, "# Edited.\n")
            assert f"{name} has changed" in run(oldest, "-c", CALL, cwd=root, code=1).stderr
            replace(root / name, "# Edited.\n", "")
        append(root / "ops/__init__.py", "print('edited')\n")
        assert run(oldest, "-c", CALL, cwd=root).stdout == "edited\n[3.]\n"

        write(folder, {"op_test.py": TEST})
        space.bazel("test", "//...")
        space.tfop("wheel")
        (wheel,) = root.glob("dist/*.whl")
        packed = helpers.wheel_files(wheel)
        assert [name for name in packed if re.fullmatch(r"ops\.libs/libomp-\w+\.so", name)]
        assert not [name for name in packed if "_tfop_sources" in name]

        # This test passes in the project's folder, and only there.
        reader = "import ops, pkgutil\ndef test_it():\n    pkgutil.get_data('ops', 'table.txt')\n"
        write(root, {"ops/table.txt": "", "tests/test_data.py": reader})
        outcome = space.tfop("test", wheel, code=1).text
    assert "ops/scale_op/op_test.py: passed" in outcome
    assert re.findall(r"(?m)^  (\S+) on TensorFlow 1.15", outcome) == ["tests/test_data.py"]


def test_the_hint_of_configure_fetches_bazel_where_there_is_none(tmp_path, oldest):
    env = {"PATH": "/usr/bin:/bin", "TFOP_BAZEL": "", "PYTHONPATH": helpers.ROOT / "tools"}
    python = helpers.overlay(tmp_path / "env", sys.executable)  # No Bazel lies beside this one.
    root = helpers.copy_samples(tmp_path / "my samples")
    command = [python, "-m", "tfop", "configure", "--workspace", root, "--python", oldest]
    hint = run(*command, cwd=tmp_path, env=env).stdout.rpartition("Next: ")[2]
    printed = run("bash", "-c", hint, cwd=tmp_path, env=env).stdout
    assert "Next: .tfop/bazel build build_pip_pkg" in printed and (root / ".tfop/bazel").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.whl"], "absent.whl is not a file"),
        ([], "does not say which TensorFlow"),
        (["--tensorflow=2.22"], "no file named NAME_test.py"),
    ],
)
def test_tfop_test_refuses_what_it_cannot_test(tmp_path, arguments, message):
    wheel = helpers.make_wheel(write(tmp_path, {"WORKSPACE": ""}), {"other.py": ""})
    named = [] if "absent.whl" in arguments else [wheel]
    assert message in refused("test", *named, *arguments, cwd=tmp_path)


@pytest.mark.matrix
@pytest.mark.parametrize("version", ["2.16", testbed.NEWEST])
def test_every_template_passes_its_tests_without_a_warning(tmp_path, version, caching_bazel):
    python = testbed.tensorflow(version)
    tfop("new", tmp_path / "ops", "--op=Table", "--template=resource", "--python", python)
    append(tmp_path / "ops/.bazelrc", "build --per_file_copt=^//@-Wall,-Wextra,-Werror\n")
    with helpers.workspace(tmp_path / "ops", caching_bazel) as space:
        # The tutorial's test has the ordinary build of this template on the newest release.
        abi = ["--stable-abi"] if version == testbed.NEWEST else []
        space.tfop("add-op", "Gate", "--template=differentiable", *abi, "--python", python)
        space.configure(python)
        assert "2 tests pass" in space.bazel("test", "//...").stdout
