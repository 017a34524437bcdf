"""Finds what would stop the generated CI scripts in a clone."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import re
import shlex
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tfop import pins, platforms, settings
from tfop.configure.session import DEFAULT_TARGET
from tfop.errors import InputError, TfopError
from tfop.in_target.runner import discovery
from tfop.plan import workspace_files
from tfop.probe import repository
from tfop.project import git_files, metadata, requirement_lists
from tfop.release import pypi_rules, suite
from tfop.util import bazelrc, marks, textfiles
from tfop.util.wording import list_few
from tfop.wheel import pinning
from tfop.wheel.verify import imports
from tfop.workspace import bazel_runner, state

_BUILD_FILES = ["BUILD.bazel", "BUILD"]
_PACKAGING = "`tfop migrate --write --packaging` writes it."
_SHOWN = 8

Obstacles = Iterator[TfopError]


class _Project:
    """A project's files, as far as a clone gets them. All names start at the root."""

    def __init__(self, root: Path) -> None:
        self.root, self.pyproject = root, root / "pyproject.toml"
        self.settings = settings.choose(settings.NOTHING, root, environ={})[0]
        cloned, self.ignored = git_files.divide(root)
        self.files = [Path(name) for name in cloned]
        self.starlark = {
            file: marks.strip_comments(textfiles.read_text(root / file))
            for file in self.files
            if file.name in _BUILD_FILES or file.suffix == ".bzl"
        }


def _check_backend(project: _Project) -> Obstacles:
    system = textfiles.read_toml(project.pyproject).get("build-system")
    if not isinstance(system, dict) or system.get("build-backend") != metadata.BACKEND:
        yield InputError(
            "The build backend is not tfop's, so a release would get another tool's sdist.",
            f'Set build-backend = "{metadata.BACKEND}" in [build-system] of pyproject.toml. '
            + _PACKAGING,
        )


def _check_metadata(project: _Project, releases: Sequence[str], is_for_pypi: bool) -> Obstacles:
    if "project" not in textfiles.read_toml(project.pyproject):
        yield InputError("pyproject.toml has no [project] table to name the wheel.", _PACKAGING)
        return
    table = metadata.read(project.pyproject)
    for wanted in table.dependencies:
        out = [one for one in releases if not pinning.admits(wanted.specifier, one)]
        if out and pins.is_tensorflow(wanted.name) and not wanted.marker:
            yield InputError(
                f"`{wanted}` in `dependencies` excludes TensorFlow {', '.join(out)}.",
                "Widen that range, or generate these files anew with another --tensorflow.",
            )
    if is_for_pypi:
        for why, fix in pypi_rules.list_metadata_refusals(bytes(table.as_rfc822())):
            yield InputError(f"PyPI would refuse the project, which {why}.", fix)
    requirement_lists.list_all(project.root)  # It refuses a broken dependency group.


def _may_define_wheel(text: str, name: str) -> bool:
    """Returns whether a BUILD file has an op_wheel of this name, or one whose name it computes."""
    try:
        calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError):
        return True  # Only Bazel can judge its syntax.
    wheels = [call for call in calls if getattr(call.func, "id", "") == "op_wheel"]
    names = [word.value for call in wheels for word in call.keywords if word.arg == "name"]
    is_other = [isinstance(one, ast.Constant) and one.value != name for one in names]
    return len(wheels) > sum(is_other)


def _check_wheel_target(project: _Project) -> Obstacles:
    label = project.settings.wheel_target or DEFAULT_TARGET
    package, _, name = label.removeprefix("//").partition(":")
    has_macro = any(
        file.suffix == ".bzl" and "op_wheel" in text for file, text in project.starlark.items()
    )
    texts = (textfiles.read_text(project.root / package / file) for file in _BUILD_FILES)
    if has_macro or label.startswith("@"):
        return
    if not any(_may_define_wheel(text, name or Path(package).name) for text in texts):
        yield InputError(
            f"{label} is not an op_wheel, so there is no wheel to build.",
            f"Name yours with `wheel-target` in [tool.tfop]. If there is none, {_PACKAGING}",
        )


def _list_named_files(project: _Project) -> Iterator[Path]:
    """Yields the paths that the texts in BUILD and .bzl files would name, if they were labels."""
    for file, text in project.starlark.items():
        for package, name in re.findall(r"""["'](?:(//[^:"'\n]*):?|:?)([^"'\n]*)["']""", text):
            folder = Path(package[2:]) if package else file.parent
            yield folder / name
            yield from (folder / build for build in _BUILD_FILES)


def _list_needed_metadata(project: _Project) -> list[Path]:
    paths = [project.pyproject]
    if version_file := settings.read_version_file(project.pyproject):
        paths.append(project.root / version_file)
    with contextlib.suppress(TfopError):  # _check_metadata reports that.
        table = metadata.read(project.pyproject)
        paths += metadata.list_licences(table, project.root, project.root).values()
        if table.readme and table.readme.file:
            paths.append(table.readme.file)
    return paths


