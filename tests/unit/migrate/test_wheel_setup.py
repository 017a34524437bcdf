"""`tfop migrate --packaging`, on files alone."""

import ast
import random

import pytest
import tomlkit

import helpers
from helpers import run, write
from tfop.errors import TfopError
from tfop.migrate import (
    old_content,
    pyproject_edits,
    rule_edits,
    starlark,
    survey,
    wheel_rules,
    wheel_setup,
)
from tfop.migrate.starlark_edits import Editor
from tfop.migrate.workflow import migrate
from tfop.settings import Settings

REQUEST = wheel_setup.Request(Settings(), "tfop @ https://example.com/tfop.whl")
FILES = {
    "WORKSPACE": 'load("//tf:tf.bzl", "tf_configure")\ntf_configure(name = "local_config_tf")\n',
    "BUILD": 'sh_binary(name = "build_pip_pkg", data = ["pyproject.toml", "//pkg/a", "//pkg/b"])\n',
    "pyproject.toml": '# Mine.\n[project]\nname = "pkg"\nversion = "1"\n'
    'dependencies = ["numpy", "tensorflow[and-cuda]<2.4"]\n\n[tool.black]\nline-length = 80\n',
    "pkg/__init__.py": "",
    "pkg/BUILD": "",
    "pkg/ops.bzl": """def custom_op_library(name, srcs):
    native.cc_binary(
        name = name + ".so",
        srcs = srcs,
        linkshared = 1,
        deps = ["@local_config_tf//:tf_header_lib"],
    )
""",
    "pkg/a/BUILD": """load("//pkg:ops.bzl", "custom_op_library")

package(default_visibility = ["//visibility:public"])
custom_op_library(name = "_mock", srcs = ["a.cc"], testonly = 1)
custom_op_library(name = "_a", srcs = ["a.cc"])
py_library(name = "a", srcs = ["a.py"], data = [":_a.so"])
""",
    "pkg/a/a.py": 'import tensorflow as tf\n\nops = tf.load_op_library(HERE + "/_a.so")\n',
    "pkg/b/BUILD": """cc_binary(name = "_fast.so", linkshared = 1, deps = ["@pybind11", TF])
cc_binary(name = "libhelper.so", srcs = ["helper.cc"], linkshared = 1)
cc_binary(name = "tool", deps = ["@local_config_tf//:tf_header_lib"])
py_library(name = "b", srcs = ["b.py"], deps = ["@six_archive//:six"])
py_test(name = "b_test", srcs = ["tests/run.py"], main = "run.py", python_version = "PY3")
""",
    "pkg/b/helper.cc": "",
    "pkg/b/tests/run.py": "",
}


def read(root, name):
    return (root / name).read_text(encoding="utf-8-sig")


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_the_diff_is_what_packaging_writes_and_it_does_that_once(tmp_path, mark, line_end):
    files = {name: (mark + text.replace("\n", line_end)).encode() for name, text in FILES.items()}
    ours, patched = write(tmp_path / "ours", files), write(tmp_path / "patched", files)
    (tmp_path / "diff").write_bytes(migrate(patched, False, REQUEST).diff)
    run("git", "apply", "../diff", cwd=patched)
    changed = migrate(ours, True, REQUEST).changed
    assert all((ours / name).read_bytes() == (patched / name).read_bytes() for name in changed)
    for name in {"pyproject.toml", "pkg/ops.bzl", "pkg/b/BUILD", "BUILD"}:
        data = (ours / name).read_bytes()
        assert data.startswith(mark.encode()) and data.count(b"\n") == data.count(line_end.encode())
    before = helpers.snapshot(ours)
    assert not migrate(ours, True, REQUEST).diff and helpers.snapshot(ours) == before


def test_the_one_macro_changes_and_not_its_users(tmp_path):
    result = migrate(write(tmp_path, FILES), True, REQUEST)
    assert FILES["pkg/a/BUILD"] in read(tmp_path, "pkg/a/BUILD") and "linkshared" not in read(
        tmp_path, "pkg/ops.bzl"
    )
    assert "    tfop_custom_op_library(\n" in read(tmp_path, "pkg/ops.bzl")
    assert 'ops = ["//pkg/a:_a.so"]' in read(tmp_path, "pkg/BUILD")
    assert read(tmp_path, "pkg/b/BUILD").splitlines()[2:] == [
        *FILES["pkg/b/BUILD"].splitlines()[:3],
        'py_library(name = "b", srcs = ["b.py"], deps = [])',
        'op_py_test(name = "b_test", srcs = ["tests/run.py"], main = "tests/run.py", '
        'deps = ["//:tested_package"], )',
    ]
    notes = "\n".join(result.notes)
    assert "pkg/a/a.py:3: " in notes and "lose @six_archive//:six" in notes
    assert 'from pkg._tfop_loader import load\n  load("a/_a.so")' in notes
    assert "pkg/b/BUILD:5: this py_test is for Bazel alone" in notes


OP = 'cc_binary(name = "_op.so", srcs = [SOURCE], linkshared = 1, deps = ["@local_config_tf//:x"])'


def declare(root, files, wheel):
    """Returns the BUILD files for a project whose old wheel has the files `wheel`."""
    write(root, files)
    edited = rule_edits.edit_all(survey.read(root), root).files
    content = old_content.match_wheel(root, dict.fromkeys(wheel, b"#"))
    declared = wheel_rules.declare(edited, root, content, [])
    return {name: data.decode() for name, data in declared.files.items()}, declared.content


