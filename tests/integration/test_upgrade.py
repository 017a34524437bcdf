"""What earlier releases generated, configured and built, under this tfop."""

import json
import shutil
import sys

import pytest

import helpers
import testbed
from helpers import call, run, tfop

pytestmark = pytest.mark.shipping

RELEASES = ["d8c6cb3", "72b264d", "2301690"]  # The clone needs its history for these.
CALL = """
import tensorflow as tf
tf.compat.v1.enable_eager_execution()
import my_ops
print(my_ops.scale([1.0]).numpy())
"""
OP = """#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op_kernel.h"
using namespace tensorflow;
struct K : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* context) override { context->set_output(0, context->input(0)); }
};
REGISTER_OP("Same").Input("x: float").Output("y: float")
    .SetShapeFn(shape_inference::UnchangedShape);
REGISTER_KERNEL_BUILDER(Name("Same").Device(DEVICE_CPU), K);
"""
SAVE = """import tensorflow as tf
same, module = tf.load_op_library("./op.so").same, tf.Module()
module.call = tf.function(lambda x: same(x), input_signature=[tf.TensorSpec([3])])
tf.saved_model.save(module, "model")
"""
BAZEL = "7.7.1"  # The first releases cannot build offline on a newer one.


@pytest.fixture(autouse=True)
def older_bazel(monkeypatch):
    monkeypatch.setenv("TFOP_BAZEL", str(testbed.bazel(BAZEL)))


def in_matrix(release):
    return pytest.param(release, marks=pytest.mark.matrix)


def run_old(source, *arguments, **options):
    """Runs the tfop in the folder `source`."""
    env = {"PYTHONPATH": source / "tools"}
    return run(sys.executable, "-m", "tfop", *arguments, env=env, **options)


def upgrade(source):
    """Replaces the tfop in `source` by this one, in place, as pip would."""
    shutil.rmtree(source)
    helpers.copy_checkout(source)


def list_keys(document, prefix=""):
    """Returns the paths of the keys in a JSON document."""
    if isinstance(document, list):
        return {key for entry in document for key in list_keys(entry, prefix)}
    if not isinstance(document, dict):
        return set()
    keys = set()
    for name, value in document.items():
        keys |= {prefix + name, *list_keys(value, f"{prefix}{name}.")}
    return keys


def export(revision, folder):
    folder.mkdir()
    run("git", "archive", "-o", folder / "tree.tar", revision, cwd=helpers.ROOT)
    run("tar", "-xf", "tree.tar", cwd=folder)
    return folder


@pytest.fixture(params=[*map(in_matrix, RELEASES[:-1]), RELEASES[-1]])
def old(request, tmp_path, oldest, newest):
    """A project and its wheel, made by a tfop that is then upgraded."""
    # The first release wrote a test that TensorFlow 1.15 cannot run.
    python = newest if request.param == RELEASES[0] else oldest
    source = export(request.param, tmp_path / "tfop")
    new = ["new", "my_ops", "--op", "Scale", "--tfop-requirement", f"tfop @ file://{source}"]
    run_old(source, *new, "--python", python, cwd=tmp_path)
    with helpers.workspace(tmp_path / "my_ops", BAZEL, cache=False) as space:
        run_old(source, "configure", "--python", python, cwd=space.root)
        space.bazel("build", "build_pip_pkg")
        space.wheel = space.pack(tmp_path / "old", "--no-repair", "--no-verify")
        upgrade(source)
        space.python = python
        yield space


def test_a_project_and_its_wheel(old, tmp_path):
    assert helpers.findings(helpers.doctor(old.python, old.wheel, code=0)) == {}
    tfop("repair", old.wheel, "-w", tmp_path / "repaired", "--python", old.python, cwd=tmp_path)
    (wheel,) = tmp_path.glob("repaired/*manylinux*.whl")
    assert call(helpers.install(wheel, old.python, tmp_path / "a"), CALL).stdout.strip() == "[2.]"

    # Until the next configure, the old rules call the new tfop.
    packing = run(old.root / "bazel-bin/build_pip_pkg", tmp_path / "before", code=1)
    helpers.append(old.root / "my_ops/scale_op/op.cc", "int edited;\n")
    for result in (packing, old.bazel("build", "build_pip_pkg", code=1)):
        assert "not written by this version" in result.text and "configure again" in result.text

    run(sys.executable, "configure.py", "--python", old.python, cwd=old.root)
    assert "1 test passes" in old.bazel("test", "//...").text
    python = helpers.install(
        old.pack(tmp_path / "after", "--no-verify"), old.python, tmp_path / "b"
    )
    assert call(python, CALL).stdout.strip() == "[2.]"


