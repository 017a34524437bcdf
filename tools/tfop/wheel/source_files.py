"""Compares the sources that a wheel packs with those in the project: no more, and no fewer."""

from __future__ import annotations

import fnmatch
import json
import os
import posixpath
import re
from collections.abc import Collection
from pathlib import Path

from tfop import settings
from tfop.errors import TfopError
from tfop.formats import Manifest
from tfop.in_target.runner import discovery
from tfop.project import git_files
from tfop.util import events
from tfop.util.files import list_lineage
from tfop.util.wording import list_few
from tfop.wheel import type_stubs

# What lies in a package for its build or its tests, and is not missed in a wheel.
_BUILD_SUFFIXES = {".c", ".cc", ".cpp", ".cu", ".cuh", ".cxx", ".h", ".hpp", ".inc"}
_BUILD_SUFFIXES |= {".a", ".bazel", ".bzl", ".lds", ".o", ".pyc"}
_HAS_TESTS = re.compile(rb"\bdef test|\bclass (Test|\w+Test)|__main__")
_SHOWN = 10  # Of the files in one message.


def require_publishable(
    workspace: Path, names: Collection[str], pyproject: str, archive: str = "wheel"
) -> None:
    """Refuses sources that git ignores or that lie in a hidden folder, unless they are allowed.

    `names` and `pyproject` are paths in the workspace.
    """
    patterns = set()
    for file in {pyproject, "pyproject.toml"}:
        listed = settings.read_allowed(workspace / file)
        home = posixpath.dirname(file)
        patterns |= {posixpath.normpath(posixpath.join(home, pattern)) for pattern in listed}

    def is_allowed(name: str) -> bool:
        lineage = list_lineage(name) if patterns else []
        return any(one in lineage or fnmatch.filter(lineage, one) for one in patterns)

    names = [name for name in names if not is_allowed(name)]
    hidden = {name for name in names if re.search(r"(^|/)\.[^/]*/", name)}
    others = [name for name in names if name not in hidden]
    ignored = sorted(git_files.find_private(workspace, others, pyproject))
    causes = []
    if ignored:
        causes.append(f"{list_few(ignored, _SHOWN)}, which git ignores or which is hidden")
    if hidden:
        causes.append(f"{list_few(sorted(hidden), _SHOWN)}, from a hidden folder")
    if causes:
        first = min(ignored or hidden)
        example = posixpath.relpath(first, posixpath.dirname(pyproject) or ".")
        raise TfopError(
            f"The {archive} would publish {', and '.join(causes)}.",
            "Delete it, or add it to the `exclude` of the glob that finds it. If it is meant to "
            f"ship, as a generated file is, write `allow-ignored = [{json.dumps(example)}]` in "
            f"[tool.tfop] of {pyproject}.",
        )


def _is_missed(name: Path, workspace: Path, packed: set[Path]) -> bool:
    """Returns whether the author may have meant to pack a file that is not packed."""
    path = workspace / name
    if discovery.is_test_helper(name) or name.name.startswith(".") or not path.is_file():
        return False
    if name.suffix == ".proto":  # It has served, if its module is packed.
        return name.with_name(f"{name.stem}_pb2.py") not in packed
    if discovery.is_test(name):  # A module such as test_utils.py only has a test's name.
        return not _HAS_TESTS.search(path.read_bytes())
    is_for_build = name.name == "BUILD" or _BUILD_SUFFIXES.intersection(name.suffixes)
    return not (is_for_build or type_stubs.is_generated(path))


def warn_of_omissions(manifest: Manifest, workspace: Path) -> None:
    """Names the modules and data that lie in a packed package and are not packed."""
    # The digests also cover the readme and the licences, which the metadata holds.
    packed = set(map(Path, [*manifest.files, *manifest.digests]))
    packages = {name.parent for name in packed if name.name == "__init__.py"} - {Path()}
    omitted = []
    for package in packages:
        if package.parts[0] == ".." or not packages.isdisjoint(package.parents):
            continue
        for top, folders, files in os.walk(workspace / package):
            folders[:] = [name for name in folders if not discovery.is_unsearched(name)]
            unpacked = {Path(top).relative_to(workspace) / file for file in files} - packed
            omitted += [str(name) for name in unpacked if _is_missed(name, workspace, packed)]
    if names := sorted(omitted):
        events.report(
            "warning",
            f"The wheel leaves out {list_few(names, _SHOWN)}. List a module in the `srcs` of an "
            "op_py_library, and another file in its `data`.",
        )
