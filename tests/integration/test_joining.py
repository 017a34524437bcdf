"""Joining a workspace that is the user's."""

import codecs

import pytest

from helpers import refused, snapshot, tfop, write
from tfop.workspace import state


def test_the_users_workspace_is_left_alone_and_the_lines_are_printed(tmp_path):
    write(tmp_path, {"WORKSPACE": 'workspace(name = "mine")\n'})
    message = refused("configure", cwd=tmp_path)
    assert "tfop_repositories()" in message and "try-import %workspace%/.tfop/bazelrc" in message
    assert (tmp_path / "WORKSPACE").read_text() == 'workspace(name = "mine")\n'
    assert sorted(path.name for path in tmp_path.iterdir()) == [".tfop", "WORKSPACE"]


@pytest.mark.parametrize("name", ["WORKSPACE", "WORKSPACE.bazel", "MODULE.bazel"])
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_adopt_keeps_every_byte_and_does_nothing_twice(tmp_path, name, end):
    own = b"# caf\xe9" + end + b'bazel_dep(name = "rules_cc", version = "0.2.0")'
    write(tmp_path, {name: own, ".bazelrc": codecs.BOM_UTF8 + b"build -c dbg" + end})
    tfop("configure", "--adopt", "--workspace", tmp_path)
    setup, rc = (tmp_path / name).read_bytes(), (tmp_path / ".bazelrc").read_bytes()
    assert setup.startswith(own + end) and setup.count(b"# tfop: begin") == 1
    assert setup.count(b"\n") == setup.count(end) and setup.count(b'"rules_cc"') == 1
    assert rc.startswith(codecs.BOM_UTF8 + b"# tfop: begin") and rc.endswith(b"-c dbg" + end)
    before = snapshot(tmp_path)
    tfop("configure", "--adopt", "--workspace", tmp_path)
    assert snapshot(tmp_path) == before


def test_a_generated_file_becomes_the_users_once_edited(tmp_path):
    tfop("configure", cwd=tmp_path)
    edited = (tmp_path / "WORKSPACE").read_text() + "# mine\n"
    (tmp_path / "WORKSPACE").write_text(edited)
    assert "offline" not in tfop("configure", cwd=tmp_path).stdout
    assert (tmp_path / "WORKSPACE").read_text() == edited


def test_clashes_are_pointed_out(tmp_path):
    old = 'tf_configure(name = "local_config_tf")\n# cuda_configure(name = "x")\n'
    write(tmp_path, {"WORKSPACE": old, ".bazelrc": "build:cuda --crosstool_top=@x//:y\n"})
    warnings = tfop("configure", "--adopt", cwd=tmp_path).stderr
    assert "calls tf_configure" in warnings and "sets --crosstool_top" in warnings
    assert "cuda_configure" not in warnings


def test_stand_ins_come_only_when_asked_and_never_for_the_users_modules(tmp_path):
    write(tmp_path, {"MODULE.bazel": 'bazel_dep(name = "rules_python", version = "1.0.0")\n'})
    tfop("configure", "--adopt", cwd=tmp_path)
    assert "offline" not in state.read_tree(tmp_path / ".tfop/current")["bazelrc"]
    tfop("configure", "--offline", cwd=tmp_path)
    rc = (tmp_path / ".tfop/bazelrc").read_text()
    assert "--override_module=rules_java" in rc and "rules_python" not in rc


def test_no_offline_gives_the_upstream_repositories_back(tmp_path):
    tfop("configure", "--no-offline", cwd=tmp_path)
    assert not (tmp_path / ".tfop/current/offline").exists()
    assert "override" not in (tmp_path / ".tfop/bazelrc").read_text()
