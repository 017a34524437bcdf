"""Bazel decides what an sdist needs, and whether it gives the build of its project."""

import contextlib
import subprocess
import sys
import tarfile

import pytest

import helpers
import provide
from helpers import append, replace, run, tfop, write

pytestmark = pytest.mark.shipping

RULES = """def _stamped(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.expand_template(template = ctx.file._template, output = out, substitutions = {})
    return [DefaultInfo(files = depset([out]))]

_TEMPLATE = attr.label(default = "//rules:stamp.tpl", allow_single_file = True)
stamped = rule(_stamped, attrs = {"_template": _TEMPLATE})
"""
REPOSITORY = """def _vendored(ctx):
    ctx.file("BUILD", "exports_files(['table.txt'])")
    unseen = ctx.execute(["cat", "%s/unseen" % ctx.workspace_root]).stdout
    patch = ctx.read(Label("//patches:fix.patch"))
    ctx.file("table.txt", patch + unseen + str(ctx.workspace_root), legacy_utf8 = False)

vendored = repository_rule(_vendored)
"""
# Only another platform's build has the rule with the private attribute.
DATA = """    data = ["@vendored//:table.txt", "tablé.txt"] + select({
        "@platforms//os:windows": ["//rules:stamp"],
        "//conditions:default": [],
    }),
"""
NEEDED = {
    "rules/BUILD": 'load(":stamped.bzl", "stamped")\nexports_files(["stamp.tpl"])\n'
    'stamped(name = "stamp", visibility = ["//visibility:public"])\n',
    "rules/stamped.bzl": RULES,
    "rules/stamp.tpl": "",
    "setup/BUILD": "",
    "setup/vendored.bzl": REPOSITORY,
    "patches/BUILD": "",
    "patches/fix.patch": "",
    "tablé.txt": "",
    "tools/status.sh": "",
    "tools/team.options": "build:small --jobs=2 --remote_header=key=SECRET\nbuild --copt=-DTEAM\n",
}
STRAYS = ["private/embargoed.patch", "private/BUILD", "README.private", "BUILD.bak", ".env"]
STRAYS += ["notes/conftest.py"]  # The glob of the tests finds it.


@contextlib.contextmanager
def make_project(folder, python, bazel=provide.PINNED_BAZEL):
    """Yields a project whose build reads files in many ways."""
    root = folder / ("dé jà" if bazel >= "8" else "plain") / "ops"  # Older ones refuse that name.
    tfop("new", root, "--cuda", "--op", "Scale", "--python", python)
    with helpers.workspace(write(root, NEEDED), bazel) as space:
        space.configure(python, "--no-cuda", "--hermetic", "--offline")
        if space.major < 8:
            append(root / "WORKSPACE", 'load("//setup:vendored.bzl", "vendored")\n')
        else:
            append(
                root / "MODULE.bazel",
                'vendored = use_repo_rule("//setup:vendored.bzl", "vendored")\n',
            )
        append(
            root / ("WORKSPACE" if space.major < 8 else "MODULE.bazel"),
            'vendored(name = "vendored")\n',
        )
        replace(root / "BUILD", '"build_pip_pkg",\n', f'"release",\n{DATA}')
        append(root / "pyproject.toml", 'wheel-target = "//:release"\n')
        lines = "import %workspace%/tools/team.options\nbuild --config=small\n"
        lines += 'build --workspace_status_command="sh tools/status.sh"\n'
        append(root / ".bazelrc", f"{lines}try-import %workspace%/user.rc\n")
        write(root, {"user.rc": "build --copt=-DPERSONAL\n"})
        (folder / "tmp").mkdir()
        space.env["TMPDIR"] = folder / "tmp"
        yield space


@pytest.fixture
def space(tmp_path, oldest):
    with make_project(tmp_path, oldest) as made:
        yield made


def build_sdist(space, code=0):
    hook = "import tfop.backend as b; b.build_sdist('../out')"
    return run(sys.executable, "-c", hook, cwd=space.root, env=space.env, code=code).stderr


def refuse_in_git(space, *ignored):
    """Returns the error for a repository that tracks all but these files."""
    append(space.root / ".gitignore", "".join(f"/{name}\n" for name in ("user.rc", *ignored)))
    run("sh", "-c", "git init -q && git add -A", cwd=space.root)
    message = build_sdist(space, code=1)
    assert not (space.root.parent / "out").exists() and "\nfix: " in message
    return message


@pytest.mark.matrix
@pytest.mark.parametrize("bazel", [provide.PINNED_BAZEL, "6.6.0", "7.7.1"])
def test_outside_git_an_sdist_holds_what_bazel_reads_on_any_platform(tmp_path, oldest, bazel):
    with make_project(tmp_path, oldest, bazel) as space:
        root = write(space.root, dict.fromkeys([*STRAYS, "env/pyvenv.cfg"], ""))
        before = helpers.snapshot(root)
        build_sdist(space)
        assert helpers.snapshot(root) == before
    assert not list((tmp_path / "tmp").iterdir())
    assert subprocess.run(["pgrep", "-f", f"output_base={tmp_path}/tmp"]).returncode == 1

    with tarfile.open(root.parent / "out/ops-0.1.0.tar.gz") as sdist:
        files = {entry.name.partition("/")[2]: sdist.extractfile(entry).read() for entry in sdist}
    sources = {f"ops/scale_op/{path.name}" for path in root.glob("ops/scale_op/*.[ch]*")}
    assert any(name.endswith(".cu.cc") for name in sources)
    assert {*sources, *NEEDED, "README.md", "configure.py", ".bazelrc", "BUILD"} <= set(files)
    assert not set(files) & {*STRAYS, "user.rc", "env/pyvenv.cfg"}
    assert b"SECRET" not in files["tools/team.options"]
    assert b"//:release" in files["pyproject.toml"]


@pytest.mark.matrix
def test_an_ignored_bazelrc_is_named_with_its_option(space):
    message = refuse_in_git(space, ".bazelrc")
    assert "only the project has `-DTEAM`" in message and "`git add -f .bazelrc`" in message


@pytest.mark.matrix
@pytest.mark.parametrize("name", ["tools/team.options", "patches/fix.patch"])
def test_a_file_without_which_bazel_fails_is_named(space, name):
    message = refuse_in_git(space, name)
    assert "could not be built" in message and f"`git add -f {name}`" in message


@pytest.mark.matrix
def test_a_file_that_is_read_behind_bazel_s_back_shows_in_what_it_makes(space):
    write(space.root, {"unseen": "3"})
    assert "vendored/table.txt has other content" in refuse_in_git(space, "unseen")
