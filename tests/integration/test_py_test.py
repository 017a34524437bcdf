"""`op_py_test` under Bazel, with TensorFlow's runner."""

import json
import os
import re
import sys

import pytest

import helpers
from helpers import tfop, write
from tfop.in_target.runner import discovery
from tfop.util.files import walk_project

pytestmark = pytest.mark.bazels


def test_a_python_test_without_a_call_to_main_runs_its_cases(oldest):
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
    with helpers.warm_workspace(files) as space:
        space.configure(oldest)
        log = space.bazel("test", "//...", code=3).stdout
    verdicts = dict(re.findall(r"^//:(\w+) +(\w+)", log, re.M))
    assert verdicts == {"passes": "PASSED", "fails": "FAILED", "misnamed": "FAILED"}
    assert "misnamed.py ran no test case" in log


@pytest.mark.matrix
def test_a_test_runs_again_with_other_packages_or_gpus(tmp_path, oldest):
    python = helpers.overlay(tmp_path / "env", oldest)
    wheel = helpers.make_wheel(tmp_path, {"other.py": "VALUE = 1"})
    install = [python, "-m", "pip", "install", "-q", "--no-deps", "--force-reinstall", wheel]
    helpers.run(*install)
    rules = 'load("@tfop//:defs.bzl", "op_py_test")\nop_py_test(name = "t", srcs = ["t.py"])'
    files = {"BUILD": rules, "t.py": "import other\nassert other.VALUE == 1"}
    test = ["test", "t", f"--disk_cache={tmp_path / 'cache'}"]
    with helpers.workspace(write(tmp_path / "ops", files), cache=False) as space:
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
assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
assert os.environ["CUDA_VISIBLE_DEVICES"] == "3"
"""
    public = 'package(default_visibility = ["//visibility:public"])\n'
    library = public + 'py_library(name = "pkg", srcs = ["site/x.py"], imports = ["site"])'
    alias = public + 'alias(name = "x", actual = "//:pkg")'
    pypi = {"WORKSPACE": "", "BUILD": library, "x/BUILD": alias, "site/x.py": "VALUE = 'a'"}
    write(tmp_path / "pypi", pypi)
    files = {"BUILD": rules, "t.py": script, "plain.py": "import x", "table.txt": "a"}
    with helpers.warm_workspace(files, bazel) as space:
        space.add_repository("pypi", tmp_path / "pypi")
        space.configure(oldest, "--adopt", "--offline")
        variables = {"CALLERS": 1, "CUDA_VISIBLE_DEVICES": 3}
        assert "2 tests pass" in space.bazel("test", "//...", env=variables).stdout


def describe_editable(name, folder, *files):
    """Returns the metadata that pip leaves for an editable install of `folder`."""
    origin = {"url": folder.as_uri(), "dir_info": {"editable": True}}
    return {
        f"{name}-1.dist-info/direct_url.json": json.dumps(origin),
        f"{name}-1.dist-info/RECORD": "".join(f"{file},,\n" for file in files),
    }


FINDER = """import importlib.util, sys
class Finder:
    def find_spec(name, *_):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "found" else None
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize(
    "bazel",
    ["8.7.0", *(pytest.param(old, marks=pytest.mark.matrix) for old in ("6.6.0", "7.7.1"))],
)
def test_a_cached_pass_lasts_until_an_editable_dependency_changes(tmp_path, oldest, bazel):
    python = helpers.overlay(tmp_path / "env", oldest)
    rules = 'load("@tfop//:defs.bzl", "op_py_test")\nop_py_test(name = "t", srcs = ["t.py"])'
    files = {"BUILD": rules, "t.py": "import found, listed\nassert found.N == listed.N == 1"}
    with helpers.warm_workspace(files, bazel) as space:
        root = space.root
        found, listed = tmp_path / "a b/found.py", root / "vendor/listed.py"
        write("/", {found: "N = 1", listed: "N = 1"})
        installed = {
            "finder.pth": "import finder",
            "finder.py": FINDER.format(str(found)),
            "listed.pth": str(listed.parent),
            "own.pth": str(root),
            **describe_editable("found", found.parent),
            **describe_editable("own", root, "own.pth"),
        }
        space.configure(python)
        space.bazel("test", "t", code=3)
        write(helpers.site_of(python), installed)
        for module in (found, listed):
            space.bazel("test", "t")
            write(root, {f"{module.stem}.md": "The project's own install costs no cached pass."})
            assert "(cached)" in space.bazel("test", "t").stdout
            module.write_text("N = 2")
            assert "AssertionError" in space.bazel("test", "t", code=3).stdout
            module.write_text("N = 1")


