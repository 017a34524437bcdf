"""The manual's recipes for a kernel that picks AVX2, and for timing an op, as they are printed."""

import re

import pytest

import testbed
from helpers import ROOT, call, replace, run, tfop

pytestmark = pytest.mark.platforms

PAGE = (ROOT / "docs/recipes.md").read_text()
LOAD = """import tensorflow as tf
tf.compat.v1.enable_eager_execution()
my_ops = tf.load_op_library("./op.so")
"""


def read_block(heading):
    return re.search(rf"(?s)## {heading}\n.*?```\S+\n(.*?)```", PAGE)[1]


@pytest.mark.matrix
@pytest.mark.parametrize("flag", ["--hermetic", "--no-hermetic"])
def test_the_kernel_runs_with_and_without_avx2_and_is_timed(tmp_path, oldest, flag):
    tfop("new", tmp_path / "ops", "--op=Scale", "--python", oldest)
    folder = tmp_path / "ops/ops/scale_op"
    functions, _, use = read_block("AVX2 at run time").partition("// In Compute:")
    replace(folder / "kernel.cc", "namespace {", functions + "namespace {")
    replace(folder / "kernel.cc", "y->flat<float>() = x.flat<float>() * 2.0f;", use)
    tfop("build", "op.cc", "kernel.cc", flag, "--python", oldest, cwd=folder)
    assert "%ymm" in run("objdump", "-d", folder / "op.so").stdout
    code = LOAD + "print(my_ops.scale(tf.range(20.0)).numpy().sum())"
    assert call(oldest, code, cwd=folder).stdout == "380.0\n"
    emulator = [testbed.find_tool("qemu-x86_64"), "-cpu", "SandyBridge"]
    assert run(*emulator, oldest, "-c", code, cwd=folder).stdout == "380.0\n"

    timing = read_block("Timing an op").replace("import my_ops\n", "")
    printed = call(oldest, LOAD + timing, cwd=folder).stdout
    assert re.fullmatch(r"op: [\d.]+ ms\nplain: [\d.]+ ms\n", printed)
