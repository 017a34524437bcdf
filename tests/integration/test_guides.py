"""The tutorial and the guides, as they are printed. tests/guides.py says how a page is read.

The guides on migration and on jit_compile=True have tests of their own, and test_release.py takes
the step that publishes.
"""

import re

import pytest

import build_farm
import guides
import helpers
import testbed
from helpers import run


def in_matrix(part, page, *tools):
    return pytest.param(
        page, tools, marks=[pytest.mark.matrix, getattr(pytest.mark, part)], id=page
    )


def test_the_tutorial(tmp_path, newest):
    source = helpers.copy_checkout(tmp_path / "tfop")
    env = guides.make_environment(tmp_path / "env", newest) | {"TFOP_SOURCE": source}
    run("bash", "-euc", guides.read_blocks("docs/tutorial.md")[0][1], cwd=tmp_path, env=env)
    guides.follow("docs/tutorial.md", tmp_path, env)
    pyproject = (tmp_path / "my_ops/pyproject.toml").read_text()
    assert re.search(rf'"tfop @ git\+file://localhost{source}@[0-9a-f]{{40}}"', pyproject)
    assert not list(tmp_path.glob("my_ops/my_ops/**/*.bzl"))


@pytest.mark.parametrize(
    ("page", "tools"),
    [
        in_matrix("shipping", "README.md"),
        in_matrix("platforms", "docs/guides/cuda.md"),
        in_matrix("tools", "docs/guides/debugging.md", "gdb"),
        in_matrix("shipping", "docs/guides/dependencies.md"),
        in_matrix("tools", "docs/guides/doctor.md"),
        pytest.param("docs/guides/next-tensorflow.md", [], marks=pytest.mark.nightly, id="next"),
        in_matrix("shipping", "docs/guides/publish.md"),
        in_matrix("shipping", "docs/guides/serving.md"),
        in_matrix("platforms", "docs/guides/ship.md", "qemu-aarch64", "wine"),
        in_matrix("tools", "docs/guides/without-bazel.md", "cmake"),
    ],
)
def test_a_guide(tmp_path, newest, page, tools):
    programs = [testbed.find_tool(tool) for tool in tools]
    from_conda = [program for program in programs if not program.startswith("/usr/")]
    guides.follow(page, tmp_path, guides.make_environment(tmp_path / "env", newest, *from_conda))


@pytest.mark.matrix
@pytest.mark.bazels
def test_the_guide_on_build_farms(tmp_path, newest):
    env = guides.make_environment(tmp_path / "env", newest)
    env["TFOP_BAZEL"] = testbed.bazel()  # The shared disk cache would leave the farm no work.
    env["PATH"] = f"{env['TFOP_BAZEL'].parent}:{env['PATH']}"
    with build_farm.serve(tmp_path / "farm") as farm:
        guides.follow(
            "docs/guides/build-farms.md", tmp_path, env | {"FARM": farm.flag.partition("=")[2]}
        )


@pytest.mark.matrix
@pytest.mark.platforms
def test_the_guides_avx2_kernel_also_runs_on_an_older_cpu(tmp_path, newest, oldest):
    env = guides.make_environment(tmp_path / "env", newest)
    guides.follow("docs/guides/fast-kernels.md", tmp_path, env)
    folder = tmp_path / "my_ops/my_ops/scale_op"
    helpers.tfop("build", "op.cc", "kernel.cc", "--no-hermetic", "--python", oldest, cwd=folder)
    assert "%ymm" in run("objdump", "-d", folder / "op.so").stdout
    code = """import tensorflow as tf
tf.compat.v1.enable_eager_execution()
print(tf.load_op_library("./op.so").scale(tf.range(20.0)).numpy().sum())"""
    emulator = [testbed.find_tool("qemu-x86_64"), "-cpu", "SandyBridge"]
    assert run(*emulator, oldest, "-c", code, cwd=folder).stdout == "380.0\n"
