"""Compares the sources that a wheel packs with those in the project: no more, and no fewer."""

from __future__ import annotations

import fnmatch
import json
import os
import posixpath
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from tfop import settings
from tfop.errors import TfopError
from tfop.formats import Manifest
from tfop.in_target.runner import discovery
from tfop.util import events, process
from tfop.util.wording import list_few
from tfop.wheel import type_stubs

# What lies in a package for its build or its tests, and is not missed in a wheel.
_BUILD_SUFFIXES = {".c", ".cc", ".cpp", ".cu", ".cuh", ".cxx", ".h", ".hpp", ".inc"}
_BUILD_SUFFIXES |= {".a", ".bazel", ".bzl", ".lds", ".o", ".pyc"}
_HAS_TESTS = re.compile(rb"\bdef test|\bclass (Test|\w+Test)|__main__")
_SHOWN = 10  # Of the files in one message.
_GIT_FIX = "Check that git works."


def _ask_git(folder: Path, tops: Collection[str], *options: str) -> set[str] | None:
    """Returns the ignored files and folders at or below `tops`, or None if git cannot tell.

    A hidden file such as `.env` counts as ignored. Nothing counts that git tracks.
    """
    command = ["git", "--literal-pathspecs", *options, "ls-files", "-z", "--others", "--ignored"]
    command += ["--exclude-standard", "--exclude=.*", "--exclude=!.gitkeep", "--", *tops]
    # A git hook's variables would point at one repository, whatever the folder.
    own = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    variables = {name: value for name, value in os.environ.items() if name not in own}
    result = process.run(command, fix=_GIT_FIX, timeout=600, env=variables, cwd=str(folder))
    # Warnings end with a line break, and may come before any name.
    names = {name.rpartition("\n")[2].rstrip("/") for name in result.output.split("\0")}
    return None if result.code else names


def _ask_git_without_repository(folder: Path, tops: Collection[str]) -> set[str]:
    """Has git apply the .gitignore files of a folder that is not under its control."""
    with tempfile.TemporaryDirectory() as empty:
        # With GIT_DIR on the command line, a hook's variable cannot redirect this.
        process.run(["git", f"--git-dir={empty}", "init", "--quiet", "--bare"], fix=_GIT_FIX)
        ignored = _ask_git(folder, tops, f"--git-dir={empty}", "--work-tree=.")
    if ignored is None:
        raise TfopError(f"git cannot say which files it ignores in {folder}.", _GIT_FIX)
    return ignored


def _list_lineage(name: str) -> list[str]:
    """Returns the folders above a relative path, and the path itself."""
    parts = name.split("/")
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]


def _list_ignored(workspace: Path, names: Collection[str], pyproject: str) -> Iterator[str]:
    """Yields those of the workspace's files that git ignores. A submodule has its own rules."""
    if (workspace / "PKG-INFO").exists() and not (workspace / ".git").exists():
        return  # An unpacked sdist is public already, and no repository around it is its own.
    if not shutil.which("git"):
        if (workspace / ".gitignore").exists():
            text = "git is not installed, so the wheel was not checked for files that git ignores."
            events.report("warning", text)
        return
    folders = {folder for name in names for folder in _list_lineage(name)[:-1]}
    submodules = {folder for folder in folders if (workspace / folder / ".git").exists()}
    by_repository = defaultdict(list)
    for name in names:
        homes = [f"{folder}/" for folder in _list_lineage(name) if folder in submodules]
        by_repository[homes[-1] if homes else ""].append(name)
    for home, listed in by_repository.items():
        folder, inside = workspace / home, {name.removeprefix(home): name for name in listed}
        tops = {name.partition("/")[0] for name in inside}
        ignored = _ask_git(folder, [*tops, pyproject])
        # A repository that ignores the whole project, as one of the home folder may, is not its.
        if ignored is None or (pyproject in ignored and not (folder / ".git").exists()):
            ignored = _ask_git_without_repository(folder, tops)
        yield from (inside[name] for name in inside if ignored.intersection(_list_lineage(name)))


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
        lineage = _list_lineage(name) if patterns else []
        return any(one in lineage or fnmatch.filter(lineage, one) for one in patterns)

    names = [name for name in names if not is_allowed(name)]
    hidden = {name for name in names if re.search(r"(^|/)\.[^/]*/", name)}
    others = [name for name in names if name not in hidden]
    ignored = sorted(_list_ignored(workspace, others, pyproject))
    causes = (
        [f"{list_few(ignored, _SHOWN)}, which git ignores or which is hidden"] if ignored else []
    )
    causes += [f"{list_few(sorted(hidden), _SHOWN)}, from a hidden folder"] if hidden else []
    if causes:
        example = posixpath.relpath(
            [*ignored, *sorted(hidden)][0], posixpath.dirname(pyproject) or "."
        )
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
