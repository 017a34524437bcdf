"""Reads a repository's Bazel files, and tells those in use from those that nothing reaches."""

from __future__ import annotations

import ast
import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from tfop.errors import InputError
from tfop.migrate import starlark
from tfop.migrate.starlark import Label
from tfop.probe.repository import list_ignored_folders
from tfop.util import bazelrc, marks, textfiles
from tfop.util.files import is_environment

MAX_FOLDERS = 100_000
WORKSPACES = ("WORKSPACE", "WORKSPACE.bazel")
SETUP = (*WORKSPACES, "MODULE.bazel")
BUILDS = ("BUILD", "BUILD.bazel")
SCRIPTS = ("configure", "configure.py", "configure.sh")
_OTHERS = (".bazelversion", ".bazeliskrc", ".bazelignore")
_LABEL_IN_RC = re.compile(r"(?<![\w:/])(?:@[\w.-]*)?//[\w./+-]*(?::[\w./+-]+)?")
# The compilers of TensorFlow's Docker images, which the old template's toolchains name.
_DOCKER_COMPILER = re.compile(r"manylinux|/dt\d+/|devtoolset")

Files = Mapping[str, bytes]


def is_starlark(name: str) -> bool:
    base = posixpath.basename(name)
    return base in (*SETUP, *BUILDS) or base.endswith((".bzl", ".BUILD")) or base[:6] == "BUILD."


def is_rc(name: str) -> bool:
    return not (
        is_starlark(name) or name in SCRIPTS + _OTHERS or name.endswith((".patch", ".diff"))
    )


def read_code(data: bytes) -> str:
    return marks.strip_comments(textfiles.decode(data))


def read(root: Path) -> dict[str, bytes]:
    """Returns the files of this workspace, without those of any workspace inside it."""
    paths = [root / name for name in _OTHERS + SCRIPTS]
    options = bazelrc.list_files(root, [".bazelrc"])
    paths += [path for path in options if not path.is_relative_to(root / marks.FOLDER)]
    ignored = list_ignored_folders(root)
    for count, (parent, folders, files) in enumerate(os.walk(root)):
        if count > MAX_FOLDERS:
            cause = f"{root} has more than {MAX_FOLDERS} folders."
            raise InputError(cause, "List those without BUILD files in .bazelignore.")
        folders[:] = [
            path.name
            for path in (Path(parent, name) for name in sorted(folders))
            if not (path.name.startswith(".") or path in ignored or is_environment(path))
            and not any(os.path.isfile(path / name) for name in SETUP)
        ]
        paths += [Path(parent, name) for name in sorted(files) if is_starlark(name)]
    return {
        str(path.relative_to(root)): textfiles.read_bytes(path) for path in paths if path.is_file()
    }


def list_statements(files: Files, name: str) -> list[ast.stmt]:
    return starlark.parse_if_valid(name, files[name]) if name in files and is_starlark(name) else []


def list_build_calls(files: Files) -> list[tuple[str, ast.Call]]:
    """Returns the calls in all BUILD files, each with its Bazel package."""
    return [
        (posixpath.dirname(name), call)
        for name in files
        if posixpath.basename(name) in BUILDS
        for call in starlark.list_calls(list_statements(files, name))
    ]


def list_workspace_statements(files: Files) -> list[ast.stmt]:
    return [statement for name in WORKSPACES for statement in list_statements(files, name)]


def list_labels(files: Files, name: str) -> list[Label]:
    """Returns the labels in a file. Those of the workspace itself have no repository."""
    if is_rc(name):
        texts = _LABEL_IN_RC.findall(read_code(files[name]))
        labels = list(filter(None, map(starlark.parse_label, texts)))
    else:
        labels = starlark.list_labels(list_statements(files, name), posixpath.dirname(name))
    own = [
        starlark.read_name(call)
        for setup in SETUP
        for call in filter(None, map(starlark.read_call, list_statements(files, setup)))
        if starlark.name_function(call) in ("workspace", "module")
    ]
    return [label._replace(repository="") if label.repository in own else label for label in labels]


def list_docker_toolchains(files: Files) -> list[str]:
    """Returns the packages with a toolchain that works only in TensorFlow's old Docker images."""
    return [
        posixpath.dirname(name)
        for name, data in files.items()
        if posixpath.basename(name) in BUILDS
        and _DOCKER_COMPILER.search(name + read_code(data))
        and "cc_toolchain"
        in map(starlark.name_function, starlark.list_calls(list_statements(files, name)))
    ]


def list_live_files(files: Files) -> list[str]:
    """Returns the files that the set-up or a package reaches. An old toolchain must be named."""
    toolchains = list_docker_toolchains(files)
    reached = [
        name
        for name in files
        if name in SETUP
        or is_rc(name)
        or (posixpath.basename(name) in BUILDS and posixpath.dirname(name) not in toolchains)
    ]
    seen = set(reached)
    for name in reached:
        for label in list_labels(files, name):
            if not label.repository:
                paths = {label.path, *(posixpath.join(label.package, base) for base in BUILDS)}
                reached += sorted(path for path in paths - seen if path in files)
                seen |= paths
    return reached


def list_uses(files: Files) -> dict[Label, str]:
    """Returns the labels of other repositories that are in use, each with a file that has it."""
    names = reversed(list_live_files(files))
    uses = {label: name for name in names for label in list_labels(files, name)}
    return {label: name for label, name in sorted(uses.items()) if label.repository}


def list_declared(files: Files) -> set[str]:
    """Returns every name that the set-up, or a macro in use, may give to a repository."""
    names = [name for name in list_live_files(files) if name in SETUP or name.endswith(".bzl")]
    calls = starlark.list_calls(node for name in names for node in list_statements(files, name))
    declared = {
        text
        for call in calls
        for keyword in ("name", "repo_name")
        for text in starlark.list_arguments(call, keyword)
    }
    # `use_repo` and `maybe` take names as positional arguments.
    others = [call for call in calls if starlark.name_function(call) in ("use_repo", "maybe")]
    aliases = {str(keyword.arg) for call in others for keyword in call.keywords}
    return declared | aliases | set(starlark.list_strings(others))


def list_dead_folders(files: Files) -> list[str]:
    """Returns the packages of old toolchains in which nothing is in use."""
    used = list_live_files(files)
    return sorted(
        folder
        for folder in list_docker_toolchains(files)
        if folder and not any(path.startswith(f"{folder}/") for path in used)
    )