def test_the_projects_packages_never_come_from_the_environment(space, tmp_path, oldest):
    python, root = helpers.overlay(tmp_path / "env", oldest), space.root
    installed = {
        "six.py": "WHERE = 'before the one beside TensorFlow'",
        "usual/__init__.py": "WHERE = 'wheel'",
        "unusual/__init__.py": "WHERE = 'wheel'",
        "unusual-1.dist-info/WHEEL": "Generator: tfop 0.6.0",
        "unusual-1.dist-info/RECORD": "unusual/__init__.py,,",
        "own.pth": str(root / "lib"),
        **describe_editable("own", root, "own.pth"),
    }
    write(helpers.site_of(python), installed)
    # The package that each test imports, and the test's attributes.
    tests = {
        "src_layout": ("usual", 'data = ["src/usual/__init__.py"]'),
        "with_root": ("unusual", 'data = ["py/unusual/__init__.py"], import_roots = ["py"]'),
        "others": ("six", ""),
        "no_deps": ("usual", ""),
        "no_root": ("unusual", 'data = ["py/unusual/__init__.py"]'),
        "editable": ("edited", ""),
    }
    files = {
        f"{path}/__init__.py": "WHERE = 'ours'"
        for path in ("src/usual", "py/unusual", "lib/edited")
    }
    files["BUILD"] = 'load("@tfop//:defs.bzl", "op_py_test")\n'
    for name, (package, attributes) in tests.items():
        files[f"{name}.py"] = f"import {package}\nprint({package}.WHERE)"
        files["BUILD"] += f'op_py_test(name = "{name}", srcs = ["{name}.py"], {attributes})\n'
    write(root, files)
    space.configure(python)
    log = space.bazel("test", "//...", code=3).stdout
    assert "ours" in (root / "bazel-testlogs/src_layout/test.log").read_text()
    passed = sorted(re.findall(r"^//:(\w+) +PASSED", log, re.M))
    assert passed == ["others", "src_layout", "with_root"]
    assert len(re.findall("error: The test imported .* not from Bazel's build", log)) == 3


def test_pytest_and_bazel_and_tfop_find_the_same_tests(space, oldest):
    root = space.root
    tfop("new", root, "--python", oldest)
    tests = [
        "test_a.py",
        "test/test_b.py",
        "tests/deep/c_test.py",
        "dist/test_d.py",
        "test_e/f_test.py",
    ]
    tests += ["ops/tests/test_g.py", "ops/my_op_op/op_test.py"]
    others = [".tox/test_h.py", "tests/.old/test_i.py", "venv/test_j.py", "tools/env/test_k.py"]
    write(root, dict.fromkeys(tests + others, "def test_a(): pass"))
    empty = [
        "venv/pyvenv.cfg",
        "tools/env/pyvenv.cfg",
        "ops/__init__.py",
        "ops/my_op_op/__init__.py",
    ]
    write(root, dict.fromkeys(empty, ""))
    write(root, {"test/test_b.py": "import helper\ndef test_a(): pass", "test/helper.py": ""})
    space.configure(oldest)
    space.bazel("build", "--nobuild", "//...")
    (root / "bazel-ops").symlink_to(root / "tests")  # As a build makes such links.
    query = space.bazel("query", "labels(srcs, tests(//...))").stdout
    assert "//:test/helper.py" in space.bazel("query", "labels(data, //:test/test_b)").stdout
    assert sorted(label.replace(":", "/").lstrip("/") for label in query.split()) == sorted(tests)
    listing = helpers.run(sys.executable, "-m", "pytest", "--collect-only", "-q", cwd=root).stdout
    assert sorted(re.findall(r"^(\S+)::", listing, re.M)) == sorted(tests)
    paths = [path.relative_to(root) for path in walk_project(root)]
    assert sorted(map(str, filter(discovery.is_test, paths))) == sorted(tests)


@pytest.mark.matrix
def test_bazel_7_without_a_locale_takes_an_environment_with_an_accent(tmp_path, monkeypatch):
    python = helpers.copy_of_oldest(tmp_path / "josé")
    for name in ("LANG", "LC_ALL", "LC_CTYPE"):
        monkeypatch.delenv(name, raising=False)
    framework = "@local_config_tf//:libtensorflow_framework"
    rule = f'cc_binary(name = "a", srcs = ["a.cc"], deps = ["{framework}"])'
    files = {"BUILD": rule, "a.cc": "int main() {}"}
    with helpers.workspace(write(tmp_path / "ops", files), "7.7.1") as space:
        space.configure(python, "--hermetic")
        space.bazel("build", "//...")
        helpers.run(space.root / "bazel-bin/a")
