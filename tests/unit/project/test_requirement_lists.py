"""What a project and its tests need."""

import pytest

from helpers import refused, tfop, write
from tfop.project import requirement_lists

PROJECT = """[project]
name = "my_ops"
version = "1"
dynamic = ["dependencies"]
optional-dependencies = { tests = ["My-Ops[plots]"], plots = ["matplotlib"], docs = ["sphinx"] }

[tool.tfop]
dependencies = ["scipy>=1; python_version > '3'", "tensorflow-cpu"]

[dependency-groups]
base = ["pytest"]
lint = ["ruff"]
"""


def test_the_package_s_and_the_tests_requirements_are_listed(tmp_path):
    write(tmp_path, {"pyproject.toml": PROJECT + 'Test = [{ include-group = "base" }, "six"]'})
    listed = tfop("requirements", cwd=tmp_path).stdout.splitlines()
    assert listed == ['scipy>=1; python_version > "3"', "pytest", "six", "matplotlib"]


@pytest.mark.parametrize("group", ['"six"', '["six six"]', '[{ include-group = "absent" }]', "[1]"])
def test_a_bad_group_is_named(tmp_path, group):
    write(tmp_path, {"pyproject.toml": f"{PROJECT}test = {group}"})
    assert "[dependency-groups]" in refused("requirements", cwd=tmp_path)


def test_requirements_go_only_into_an_environment_of_tfop_s(tmp_path):
    write(tmp_path, {"needs.txt": "six  # A comment.\n-r more.txt\n"})
    command = ["configure", "--with-requirements=needs.txt"]
    assert "needs --tensorflow" in refused(*command, cwd=tmp_path)
    assert "'-r more.txt' in needs.txt" in refused(*command, "--tensorflow=2.22", cwd=tmp_path)


def test_a_comment_follows_any_white_space(tmp_path):
    lines = "six\t# A tab.\n\t# Alone.\n#\nlib @ file:///lib.zip#egg=lib # A URL.\n"
    listed = requirement_lists.read_file(write(tmp_path, {"needs.txt": lines}) / "needs.txt")
    assert [line.replace(" ", "") for line in listed] == ["six", "lib@file:///lib.zip#egg=lib"]
