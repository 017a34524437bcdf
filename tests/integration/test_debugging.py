"""AddressSanitizer and coverage, on a new project's kernel."""

import re

import pytest

import helpers
import testbed
from helpers import run, tfop, write

pytestmark = pytest.mark.tools

TEST = """import tensorflow as tf
import ops
tf.compat.v1.enable_eager_execution()
def test_it():
    assert ops.my_op([1.0] * 16).shape == [16]
"""
LAST = "    y->flat<float>() = x.flat<float>() * 2.0f;\n"
MORE = """    if (x.NumElements() == 99) {
      context->set_output(0, x);
    }
"""
# A correct use of Abseil's hash table, whose layout would differ from TensorFlow's under ASan.
TABLE = """    absl::flat_hash_map<int, int> seen;
    for (int n = 0; n < 999; ++n) seen[n] = n;
    for (auto pair : seen) CHECK_EQ(pair.first, pair.second);
"""
FAULT = "    y->flat<float>().data()[x.NumElements()] = 1;\n"


@pytest.mark.matrix
@pytest.mark.parametrize("flags", [["--hermetic", "--fetch=runtimes"], []])
def test_asan_and_coverage_name_the_lines(tmp_path, newest, flags):
    kernel = tmp_path / "ops/ops/my_op_op/kernel.cc"
    tfop("new", tmp_path / "ops", "--python", newest)
    write(kernel.parent, {"op_test.py": TEST})
    helpers.replace(kernel, LAST, LAST + MORE)
    line = kernel.read_text().splitlines(keepends=True).index(LAST) + 1
    with helpers.workspace(tmp_path / "ops") as space:
        space.configure(newest, *flags)
        space.bazel("coverage", "--combined_report=lcov", "//...")
        report = (space.root / "bazel-out/_coverage/_coverage_report.dat").read_text()
        counts = report.partition("SF:ops/my_op_op/kernel.cc\n")[2].partition("end_of")[0]
        assert f"DA:{line},1\n" in counts and f"DA:{line + 2},0\n" in counts

        kernel.write_text('#include "absl/container/flat_hash_map.h"\n' + kernel.read_text())
        helpers.replace(kernel, MORE, TABLE)
        assert "1 test passes" in space.bazel("test", "--config=asan", "//...").text
        refusal = run(space.root / "bazel-bin/build_pip_pkg", tmp_path / "out", code=1).stderr
        assert "[sanitized]" in refusal
        helpers.replace(kernel, TABLE, FAULT)
        log = space.bazel("test", "--config=asan", "//...", code=3).stdout
    assert "heap-buffer-overflow" in log and re.search(rf"#0 .*kernel\.cc:{line + 2}\b", log)


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("version", "flags"), [(testbed.OLDEST, ["--hermetic", "--fetch=runtimes"]), ("2.16", [])]
)
def test_a_crash_in_pytest_shows_the_line_after_develop_with_asan(tmp_path, version, flags):
    python = helpers.overlay(tmp_path / "env", testbed.tensorflow(version))
    run(python, "-m", "pip", "install", "-q", "pytest")
    kernel = tmp_path / "ops/ops/my_op_op/kernel.cc"
    tfop("new", tmp_path / "ops", "--python", python)
    write(kernel.parent, {"op_test.py": TEST})
    line = kernel.read_text().splitlines(keepends=True).index(LAST) + 2
    is_sanitized = "import ctypes; print(hasattr(ctypes.CDLL(None), '__asan_init'))"
    with helpers.workspace(tmp_path / "ops") as space:
        space.tfop("develop", "--python", python, "--config=asan", *flags)
        assert "1 passed" in run(python, "-m", "pytest", cwd=space.root).stdout
        helpers.replace(kernel, LAST, LAST + FAULT)
        log = run(python, "-m", "pytest", cwd=space.root, code=1).stderr
        assert "heap-buffer-overflow" in log and re.search(rf"#0 .*kernel\.cc:{line}\b", log)
        assert run(python, "-c", is_sanitized).stdout == "True\n"
        space.tfop("develop", "--python", python)
        assert run(python, "-c", is_sanitized).stdout == "False\n"
