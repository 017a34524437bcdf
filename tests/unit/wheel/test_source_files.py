"""Which of a project's files a wheel must not pack, and which it should not miss."""

import re
import types

import pytest

from helpers import run, write
from tfop.errors import TfopError
from tfop.scaffold import layout
from tfop.scaffold.op_kinds import TEMPLATES, NewOp
from tfop.util import events
from tfop.wheel import source_files

PACKED = ["p/__init__.py", "p/local[1] é.py", "p/_version.py", "p/cache/a.py", "p/.env"]
PROJECT = dict.fromkeys([*PACKED, "pyproject.toml"], "") | {
    ".gitignore": "local*\n_version.py\ncache/\n"
}


def list_refused(root, names=PACKED):
    try:
        source_files.require_publishable(root, names, "pyproject.toml")
    except TfopError as error:
        assert "allow-ignored" in error.fix
        return [name for name in names if name in error.cause]
    return []


@pytest.mark.parametrize("repository", ["project", ".", None])
def test_what_git_ignores_is_refused(tmp_path, repository):
    root = write(tmp_path / "project", PROJECT)
    if repository:
        run("git", "init", "-q", tmp_path / repository)
    assert list_refused(root) == PACKED[1:]


def test_a_file_that_is_tracked_or_allowed_may_ship(tmp_path):
    allowing = '[tool.tfop]\nversion-file = "p/_version.py"\nallow-ignored = ["p/cache/", "*.env"]'
    write(tmp_path, PROJECT | {"pyproject.toml": allowing})
    run("git", "init", "-q", tmp_path)
    assert list_refused(tmp_path) == [PACKED[1]]
    run("git", "--literal-pathspecs", "add", "--force", PACKED[1], cwd=tmp_path)
    assert list_refused(tmp_path) == []


def test_a_repository_that_ignores_the_whole_project_has_no_say(tmp_path):
    root = write(tmp_path / "build/project", PROJECT)
    run("git", "init", "-q", write(tmp_path, {".gitignore": "build/\n"}))
    assert list_refused(root) == PACKED[1:]
    assert list_refused(write(root, {"PKG-INFO": ""})) == []


def test_a_submodule_has_its_own_rules(tmp_path):
    names = ["p/vendor/local.py", "p/vendor/secret.py"]
    write(tmp_path, PROJECT | dict.fromkeys(names, "") | {"p/vendor/.gitignore": "secret.py"})
    for folder in (tmp_path, tmp_path / "p/vendor"):
        run("git", "init", "-q", folder)
    assert list_refused(tmp_path, names) == names[1:]


def test_a_hidden_folder_is_refused_even_without_git(tmp_path, monkeypatch):
    names, said = ["p/__init__.py", "p/.ipynb_checkpoints/a.py"], []
    monkeypatch.setenv("PATH", "")
    with events.send_to(said.append):
        assert list_refused(write(tmp_path, PROJECT), names) == names[1:]
    assert "git is not installed" in said[0].text


def list_omitted(root, packed):
    said = []
    with events.send_to(said.append):
        source_files.warn_of_omissions(types.SimpleNamespace(files=packed, digests={}), root)
    return re.findall(r"\bp/[\w/.]*\w", "".join(event.text for event in said))


def test_what_is_left_out_is_named(tmp_path):
    missed = ["p/_old.so", "p/a.proto", "p/notes.md", "p/sub/table.toml", "p/test_utils.py"]
    aside = ["p/b.proto", "p/conftest.py", "p/op.cc", "p/tests/a.json", "p/__pycache__/a.pyc"]
    write(tmp_path, dict.fromkeys([*missed, *aside], ""))
    write(tmp_path, {"p/test_a.py": "def test_a(): ...", "p/_tfop_loader.pyi": "# tfop made this"})
    assert list_omitted(tmp_path, ["p/__init__.py", "p/sub/__init__.py", "p/b_pb2.py"]) == missed


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_new_project_misses_nothing(tmp_path, template):
    files = layout.render_project("p", NewOp("Scale", template), "tfop", None)
    packed = [name for name in files if name.endswith(".py") and not name.endswith("_test.py")]
    assert list_omitted(write(tmp_path, files), packed) == []
