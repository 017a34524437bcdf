"""Finds the workspace, and what in it is the user's."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path

from tfop import __version__
from tfop.errors import InputError
from tfop.facts import Tool, Workspace
from tfop.probe import bazel
from tfop.util import marks, resources, textfiles

_SETUP_FILES = ["MODULE.bazel", "WORKSPACE.bazel", "WORKSPACE", ".bazelrc"]
_ROOT_MARKERS = [*_SETUP_FILES[:3], "REPO.bazel", marks.FOLDER, ".bazelversion"]


def find_root(named: str | Path | None = None) -> Path:
    """Returns the named folder, or the nearest workspace at or above the current one."""
    if named:
        if not os.path.isdir(named):
            raise InputError(f"{named} is not a folder.", "Name the workspace with --workspace.")
        return Path(named).resolve()
    here = Path.cwd()
    for folder in (here, *here.parents):
        if any((folder / name).exists() for name in _ROOT_MARKERS):
            return folder
    return here


def _environment_packages(root: Path, environments: list[Path]) -> list[str]:
    ignored = [
        root / line.strip() for line in textfiles.read_text(root / ".bazelignore").split("\n")
    ]
    found = []
    for environment in dict.fromkeys(environments):
        hidden = any(path != root and environment.is_relative_to(path) for path in ignored)
        if root in environment.parents and not hidden:
            # A venv's lib64 is a link to lib, and Bazel follows it.
            for top in environment.glob("*/"):
                for folder, _, names in os.walk(top):
                    if "BUILD" in names or "BUILD.bazel" in names:
                        found.append(os.path.relpath(folder, root))
    return sorted(found)


def pinned_bazel(root: Path) -> str | None:
    words = marks.statements(textfiles.read_text(root / ".bazelversion")).split()
    return words[0] if words else None


def probe(root: Path, python: str) -> Workspace:
    texts = {name: textfiles.read_text(root / name) for name in _SETUP_FILES}
    # bazelisk obeys the variable first. It may also be a path, which tells no version.
    chosen = os.environ.get("USE_BAZEL_VERSION", "")
    environments = [Path(path).resolve() for path in (Path(python).parent.parent, sys.prefix)]
    return Workspace(
        root=str(root),
        user_files={
            name: text
            for name, text in texts.items()
            if (root / name).is_file() and not marks.is_signed(text)
        },
        pinned_bazel=chosen if chosen[:1].isdigit() else pinned_bazel(root),
        fixed_bazel=bazel.fixed_version(root),
        environment_packages=_environment_packages(root, environments),
    )


def tool() -> Tool:
    """Returns how to start this tfop where PYTHONPATH and the user's site are not seen."""
    specs = map(importlib.util.find_spec, ["auditwheel", "elftools", "packaging"])
    folders = [str(Path(spec.origin).parent.parent) for spec in specs if spec and spec.origin]
    path = [*dict.fromkeys(folders), str(resources.PACKAGE.parent)]
    return Tool(python=sys.executable, path=path, version=__version__)
