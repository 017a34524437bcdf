"""Finds the workspace, and reads its set-up files."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path

from tfop.errors import InputError
from tfop.facts import Tool, Workspace
from tfop.probe import bazel
from tfop.util import bazelrc, edition, marks, resources, textfiles
from tfop.util.files import is_environment, list_library_path

_SETUP_FILES = ["MODULE.bazel", "WORKSPACE.bazel", "WORKSPACE", ".bazelrc"]
_ROOT_MARKERS = [*_SETUP_FILES[:3], "REPO.bazel", marks.FOLDER]
_PROJECT_MARKERS = [".git", "BUILD", "BUILD.bazel", "configure.py", "pyproject.toml", "setup.py"]


def _holds_any(folder: Path, names: list[str]) -> bool:
    return any(os.path.exists(folder / name) for name in names)


def _search_upwards(here: Path) -> Path | None:
    """Returns the nearest workspace, which Bazel would find too, or a project that will be one."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    is_above_project = is_above_repository = False
    for folder in (here, *here.parents):
        is_project = _holds_any(folder, _PROJECT_MARKERS)
        if folder == home and is_above_project and (is_above_repository or not is_project):
            return None  # Not even a WORKSPACE in the home folder is meant for this project.
        if _holds_any(folder, _ROOT_MARKERS):
            return folder
        # Where git ignores the generated WORKSPACE, .bazelversion marks the root of a clone. But
        # people also put one above all their projects, where tfop must write nothing.
        is_own = not is_above_repository and (is_project or not is_above_project)
        if is_own and folder != home and _holds_any(folder, [".bazelversion"]):
            return folder
        is_above_project |= is_project
        is_above_repository |= _holds_any(folder, [".git"])
    return None


def find_root(named: str | Path | None = None) -> Path:
    """Returns the named folder, or the nearest workspace at or above the current one."""
    if named:
        if not os.path.isdir(named):
            raise InputError(f"{named} is not a folder.", "Name the workspace with --workspace.")
        return Path(named).resolve()
    here = Path.cwd()
    return _search_upwards(here) or here


def find_separate_state() -> Path | None:
    """Returns the generated folder that TFOP_STATE puts in place of the workspace's own."""
    named = os.environ.get("TFOP_STATE")
    return Path(named).resolve() / marks.FOLDER if named else None


def list_ignored_folders(root: Path) -> set[Path]:
    """Returns the folders in .bazelignore. A blank line stands for `root` itself."""
    return {root / line.strip() for line in textfiles.read_text(root / ".bazelignore").split("\n")}


def _list_environment_packages(root: Path, environments: list[Path]) -> list[str]:
    ignored = list_ignored_folders(root)
    packages = []
    for environment in dict.fromkeys(environments):
        is_ignored = any(path != root and environment.is_relative_to(path) for path in ignored)
        if root in environment.parents and not is_ignored:
            # A venv's lib64 is a link to lib, and Bazel follows it.
            for top in environment.glob("*/"):
                for folder, _, names in os.walk(top):
                    if "BUILD" in names or "BUILD.bazel" in names:
                        packages.append(os.path.relpath(folder, root))
    return sorted(packages)


def list_edited(workspace: Workspace) -> list[str]:
    """Returns the set-up files that tfop generated, and that someone has edited since."""
    return [
        name
        for name, text in workspace.files.items()
        if name != ".bazelrc" and marks.was_generated(text) and not marks.is_signed(text)
    ]


def probe(root: Path, python: str, fixed: str | None, asks_bazel: bool) -> Workspace:
    """Reads a workspace. Without `asks_bazel`, no Bazel is started to learn its version.

    `fixed` is the version of a Bazel that runs whatever the workspace pins.
    """
    names = [name for name in _SETUP_FILES if (root / name).is_file()]
    files = {name: textfiles.read_text(root / name) for name in names}
    changed = [name for name in names if name != ".bazelrc" and not marks.is_signed(files[name])]
    pinned = bazel.read_pinned_version(root)
    # Only bazelisk knows what `latest` or no pin means. A workspace without a MODULE.bazel of
    # its own will get a pin from tfop, since the latest Bazel cannot be the one that builds it.
    if pinned:
        is_open = not bazel.tells_version(pinned)
    else:
        own_module = files["MODULE.bazel"] if "MODULE.bazel" in changed else ""
        is_open = bool(marks.strip_comments(own_module).strip())
    if is_open and asks_bazel and not fixed:
        pinned = bazel.resolve_version(root, pinned)
    environments = [Path(path).resolve() for path in (Path(python).parent.parent, sys.prefix)]
    if find_separate_state():
        # `//...` must also stay out of what the workspace's own configuration hides.
        environments += [root / marks.FOLDER, *filter(is_environment, sorted(root.iterdir()))]
    return Workspace(
        root=str(root),
        files=files,
        pinned_bazel=pinned,
        fixed_bazel=fixed,
        environment_packages=_list_environment_packages(root, environments),
        bazelrc_has_mark=bazelrc.has_byte_order_mark(root),
    )


def describe_tfop() -> Tool:
    """Returns how to start this tfop where PYTHONPATH and the user's site are not seen."""
    specs = map(importlib.util.find_spec, ["auditwheel", "elftools", "filelock", "packaging"])
    folders = [str(Path(spec.origin).parent.parent) for spec in specs if spec and spec.origin]
    path = [*dict.fromkeys(folders), str(resources.PACKAGE.parent)]
    return Tool(sys.executable, path, edition.identify(), list_library_path())