def _check_setup(project: _Project, written: Sequence[str]) -> Obstacles:
    """Checks that a clone can be configured, and that git gives it the files that it needs."""
    root, workspace = project.root, repository.probe(project.root, sys.executable, None, False)
    plan = workspace_files.make(project.settings, workspace)
    if plan.unjoined:
        yield InputError(
            f"Bazel would not find tfop without a few lines in {' and '.join(plan.unjoined)}.",
            "Run `tfop configure --adopt`, or for a repository with its own tf_configure, "
            "`tfop migrate --write`.",
        )
    needed = [*map(Path, written), *_list_named_files(project), *_list_needed_metadata(project)]
    needed += [Path(name) for name in [*_BUILD_FILES, *([] if plan.owned else [".bazelversion"])]]
    # Configure writes anew the set-up files that it generated, and tfop's line in .bazelrc.
    needed += [Path(name) for name in workspace.files.keys() - {*plan.generated, ".bazelrc"}]
    joined = bazelrc.join_continued(workspace.files.get(".bazelrc", ""))
    lines = bazelrc.strip_comments(joined).split("\n")
    own = [line for line in lines if line.strip() and not bazelrc.imports_tfop(line)]
    found = [bazelrc.parse_import(line, root) for line in own]
    needed += [one.path for one in found if one and not one.is_optional]
    names = {os.path.relpath(root / path, root) for path in needed}
    if lacking := sorted(names & project.ignored):
        yield InputError(
            f"git ignores {list_few(lacking, _SHOWN)}, which a clone needs.",
            f"Run `git add -f {shlex.join(lacking)}`.",
        )
    if ".bazelrc" in project.ignored and not all(one and one.is_optional for one in found):
        yield InputError(
            "git ignores .bazelrc, so a clone builds without the options in it.",
            "Run `git add -f .bazelrc`, after you move private options to a `try-import`.",
        )


def _check_tests(project: _Project) -> Obstacles:
    settings.read_test_targets(project.pyproject)  # It refuses a bad value.
    tests = {choice.file.as_posix() for choice in suite.find(project.root, []).chosen}
    if tests <= project.ignored:
        yield InputError("git ignores all tests, and a release needs one.", "Run `git add -f`.")


def _check_loads(project: _Project, releases: Sequence[str]) -> Obstacles:
    if len(releases) < 2:
        return
    modules = [
        project.root / file
        for file in project.files
        if file.suffix == ".py" and file.parent.name
        if not discovery.is_for_tests(file)
    ]
    if calls := imports.list_direct_loads(modules):
        places = [f"{path.relative_to(project.root)}:{line}" for path, line in calls]
        yield InputError(
            f"`tf.load_op_library` is called at {list_few(places, _SHOWN)}. A wheel for several "
            "TensorFlows holds a library for each, and only tfop's loader picks the right one.",
            "`tfop migrate --packaging` lists the line to write in each place. A call may stay if "
            "the wheel leaves its module out, or has only libraries on the stable ABI.",
        )


def _check_targets(project: _Project, targets: Sequence[platforms.Platform]) -> Obstacles:
    has_stable = any("stable_abi" in text for text in project.starlark.values())
    for target in targets:
        if "ordinary" in target.lacks and not has_stable:
            yield InputError(
                f"{target.name} takes only ops on the stable ABI, and the project has none.",
                "Set `stable_abi = True` on each op library, or leave that target out.",
            )


def _check_analysis(project: _Project) -> Obstacles:
    """Asks Bazel about the targets that `bazel test` gets. That needs a configuration."""
    listed = settings.read_test_targets(project.pyproject)
    patterns = ["//..."] if listed is None else listed
    if not patterns:
        return
    command = ["build", "--nobuild", "--keep_going", bazel_runner.NO_LINKS, "--", *patterns]
    terms = (f'{"-" if one[0] == "-" else "+"} "{one.removeprefix("-")}"' for one in patterns)
    query = (
        f'let all = set() {" ".join(terms)} in kind("^py_test", $all) - attr(tags, manual, $all)'
    )
    try:
        state.load(project.root / marks.FOLDER).require_fresh()
        code, _, log = bazel_runner.ask(project.root, *command)
        plain = bazel_runner.ask(project.root, "query", "-k", "--output=label", query).output
    except TfopError:
        return  # The scripts configure by themselves, and bring a Bazel.
    if plain:
        yield InputError(
            f"A plain py_test runs the python3 on PATH, which in CI has no TensorFlow: "
            f"{list_few(plain.split(), _SHOWN)}.",
            "Make each that needs TensorFlow an op_py_test, or leave it out of `test-targets`.",
        )
    if code:
        broken = sorted(set(re.findall(r"while analyzing target '@*(//[^']+)'", "\n".join(log))))
        example = json.dumps([*patterns, *(f"-{label}" for label in broken)])
        yield InputError(
            f"`bazel test` would stop at {list_few(broken or patterns, _SHOWN)}:\n"
            + textwrap.indent(bazel_runner.quote_first_error(log), "    "),
            f"Correct that, or leave those out in [tool.tfop]: test-targets = {example}"
            if broken
            else "Correct that, or list other `test-targets` in [tool.tfop].",
        )


def _gather(checks: Iterable[Obstacles]) -> Obstacles:
    """Runs each check to its end, or to an error, which the scripts would meet too."""
    for check in checks:
        try:
            yield from check
        except TfopError as error:
            yield error


def find(
    root: Path,
    written: Sequence[str],
    releases: Sequence[str],
    targets: Sequence[platforms.Platform],
    is_for_pypi: bool,
) -> list[TfopError]:
    """Returns each obstacle with its fix. `written` names the CI files."""
    project = _Project(root)
    checks = [
        _check_backend(project),
        _check_metadata(project, releases, is_for_pypi),
        _check_wheel_target(project),
        _check_setup(project, written),
        _check_tests(project),
        _check_analysis(project),
        _check_loads(project, releases),
        _check_targets(project, targets),
    ]
    return list({obstacle.cause: obstacle for obstacle in _gather(checks)}.values())
