"""`tfop test`, on a wheel that Bazel built."""

import json
import shutil

import pytest

import helpers
from helpers import append, refused, replace, tfop, write

RULES = """
def _impl(ctx):
    copy = ctx.actions.declare_file("copy.txt")
    ctx.actions.expand_template(template = ctx.file._secret, output = copy, substitutions = {})
    return [DefaultInfo(files = depset([copy]))]

copy = rule(_impl, attrs = {"_secret": attr.label(default = "//:a.txt", allow_single_file = True)})
"""
BUILD = """load(":rules.bzl", "copy")
exports_files(["a.txt"])
copy(name = "copy")
genrule(name = "table", srcs = [":copy"], outs = ["table.txt"], cmd = "cp $< $@")
"""
SKIPS = "import pytest\npytest.importorskip('absent')\ndef test_it():\n    assert False\n"


@pytest.fixture(scope="module")
def project(oldest):
    with helpers.warm_workspace() as space:
        root = space.root
        tfop("new", root, "--op", "Scale", "--python", oldest)
        write(root, {"rules.bzl": RULES, "a.txt": "", "ops/scale_op/unused.h": "", "notes.txt": ""})
        replace(root / "BUILD", "op_wheel(", BUILD + 'op_wheel(data = ["table.txt"],')
        replace(root / "ops/scale_op/BUILD", '"op.cc",', '"op.cc", "unused.h",')
        space.tfop("wheel", "--python", oldest, "--hermetic")
        (space.wheel,) = root.glob("dist/*.whl")
        yield space


def test_the_wheel_records_all_that_went_into_it(project):
    record = helpers.wheel_files(project.wheel)["ops-0.1.0.dist-info/tfop_sources.json"]
    op = ["BUILD", "__init__.py", "kernel.cc", "library.py", "op.cc", "unused.h"]
    others = ["BUILD", "README.md", "a.txt", "ops/BUILD", "ops/__init__.py", "pyproject.toml"]
    others += [".bazelrc", "rules.bzl"]
    assert set(json.loads(record)["digests"]) == {*others, *(f"ops/scale_op/{name}" for name in op)}


def test_pytest_s_settings_and_each_conftest_reach_a_test_of_an_op(project):
    test = """def test_it(pytestconfig, top, inner):
    assert pytestconfig.getini("norecursedirs") == [".*", "bazel-*"]
"""
    fixture = "import pytest\n@pytest.fixture\ndef {}(): pass\n"
    files = {"conftest.py": fixture.format("top"), "ops/conftest.py": fixture.format("inner")}
    files["ops/scale_op/settings_test.py"] = test
    write(project.root, files)
    try:
        project.tfop("test", project.wheel, "ops/scale_op/settings_test.py")
        listed = project.bazel("query", "deps(labels(data, //ops/scale_op:settings_test))").stdout
    finally:
        for name in files:
            (project.root / name).unlink()
    assert {"//:conftest.py", "//ops:conftest.py", "//:pyproject.toml"} <= set(listed.split())


def test_a_wheel_passes_until_nothing_runs_and_tells_of_an_edit(project, tmp_path):
    root = tmp_path / "clone"
    shutil.copytree(project.root, root, ignore=shutil.ignore_patterns(".tfop", "bazel-*"))
    good = tfop("test", project.wheel, cwd=root).text
    assert f"{project.wheel.name} on TensorFlow 1.15: 3 passed\n" in good and "changed" not in good

    append(root / "ops/scale_op/kernel.cc", "int edited;\n")
    write(root, {"tests/test_skips.py": SKIPS})
    foreign = helpers.make_wheel(tmp_path, {"other.py": ""})
    wheels = [project.wheel, foreign, "--tensorflow=1.15"]
    log = tfop("test", *wheels, "tests", "--", "-rs", cwd=root, code=1).text
    assert "other sources than the project's: ops/scale_op/kernel.cc changed" in log
    assert f"{foreign.name} does not record its sources" in log
    assert f"{foreign.name} on TensorFlow 1.15: 1 skipped\n" in log
    assert "could not import 'absent'" in log and "No test ran" in log


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.whl"], "absent.whl is not a file"),
        (["WHEEL", "empty.whl"], "empty.whl cannot be unpacked"),
        (["WHEEL"], "does not say which TensorFlow"),
        (["WHEEL", "--tensorflow=2.22"], "no file named NAME_test.py"),
        (["WHEEL", "-k", "one"], "options after `--`"),
        (["tests"], "No .whl file is named"),
    ],
)
def test_what_cannot_be_tested_is_refused(tmp_path, arguments, message):
    wheel = helpers.make_wheel(write(tmp_path, {"WORKSPACE": "", "empty.whl": ""}), {"a.py": ""})
    words = [wheel if word == "WHEEL" else word for word in arguments]
    assert message in refused("test", *words, cwd=tmp_path)
