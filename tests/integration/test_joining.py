"""Joining a workspace that is the user's."""

import codecs

import pytest

from helpers import append, refused, run, snapshot, tfop, write
from tfop.workspace import state

IMPORT = "try-import %workspace%/.tfop/bazelrc\n"
ON_7 = "--bazel-version=7.7.1"  # It reads WORKSPACE and MODULE.bazel alike.


def test_the_users_workspace_is_left_alone_and_the_lines_are_printed(tmp_path):
    write(tmp_path, {"WORKSPACE": 'workspace(name = "mine")\n'})
    message = refused("configure", ON_7, cwd=tmp_path)
    assert "tfop_repositories()" in message and "try-import %workspace%/.tfop/bazelrc" in message
    assert (tmp_path / "WORKSPACE").read_text() == 'workspace(name = "mine")\n'
    assert sorted(path.name for path in tmp_path.iterdir()) == [".tfop", "WORKSPACE"]


@pytest.mark.parametrize(
    ("name", "end"), [("WORKSPACE", b"\r\n"), ("WORKSPACE.bazel", b"\n"), ("MODULE.bazel", b"\r\n")]
)
def test_adopt_keeps_every_byte_and_does_nothing_twice(tmp_path, name, end):
    own = b"# caf\xe9" + end + b'bazel_dep(name = "rules_cc", version = "0.2.0")'
    write(tmp_path, {name: own, ".bazelrc": codecs.BOM_UTF8 + b"build -c dbg" + end})
    tfop("configure", ON_7, "--adopt", "--workspace", tmp_path)
    setup, rc = (tmp_path / name).read_bytes(), (tmp_path / ".bazelrc").read_bytes()
    assert setup.startswith(own + end) and setup.count(b"# tfop: begin") == 1
    assert setup.count(b"\n") == setup.count(end) and setup.count(b'"rules_cc"') == 1
    assert rc.startswith(codecs.BOM_UTF8 + b"# tfop: begin") and rc.endswith(b"-c dbg" + end)
    before = snapshot(tmp_path)
    tfop("configure", ON_7, "--adopt", "--workspace", tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["WORKSPACE", "MODULE.bazel"])
@pytest.mark.parametrize("flags", [[], [ON_7], [ON_7, "--bzlmod"]])
def test_a_comment_in_a_generated_file_is_kept_and_changes_no_build(tmp_path, name, flags):
    tfop("configure", *flags, cwd=tmp_path)
    append(tmp_path / name, "# mine\n")
    before = snapshot(tmp_path)
    assert "Nothing changed" in tfop("configure", *flags, cwd=tmp_path).stdout
    assert snapshot(tmp_path) == before


def test_a_dependency_in_a_generated_file_ends_the_stubs(tmp_path):
    tfop("configure", ON_7, cwd=tmp_path)
    append(tmp_path / "WORKSPACE", 'load("@rules_python//python:repositories.bzl", "x")\n')
    tfop("configure", ON_7, cwd=tmp_path)
    rc = (tmp_path / ".tfop/bazelrc").read_text()
    assert "--noenable_bzlmod" in rc and "override" not in rc


def test_new_projects_commit_their_set_up_and_older_ones_are_warned(tmp_path, oldest):
    root = tmp_path / "ops"
    tfop("new", root, "--python", oldest)
    run("git", "init", "-q", cwd=root)
    assert {"WORKSPACE", "MODULE.bazel"} <= set(run("git", "status", "-s", cwd=root).stdout.split())
    append(root / ".gitignore", "/WORKSPACE\n")
    assert tfop("configure", cwd=root).stderr == ""
    append(root / "WORKSPACE", "# mine\n")
    assert "You edited WORKSPACE, and git ignores it" in tfop("configure", cwd=root).stderr


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (IMPORT.encode("utf-8-sig"), "byte order mark"),
        (IMPORT.encode("utf-16"), "UTF-16"),
        (f"build -c dbg\r{IMPORT.strip()}\r".encode(), "CR alone"),
        (f"# {IMPORT}".encode(), "At the top of .bazelrc"),
    ],
)
def test_an_import_that_bazel_would_not_read(tmp_path, data, cause):
    assert cause in refused("configure", cwd=write(tmp_path, {".bazelrc": data}))
    assert (tmp_path / ".bazelrc").read_bytes() == data


def test_adopt_gets_the_import_out_from_behind_a_byte_order_mark(space):
    write(space.root, {".bazelrc": IMPORT.encode("utf-8-sig")})
    space.tfop("configure", "--adopt")
    assert "--force_pic" in space.bazel("build", "--announce_rc").stderr


def test_clashes_are_pointed_out(tmp_path):
    old = 'tf_configure(name = "local_config_tf")\n# cuda_configure(name = "x")\n'
    write(tmp_path, {"WORKSPACE": old, ".bazelrc": "build:cuda --crosstool_top=@x//:y\n"})
    warnings = tfop("configure", "--adopt", cwd=tmp_path).stderr
    assert "calls tf_configure" in warnings and "sets --crosstool_top" in warnings
    assert "cuda_configure" not in warnings


def test_stubs_come_only_when_asked_and_never_for_the_users_modules(tmp_path):
    write(tmp_path, {"MODULE.bazel": 'bazel_dep(name = "rules_python", version = "1.0.0")\n'})
    tfop("configure", "--adopt", cwd=tmp_path)
    assert "offline" not in state.read_tree(tmp_path / ".tfop/current")["bazelrc"]
    tfop("configure", "--offline", cwd=tmp_path)
    rc = (tmp_path / ".tfop/bazelrc").read_text()
    assert "--override_module=rules_java" in rc and "=rules_python" not in rc


def test_no_offline_gives_the_upstream_repositories_back(tmp_path):
    tfop("configure", "--no-offline", cwd=tmp_path)
    assert not (tmp_path / ".tfop/current/offline").exists()
    assert "override" not in (tmp_path / ".tfop/bazelrc").read_text()


def test_a_clone_gets_the_bazelrc_that_git_ignores(tmp_path):
    write(tmp_path, {"WORKSPACE": 'workspace(name = "mine")\n'})
    tfop("configure", "--adopt", cwd=tmp_path)
    assert (tmp_path / ".bazelrc").read_text().count(IMPORT) == 1
    (tmp_path / ".bazelrc").unlink()
    tfop("configure", cwd=tmp_path)
    assert (tmp_path / ".bazelrc").read_text() == IMPORT
