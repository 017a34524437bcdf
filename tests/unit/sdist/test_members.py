"""Which files an sdist takes, once Bazel has said what the build reads."""

import pytest

from helpers import run, write
from tfop.errors import TfopError
from tfop.project import git_files
from tfop.sdist import members
from tfop.sdist.analysis import Build


@pytest.fixture
def root(tmp_path):
    files = {"pyproject.toml": '[project]\nname = "p"\nversion = "1"\n', ".gitignore": "*.tpl\n"}
    run("sh", "-c", "git init -q && git add -A", cwd=write(tmp_path / "project", files))
    return tmp_path / "project"


def refuse(root, source):
    build = Build(set(), {}, {}, sources=[root / source], definitions=[])
    with pytest.raises(TfopError) as error:
        members.select(root, set(git_files.list_tracked(root)), build)
    return str(error.value)


def test_a_source_that_git_does_not_track_gets_the_command_that_adds_it(root):
    write(root, {"p/new module.py": ""})
    assert "`git add 'p/new module.py'`" in refuse(root, "p/new module.py")


def test_a_source_that_git_ignores_is_named(root):
    write(root, {"rules/stamp.tpl": ""})
    assert "rules/stamp.tpl, which git ignores" in refuse(root, "rules/stamp.tpl")


def test_a_source_may_not_be_a_link_out_of_the_project(root, tmp_path):
    (root / "linked.py").symlink_to(write(tmp_path, {"key": "SECRET"}) / "key")
    assert "leads out of the project" in refuse(root, "linked.py")
