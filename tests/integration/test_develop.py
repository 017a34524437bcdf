"""The editable install of `tfop develop` and `pip install -e .`: an import builds."""

import json
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import helpers
from helpers import append, replace, run, tfop, write

CALL = """import tensorflow as tf
tf.compat.v1.enable_eager_execution()
import ops
print(int(ops.scale([1.0]).numpy()[0]))"""
TEST = """import tensorflow as tf
from . import scale
tf.compat.v1.enable_eager_execution()
def test_it():
    assert scale([1.0]).numpy() == [2]
"""
RULE = """def _impl(ctx):
    ctx.actions.expand_template(template = ctx.file._template, output = ctx.outputs.out)
header = rule(implementation = _impl, attrs = {
    "out": attr.output(),
    "_template": attr.label(default = "//tools:d.tmpl", allow_single_file = True),
})
"""
GENERATORS = """
genrule(name = "b", srcs = ["gen.py"], outs = ["b.h"], cmd = "cut -c2- $< > $@")
genrule(name = "c", srcs = ["c.txt"], outs = ["c.h"], cmd = "sed 's/^/#define IN_C /' $< > $@")
header(name = "d", out = "d.h")
"""
DEPENDENCY = 'cc_library(name = "f", hdrs = ["f.h"], visibility = ["//visibility:public"])'
FACTOR = "2 + IN_A + IN_B + IN_C + IN_D + IN_E + IN_F + IN_G + added"


def add_inputs_of_each_kind(space):
    """Makes the op's factor the sum of inputs that reach the compiler in eight ways."""
    root, folder = space.root, space.root / "ops/scale_op"
    write(folder, {"a.h": "#define IN_A 0\n", "gen.py": "##define IN_B 0\n", "c.txt": "0\n"})
    write(folder, {"e0.h": "#define IN_E 0\n", "e1.h": "#define IN_E 1\n"})
    (folder / "e.h").symlink_to("e0.h")
    write(root, {"tools/d.tmpl": "#define IN_D 0\n", "tools/gen.bzl": RULE})
    write(root, {"tools/BUILD": 'exports_files(["d.tmpl"])'})
    write(root, {"options.bazelrc": "build --per_file_copt=kernel.cc@-DIN_G=0\n"})
    append(root / ".bazelrc", "import %workspace%/options.bazelrc\n")
    for value in "01":
        files = {"f.h": f"#define IN_F {value}\n", "BUILD": DEPENDENCY, "REPO.bazel": ""}
        write(root.parent / f"version{value}", files)
    space.add_repository("dependency", root.parent / "version0")
    sources = 'srcs = glob(["*.cc", "*.h"]) + ["b.h", "c.h", "d.h"], deps = ["@dependency//:f"],'
    build = re.sub(r"srcs = \[[^]]*\],", sources, (folder / "BUILD").read_text(), count=1)
    build = build.replace("ops = [", 'data = ["a.h", "c.txt", "b.h"], ops = [')
    write(folder, {"BUILD": f'load("//tools:gen.bzl", "header")\n{build}{GENERATORS}'})
    includes = "".join(f'#include "ops/scale_op/{name}.h"\n' for name in "abcde")
    start = f'{includes}#include "f.h"\nint added = 0;\nnamespace {{'
    replace(folder / "kernel.cc", "namespace {", start)
    replace(folder / "kernel.cc", "2.0f", f"static_cast<float>({FACTOR})")


@pytest.fixture(scope="module")
def developed(tmp_path_factory, oldest):
    """A project that is installed into the active environment. Tests undo their edits."""
    folder = tmp_path_factory.mktemp("develop")
    python = helpers.overlay(folder / "env", oldest)
    tfop("new", "ops", "--op=Scale", "--python", oldest, cwd=folder)
    with helpers.workspace(folder / "ops") as space:
        root, space.python = space.root, python
        space.configure(python, "--hermetic")
        add_inputs_of_each_kind(space)
        write(root, {"ops/scale_op/op_test.py": TEST})
        replace(root / "pyproject.toml", "\ndependencies = [", '\ndependencies = ["pytest",')
        run("sh", "-c", "git init -q && git add -A", cwd=root)
        write(root, {".git/info/exclude": "*~\n"})
        space.env["VIRTUAL_ENV"] = folder / "env"
        space.tfop("develop")
        yield space


@pytest.fixture
def project(developed):
    yield developed
    run("sh", "-c", "git checkout -q . && git clean -qfd", cwd=developed.root)


def import_anywhere(project, source=CALL, **options):
    """Runs Python outside the project, and with no Bazel on PATH, as a notebook's kernel does."""
    variables = {"PATH": "/usr/bin:/bin", "TFOP_BAZEL": "", **options.pop("env", {})}
    return run(project.python, "-c", source, cwd="/", env=variables, **options)


def test_only_a_type_stub_lies_among_the_sources_and_git_ignores_it(project):
    root = project.root
    others = run("git", "ls-files", "-o", "--exclude=__pycache__", "ops", cwd=root).stdout
    assert others == "ops/scale_op/_tfop_loader.pyi\n"
    assert (root / ".git/info/exclude").read_text() == f"*~\n/{others}"


def test_load_all_finds_the_libraries_of_the_install(project):
    source = "from ops.scale_op._tfop_loader import load_all; print(load_all()['_scale.so'].scale)"
    assert "function scale" in import_anywhere(project, source).stdout


def test_it_is_an_installed_distribution(project):
    listed = run(project.python, "-m", "pip", "list", "--editable", "--format=json").stdout
    assert json.loads(listed) == [
        {"name": "ops", "version": "0.1.0", "editable_project_location": str(project.root)}
    ]
    assert (
        "Requires: pytest, tensorflow\n" in run(project.python, "-m", "pip", "show", "ops").stdout
    )


