"""What the first release generated, configured and built, under this tfop."""

import shutil
import sys

import pytest

import helpers
from helpers import call, run, tfop

FIRST_RELEASE = "d8c6cb3"  # Of format 1. The clone needs its history for this.
CALL = """
import tensorflow as tf
tf.compat.v1.enable_eager_execution()
import my_ops
print(my_ops.scale([1.0]).numpy())
"""


def export(revision, folder):
    folder.mkdir()
    run("git", "archive", "-o", folder / "tree.tar", revision, cwd=helpers.ROOT)
    run("tar", "-xf", "tree.tar", cwd=folder)
    return folder


@pytest.fixture
def old(tmp_path, newest, caching_bazel):
    """A project and its wheel, made by a tfop that is then upgraded in place, as pip would."""
    source = export(FIRST_RELEASE, tmp_path / "tfop")
    old_tfop, env = [sys.executable, "-m", "tfop"], {"PYTHONPATH": source / "tools"}
    new = ["new", "my_ops", "--op", "Scale", "--tfop-requirement", f"tfop @ file://{source}"]
    run(*old_tfop, *new, "--python", newest, cwd=tmp_path, env=env)
    with helpers.workspace(tmp_path / "my_ops", caching_bazel) as space:
        run(*old_tfop, "configure", "--python", newest, cwd=space.root, env=env)
        assert not (space.root / ".tfop/current/run_tests.py").exists()
        space.bazel("build", "build_pip_pkg")
        space.wheel = space.pack(tmp_path / "old", "--no-repair", "--no-verify")
        shutil.rmtree(source)
        helpers.copy_checkout(source)
        yield space


def test_a_project_and_its_wheel(old, tmp_path, newest):
    assert helpers.findings(helpers.doctor(newest, old.wheel, code=0)) == {}
    tfop("repair", old.wheel, "-w", tmp_path / "repaired", cwd=tmp_path)
    (wheel,) = tmp_path.glob("repaired/*manylinux*.whl")
    assert call(helpers.install(wheel, newest, tmp_path / "a"), CALL).stdout.strip() == "[2.]"

    # Until the next configure, the old rules call the new tfop.
    helpers.append(old.root / "my_ops/scale_op/op.cc", "int edited;\n")
    old.bazel("build", "build_pip_pkg")
    old.pack(tmp_path / "before", "--no-repair")
    assert "Scale (CPU)" in old.packed

    run(sys.executable, "configure.py", cwd=old.root)
    assert (old.root / ".tfop/current/run_tests.py").exists()
    assert "1 test passes" in old.bazel("test", "//...").text
    python = helpers.install(old.pack(tmp_path / "after"), newest, tmp_path / "b")
    assert call(python, CALL).stdout.strip() == "[2.]"
