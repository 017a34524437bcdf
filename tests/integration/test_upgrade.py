"""What earlier releases generated, configured and built, under this tfop."""

import shutil
import sys

import pytest

import helpers
import testbed
from helpers import call, run, tfop

pytestmark = pytest.mark.shipping

RELEASES = ["d8c6cb3", "72b264d"]  # The clone needs its history for these.
CALL = """
import tensorflow as tf
tf.compat.v1.enable_eager_execution()
import my_ops
print(my_ops.scale([1.0]).numpy())
"""
BAZEL = "7.7.1"  # Those releases cannot build offline on a newer one.


@pytest.fixture(autouse=True)
def older_bazel(monkeypatch):
    monkeypatch.setenv("TFOP_BAZEL", str(testbed.bazel(BAZEL)))


def export(revision, folder):
    folder.mkdir()
    run("git", "archive", "-o", folder / "tree.tar", revision, cwd=helpers.ROOT)
    run("tar", "-xf", "tree.tar", cwd=folder)
    return folder


@pytest.fixture(params=[pytest.param(RELEASES[0], marks=pytest.mark.matrix), RELEASES[1]])
def old(request, tmp_path, oldest, newest):
    """A project and its wheel, made by a tfop that is then upgraded in place, as pip would."""
    # The first release wrote a test that TensorFlow 1.15 cannot run.
    python = newest if request.param == RELEASES[0] else oldest
    source = export(request.param, tmp_path / "tfop")
    old_tfop, env = [sys.executable, "-m", "tfop"], {"PYTHONPATH": source / "tools"}
    new = ["new", "my_ops", "--op", "Scale", "--tfop-requirement", f"tfop @ file://{source}"]
    run(*old_tfop, *new, "--python", python, cwd=tmp_path, env=env)
    with helpers.workspace(tmp_path / "my_ops", BAZEL, cache=False) as space:
        run(*old_tfop, "configure", "--python", python, cwd=space.root, env=env)
        space.bazel("build", "build_pip_pkg")
        space.wheel = space.pack(tmp_path / "old", "--no-repair", "--no-verify")
        shutil.rmtree(source)
        helpers.copy_checkout(source)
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


@pytest.mark.parametrize("release", RELEASES)
def test_a_choice_of_cuda_is_kept_or_asked_for(tmp_path, newest, release):
    source, root = export(release, tmp_path / "tfop"), tmp_path / "ops"
    root.mkdir()
    flags = ["--python", newest, "--cuda", "--cuda-path", testbed.cuda(), "--cuda-archs", "8.0"]
    old_tfop, env = [sys.executable, "-m", "tfop"], {"PYTHONPATH": source / "tools"}
    run(*old_tfop, "configure", *flags, cwd=root, env=env)
    if release == RELEASES[0]:  # It stored no choices.
        for command in ("configure", "wheel"):
            assert "configured this workspace for CUDA" in helpers.refused(command, cwd=root)
        assert "CUDA        off" in tfop("configure", "--no-cuda", cwd=root).stdout
    else:
        assert "sm_80" in tfop("configure", cwd=root).stdout