def test_each_kind_of_edit_reaches_the_next_import(project):
    root, folder = project.root, project.root / "ops/scale_op"

    def edit_sources():
        for path in (folder / "a.h", folder / "gen.py", folder / "c.txt", root / "tools/d.tmpl"):
            replace(path, "0", "1")
        run("ln", "-sf", "e1.h", folder / "e.h")
        write(folder, {"new.cc": "extern int added;\nstatic int unused = ++added;\n"})

    def edit_set_up():
        replace(root / "MODULE.bazel", "version0", "version1")
        replace(root / "options.bazelrc", "0", "1")

    # Each edit adds one to the factor, so the sum shows any that Bazel missed.
    for edit, factor in ((edit_sources, 8), (edit_set_up, 10)):
        edit()
        result = import_anywhere(project)
        assert result.stdout == f"{factor}\n"
        assert "tfop: Building ops with Bazel" in result.stderr
        assert "type stubs" not in result.stderr


def test_a_compile_error_is_raised_at_the_import_and_the_next_import_tries_again(project):
    kernel = project.root / "ops/scale_op/kernel.cc"
    replace(kernel, "int added", "#warning They must not hide the error.\n" * 20 + "itn added")
    source = f"""import pathlib
try:
    import ops
except ImportError as error:
    print(error)
kernel = pathlib.Path({str(kernel)!r})
kernel.write_text(kernel.read_text().replace("itn added = 0", "int added = 5"))
{CALL}"""
    printed = import_anywhere(project, source).stdout
    assert re.search(r"kernel\.cc:\d+:\d+: error: unknown type name 'itn'", printed)
    assert printed.startswith("ops cannot be built") and printed.endswith("\n7\n")


def test_the_stub_follows_the_definition_of_an_op(project):
    replace(project.root / "ops/scale_op/op.cc", ".Output(", '.Attr("bias: int = 0").Output(')
    import_anywhere(project, "import importlib.util; importlib.util.find_spec('ops')")
    calls = "from ops.scale_op.library import ops; ops.scale(1, bias=1); ops.scale(1, bais=1)"
    typed = run(sys.executable, "-m", "mypy", "-c", calls, cwd=project.root, code=1).stdout
    assert re.findall(r'error: Unexpected keyword argument "(\w+)"', typed) == ["bais"]


def test_generated_data_lies_beside_a_module_and_a_traceback_names_the_source(project):
    reading = """import os, importlib.resources as resources
beside = open(os.path.dirname(__file__) + "/b.h").read()
raise OSError(beside + resources.read_text(__package__, "b.h"))
"""
    write(project.root, {"ops/scale_op/reader.py": reading})
    message = import_anywhere(project, "import ops.scale_op.reader", code=1).stderr
    assert f'File "{project.root}/ops/scale_op/reader.py", line 3' in message
    assert "OSError: #define IN_B 0\n#define IN_B 0\n" in message


def test_several_pytests_at_once_in_the_project_s_folder(project):
    append(project.root / "ops/scale_op/kernel.cc", "// Edited.\n")
    command = [project.python, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    modes = ["--import-mode=prepend", "--import-mode=append"]
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda mode: run(*command, mode, cwd=project.root), modes)
    assert ["1 passed" in result.stdout for result in results] == [True, True]


def test_another_checkout_never_runs_the_code_of_this_one(project, tmp_path):
    shutil.copytree(project.root / "ops", tmp_path / "ops")
    assert "Run `tfop develop`" in run(project.python, "-c", CALL, cwd=tmp_path, code=1).stderr


def test_bazel_s_tests_do_not_see_the_install(project):
    rule = 'load("@tfop//:defs.bzl", "op_py_test")\nop_py_test(name = "a", srcs = ["a.py"])\n'
    write(project.root, {"alone/BUILD": rule, "alone/a.py": "def test_a():\n    import ops\n"})
    log = project.bazel("test", "//alone:a", code=3).text
    assert "No module named 'ops'. It is installed in place" in log


def test_a_workspace_that_is_configured_for_another_python_keeps_that(project, newest):
    project.configure(newest)
    try:
        assert import_anywhere(project).stdout == "2\n"
        assert "2.22" in (project.root / ".tfop/current/configuration.json").read_text()
    finally:
        project.configure(project.python)


def test_an_import_survives_the_loss_of_the_configuration(project):
    shutil.rmtree(project.root / ".tfop")
    assert import_anywhere(project, env={"CC": "false"}).stdout == "2\n"
    assert '"hermetic": "True"' in (project.root / ".tfop/current/choices.json").read_text()


@pytest.mark.matrix
@pytest.mark.bazels
def test_uv_installs_the_same_hook_and_removes_it_whole(project, tmp_path):
    python = helpers.overlay(tmp_path / "env", sys.executable)
    site = helpers.site_of(python)
    (site / "tfop.pth").write_text(f"{helpers.ROOT / 'tools'}\n")
    before, uv = set(os.listdir(site)), [sys.executable, "-m", "uv", "pip"]
    options = ["--python", python, "--no-build-isolation", "--no-deps", "-e", "."]
    run(*uv, "install", *options, cwd=project.root, env=project.env)
    asking = (
        "import importlib.metadata, ops; print(importlib.metadata.version('ops'), ops.scale([1.]))"
    )
    assert helpers.call(python, asking).stdout.startswith("0.1.0 tf.Tensor([2.]")
    run(*uv, "uninstall", "--python", python, "ops")
    assert set(os.listdir(site)) - {"__pycache__"} == before
