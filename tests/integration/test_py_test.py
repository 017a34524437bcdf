"""`op_py_test` under Bazel, with TensorFlow's runner."""

import os
import re

import pytest

import helpers
from helpers import tfop, write


def test_a_python_test_without_a_call_to_main_runs_its_cases(tmp_path, oldest):
    case = (
        "import tensorflow as tf\nclass T(tf.test.TestCase):\n  def {}(self): self.assertTrue({})"
    )
    files = {
        "passes.py": case.format("test_a", 1),
        "fails.py": case.format("test_a", 0),
        "misnamed.py": case.format("check_a", 1) + "\ntf.test.main()",
    }
    rules = [f'op_py_test(name = "{name[:-3]}", srcs = ["{name}"])' for name in files]
    files["BUILD"] = "\n".join(['load("@tfop//:defs.bzl", "op_py_test")', *rules])
    with helpers.workspace(write(tmp_path, files)) as space:
        space.configure(oldest)
        log = space.bazel("test", "//...", code=3).stdout
    verdicts = dict(re.findall(r"^//:(\w+) +(\w+)", log, re.M))
    assert verdicts == {"passes": "PASSED", "fails": "FAILED", "misnamed": "FAILED"}
    assert "misnamed.py ran no test case" in log


@pytest.mark.matrix
def test_a_new_projects_tests_pass_on_the_oldest_tensorflow(tmp_path, oldest):
    tfop("new", tmp_path / "ops", "--python", oldest)
    with helpers.workspace(tmp_path / "ops") as space:
        space.configure(oldest)
        assert "1 test passes" in space.bazel("test", "//...").text


@pytest.mark.matrix
def test_a_test_shares_the_gpus(tmp_path, oldest):
    script = """import os
assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
assert os.environ["CUDA_VISIBLE_DEVICES"] == "3"
"""
    rules = 'load("@tfop//:defs.bzl", "op_py_test")\nop_py_test(name = "t", srcs = ["t.py"])'
    with helpers.workspace(write(tmp_path, {"BUILD": rules, "t.py": script})) as space:
        space.configure(oldest)
        space.bazel("test", "t", env={"CUDA_VISIBLE_DEVICES": 3})


@pytest.mark.matrix
def test_a_test_runs_again_with_other_packages_or_gpus(tmp_path, oldest):
    python = helpers.overlay(tmp_path / "env", oldest)
    wheel = helpers.make_wheel(tmp_path, {"other.py": "VALUE = 1"})
    install = [python, "-m", "pip", "install", "-q", "--no-deps", "--force-reinstall", wheel]
    helpers.run(*install)
    rules = 'load("@tfop//:defs.bzl", "op_py_test")\nop_py_test(name = "t", srcs = ["t.py"])'
    files = {"BUILD": rules, "t.py": "import other\nassert other.VALUE == 1"}
    test = ["test", "t", f"--disk_cache={tmp_path / 'cache'}"]
    with helpers.workspace(write(tmp_path / "ops", files)) as space:
        space.configure(python)
        assert "(cached)" not in space.bazel(*test).stdout
        assert "(cached)" in space.bazel(*test).stdout

        helpers.run(space.program, "shutdown", cwd=space.root)
        gpu = write(tmp_path / "gpu", {"nvidia-smi": "#!/bin/sh\necho NVIDIA L4, 550.54"})
        with_gpu = {"PATH": f"{gpu}:{os.environ['PATH']}"}
        assert "(cached)" not in space.bazel(*test, env=with_gpu).stdout

        helpers.make_wheel(tmp_path, {"other.py": "VALUE = 22"})
        helpers.run(*install)
        assert "AssertionError" in space.bazel(*test, code=3).stdout
        helpers.make_wheel(tmp_path, {"other.py": "VALUE = 1"})
        helpers.run(*install)
        space.bazel(*test)
        helpers.run(python, "-m", "pip", "uninstall", "-qy", "other")
        assert "No module named 'other'" in space.bazel(*test, code=3).stdout


@pytest.mark.parametrize("bazel", ["8.7.0", pytest.param("7.7.1", marks=pytest.mark.matrix)])
def test_imports_and_variables_reach_a_test(tmp_path, oldest, bazel):
    """@pypi is laid out as rules_python lays a wheel out: an alias of a library with `imports`."""
    rules = """load("@tfop//:defs.bzl", "op_py_library", "op_py_test")
op_py_library(name = "ours", deps = ["@pypi//x"])
op_py_test(
    name = "t",
    srcs = ["t.py"],
    data = ["table.txt"],
    env = {"TABLE": "$(rootpath table.txt)", "PRICE": "it's $$5"},
    env_inherit = ["CALLERS"],
    deps = [":ours"],
)
py_test(name = "plain", srcs = ["plain.py"], deps = [":ours"])
"""
    script = """import os, x
assert open(os.environ["TABLE"]).read() == x.VALUE
assert (os.environ["PRICE"], os.environ["CALLERS"]) == ("it's $5", "1")
"""
    public = 'package(default_visibility = ["//visibility:public"])\n'
    library = public + 'py_library(name = "pkg", srcs = ["site/x.py"], imports = ["site"])'
    alias = public + 'alias(name = "x", actual = "//:pkg")'
    pypi = {"WORKSPACE": "", "BUILD": library, "x/BUILD": alias, "site/x.py": "VALUE = 'a'"}
    write(tmp_path / "pypi", pypi)
    files = {"BUILD": rules, "t.py": script, "plain.py": "import x", "table.txt": "a"}
    with helpers.workspace(write(tmp_path / "ops", files), bazel) as space:
        space.add_repository("pypi", "../pypi")
        space.configure(oldest, "--adopt", "--offline")
        assert "2 tests pass" in space.bazel("test", "//...", env={"CALLERS": 1}).stdout