def test_the_new_wheel_has_the_files_of_the_old_one(tmp_path):
    packed = ["acme/ops/__init__.py", "acme/ops/data/a.txt", "cli.py", "tools/a.py"]
    files = dict.fromkeys([f"src/{name}" for name in [*packed, "dev.py"]], "#")
    files |= {"WORKSPACE": "", "src/acme/ops/BUILD": OP, "tests/__init__.py": ""}
    files["tests/BUILD"] = 'py_library(name = "helper", srcs = ["__init__.py"])'
    new, content = declare(tmp_path, files, [*packed, "tests/__init__.py", "a.data/scripts/run"])
    assert content[:2] == ("src", [f"src/{name}" for name in packed])
    assert "lacks a.data/scripts/run," in content.notes[0] and "//tests" not in new["BUILD"]
    assert '"src/cli.py",\n        "src/tools/*.py",' in new["BUILD"]
    assert 'data = glob(["data/*.txt"], exclude = TEST_FILES)' in new["src/acme/ops/BUILD"]


def test_a_package_that_the_old_wheel_renames_is_refused(tmp_path):
    with pytest.raises(TfopError, match=r"has python/__init__.py as ops/__init__.py"):
        declare(tmp_path, {"WORKSPACE": "", "python/__init__.py": "#"}, ["ops/__init__.py"])


@pytest.mark.parametrize(("old", "new"), [(">=3.5,<3.9", ">=3.5"), (">=3.12,<4", ">=3.12,<4")])
def test_only_an_upper_bound_on_python_that_is_passed_goes(old, new):
    table = {"requires-python": old}
    assert bool(pyproject_edits.admit_python(table, "3.11.7")) == (old != new)
    assert table == {"requires-python": new}


def test_the_pin_takes_the_place_of_an_old_bound(tmp_path):
    notes = migrate(write(tmp_path, FILES), True, REQUEST).notes
    text = read(tmp_path, "pyproject.toml")
    document = tomlkit.parse(text)
    assert text.startswith("# Mine.\n") and document["tool"]["black"] == {"line-length": 80}
    assert document["tool"]["tfop"] == {
        "dependencies": ["numpy", "tensorflow[and-cuda]"],
        "wheel-target": "//:wheel",
    }
    assert document["build-system"]["requires"] == [REQUEST.tfop_requirement]
    assert any("pin takes the place of `tensorflow[and-cuda]<2.4`" in note for note in notes)


def test_git_ignores_the_outputs_of_a_build(tmp_path):
    run("git", "init", "-q", write(tmp_path, FILES | {".gitignore": "bazel-*"}))
    migrate(tmp_path, True, REQUEST)
    assert read(tmp_path, ".gitignore") == "bazel-*\n/dist/\n__pycache__/\n"


BACKEND = '''import os
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    open("litter", "w").close()
    os.mkdir(folder + "/p.dist-info")
    with open(folder + "/p.dist-info/METADATA", "w") as file:
        file.write("""Metadata-Version: 2.1\\nName: asked\\nVersion: %s\\nProvides-Extra: plot
Requires-Dist: tensorflow<2\\nRequires-Dist: scipy; os_name == "posix" and extra == "plot"
""" % (3 + 4))
    return "p.dist-info"
'''
SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["."]\n'


def test_the_metadata_is_the_answer_of_the_build_backend(tmp_path):
    migrate(write(tmp_path, FILES | {"pyproject.toml": SYSTEM, "own.py": BACKEND}), True, REQUEST)
    assert tomlkit.parse(read(tmp_path, "pyproject.toml"))["project"] == {
        "name": "asked",
        "version": "7",
        "dynamic": ["dependencies"],
        "optional-dependencies": {"plot": ['scipy ; os_name == "posix"']},
    }
    assert not (tmp_path / "litter").exists()


def test_a_backend_that_fails_leaves_every_file(tmp_path):
    write(tmp_path, FILES | {"pyproject.toml": SYSTEM, "own.py": "raise SystemExit('no CUDA')"})
    before = helpers.snapshot(tmp_path)
    with pytest.raises(TfopError, match="no CUDA"):
        migrate(tmp_path, True, REQUEST)
    assert helpers.snapshot(tmp_path) == before


def test_an_edit_of_a_call_leaves_the_rest_of_it():
    chance = random.Random(2)
    for _ in range(300):
        gaps = [" ", "", "\n    ", "  # caf\xe9, (\n\t"]
        values = {"name": '"é,)"', "linkshared": "1", "srcs": '["a", "b",]'}
        values["deps"] = chance.choice(["[]", '["x"]', '[\n  "x",\n]', "A + B", "A if C else B"])
        keys = chance.sample(list(values), chance.choice([3, 4]))
        arguments = ",".join(f"{chance.choice(gaps)}{key} = {values[key]}" for key in keys)
        source = f"rule({arguments}{chance.choice(['', ','])}{chance.choice(gaps)})\n"
        editor = Editor("BUILD", source.encode())
        (call,) = starlark.list_calls(editor.statements)
        editor.add_to_list(call, "deps", "new")
        for keyword in call.keywords:
            if keyword.arg == "linkshared":
                editor.remove(keyword)
        names = {"rule": dict, "A": ["a"], "B": ["b"], "C": True}
        old, new = (
            eval(compile(ast.parse(text, mode="eval"), "", "eval"), dict(names))
            for text in (source, editor.finish().decode())
        )
        assert sorted(new.pop("deps")) == sorted([*old.pop("deps", []), "new"]), source
        assert new == {key: value for key, value in old.items() if key != "linkshared"}, source