@pytest.mark.parametrize("release", [in_matrix(RELEASES[1]), RELEASES[2]])  # The first stored none.
def test_remembered_choices_are_kept(tmp_path, newest, release):
    source, root = export(release, tmp_path / "tfop"), tmp_path / "ops"
    root.mkdir()
    flags = ["--python", newest, "--cuda", "--cuda-path", testbed.cuda(), "--cuda-archs", "8.0"]
    run_old(source, "configure", *flags, cwd=root)
    assert "sm_80" in tfop("configure", cwd=root).stdout


@pytest.mark.matrix
@pytest.mark.parametrize("release", RELEASES)
def test_settings_mean_the_same_and_json_keeps_its_keys(tmp_path, newest, release):
    source, root = export(release, tmp_path / "tfop"), tmp_path / "ops"
    gpu = f'cuda = true\ncuda-path = "{testbed.cuda()}"\ncuda-archs = ["8.0"]'
    helpers.write(root, {"pyproject.toml": f'[tool.tfop]\npython = "{newest}"\n{gpu}\n'})
    before = json.loads(run_old(source, "configure", "--json", cwd=root).stdout)
    after = json.loads(tfop("configure", "--json", cwd=root).stdout)
    assert list_keys(before) - list_keys(after) == set()
    assert after["cuda"]["architectures"] == before["cuda"]["architectures"]

    helpers.shared_library(root / "op.so", "int absent(); int value = absent();")
    judge = ["doctor", "op.so", "--json"]
    before = json.loads(run_old(source, *judge, cwd=root, code=1).stdout)
    after = json.loads(tfop(*judge, cwd=root, code=1).stdout)
    assert list_keys(before) - list_keys(after) == set()
    (old_report,), (new_report,) = before["reports"], after["reports"]
    assert helpers.findings(new_report).keys() == helpers.findings(old_report).keys()


@pytest.mark.matrix
@pytest.mark.parametrize("release", RELEASES[1:])  # The first had no stable ABI.
def test_a_stable_library_still_serves(tmp_path, newest, release):
    source, python = export(release, tmp_path / "tfop"), testbed.tensorflow("2.16")
    helpers.write(tmp_path, {"op.cc": OP})
    run_old(source, "build", "op.cc", "--stable-abi", "--python", python, cwd=tmp_path)
    wheel = helpers.make_wheel(tmp_path, {"ops/op.so": tmp_path / "op.so"}, "tensorflow")
    assert helpers.findings(helpers.doctor(newest, wheel, "--load", code=0)) == {}

    run(python, "-c", SAVE, cwd=tmp_path)
    bundle = ["bundle", "model", wheel, "--python", python, "-o"]
    assert "Same" in tfop(*bundle, "new", cwd=tmp_path).stdout
    assert not (tmp_path / "new/preload").exists()  # It would register its kernels too early.
    if release == RELEASES[1]:  # It had no `tfop bundle`.
        return
    run_old(source, *bundle, "old", cwd=tmp_path)
    for name in ("ops/op.so", "libraries.txt"):
        assert (tmp_path / "new" / name).read_bytes() == (tmp_path / "old" / name).read_bytes()
    host = testbed.libtensorflow() / "lib"
    judge = ["doctor", "--host", host / "libtensorflow.so", tmp_path / "old"]
    assert "No problems found" in tfop(*judge, env={"LD_LIBRARY_PATH": host}).stdout


@pytest.mark.matrix
def test_a_project_that_was_developed_in_never_runs_its_old_library(tmp_path, oldest):
    """That release linked the built files among the sources, and the links are still there."""
    source, python = export("2301690", tmp_path / "tfop"), helpers.overlay(tmp_path / "env", oldest)
    run_old(source, "new", "my_ops", "--op=Scale", "--python", oldest, cwd=tmp_path)
    with helpers.workspace(tmp_path / "my_ops", BAZEL, cache=False) as space:
        run_old(source, "develop", "--python", python, cwd=space.root)
        assert (space.root / "my_ops/scale_op/_scale.so").is_symlink()
        upgrade(source)
        helpers.replace(space.root / "my_ops/scale_op/kernel.cc", "2.0f", "3.0f")
        assert "tfop develop" in run(python, "-c", CALL, cwd=space.root, code=1).stderr

        for command in ("develop", "wheel"):
            refusal = space.tfop(command, "--python", python, code=1).text
            assert "my_ops/scale_op/_tfop_loader.py" in refusal and "delete it" in refusal
        # The project's test expects the old factor, so only the old library could pass it.
        assert "Arrays are not equal" in space.bazel("test", "//my_ops/...", code=3).text
        (space.root / "my_ops/scale_op/_tfop_loader.py").unlink()
        space.tfop("develop", "--python", python)
        for folder in (space.root, tmp_path):
            assert run(python, "-c", CALL, cwd=folder).stdout.strip() == "[3.]"
        space.tfop("wheel", "--no-repair", "--no-verify", "-o", tmp_path / "dist")
        (wheel,) = tmp_path.glob("dist/*.whl")
        assert call(helpers.install(wheel, oldest, tmp_path / "a"), CALL).stdout.strip() == "[3.]"
