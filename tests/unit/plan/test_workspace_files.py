"""Which Bazel a project gets, and whether it builds offline."""

import pytest

from tfop.errors import InputError
from tfop.facts import Workspace
from tfop.plan import workspace_files
from tfop.releases import PINNED_BAZEL, WORKSPACE_BAZEL
from tfop.settings import Settings
from tfop.workspace import render

GENERATED = render.render_root_files()
REPOSITORY = 'local_repository(name = "x", path = "x")\n'
OWN_MODULE = {"MODULE.bazel": 'module(name = "mine")\n'}


def edit(name, lines):
    return GENERATED | {name: GENERATED[name] + lines}


def plan(files, **settings):
    return workspace_files.make(Settings(**settings), Workspace("/ops", files))


@pytest.mark.parametrize(
    ("files", "pin", "expected"),
    [
        ({}, None, PINNED_BAZEL),
        (GENERATED, "latest", PINNED_BAZEL),
        (GENERATED, "9.x", PINNED_BAZEL),
        (GENERATED, "6.5.0", WORKSPACE_BAZEL),
        (GENERATED, "acme/7.*", WORKSPACE_BAZEL),
        (edit("WORKSPACE", "# mine\n"), None, PINNED_BAZEL),
        (edit("WORKSPACE", REPOSITORY), None, WORKSPACE_BAZEL),
        ({"WORKSPACE": ""}, None, WORKSPACE_BAZEL),
        ({"WORKSPACE.bazel": REPOSITORY, "MODULE.bazel": "# empty\n"}, "8.1.0", WORKSPACE_BAZEL),
        (OWN_MODULE | {"WORKSPACE": "# empty\n"}, None, PINNED_BAZEL),
        (OWN_MODULE | {"WORKSPACE": REPOSITORY}, None, WORKSPACE_BAZEL),
        (OWN_MODULE | {"WORKSPACE": REPOSITORY}, "8.1.0", PINNED_BAZEL),
    ],
)
def test_the_fetched_bazel_and_the_one_without_a_pin(files, pin, expected):
    workspace = Workspace("/ops", files, pin)
    assert workspace_files.choose_fetched_bazel(Settings(), workspace) == expected
    assert pin or plan(files).version == expected


@pytest.mark.parametrize("settings", [Settings(bzlmod=False), Settings(bazel_version="7.4.1")])
def test_a_setting_can_ask_for_the_older_bazel(settings):
    workspace = Workspace("/ops", GENERATED, PINNED_BAZEL)
    assert workspace_files.choose_fetched_bazel(settings, workspace) == WORKSPACE_BAZEL


def test_a_generated_module_is_offline_until_it_names_another_dependency():
    assert "rules_python" in plan(GENERATED).stubs and plan(GENERATED).only_tfops_modules
    raised = GENERATED["MODULE.bazel"].replace("0.22.1", "1.0.0")
    for files in (
        GENERATED | {"MODULE.bazel": raised},
        edit("MODULE.bazel", 'bazel_dep(name="x")'),
    ):
        assert not plan(files).stubs and not plan(files).only_tfops_modules
    stubs = plan(GENERATED | {"MODULE.bazel": raised}, offline=True).stubs
    assert "rules_cc" in stubs and "rules_python" not in stubs


def test_bazel_9_cannot_be_offline():
    assert not plan(GENERATED, bazel_version="9.0.0").stubs
    with pytest.raises(InputError, match="needs the real rules_cc"):
        plan(GENERATED, bazel_version="9.0.0", offline=True)


def test_a_workspace_that_bazel_would_not_read_is_pointed_out():
    (warning,) = plan(edit("WORKSPACE", REPOSITORY), bazel_version="8.x").clashes
    assert "Bazel 8 does not read WORKSPACE" in warning


def test_only_a_joined_workspace_gets_a_missing_bazelrc_unasked():
    joined = {"WORKSPACE": REPOSITORY + 'load("@tfop//:setup.bzl", "setup")\n'}
    assert plan(joined).unjoined == []
    assert ".bazelrc" in plan(joined | {".bazelrc": "build -c opt\n"}).unjoined
    assert ".bazelrc" in plan({"WORKSPACE": REPOSITORY}).unjoined
