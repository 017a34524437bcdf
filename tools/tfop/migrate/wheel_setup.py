"""`tfop migrate --packaging`: everything that a repository needs to ship through tfop."""

from __future__ import annotations

import posixpath
from pathlib import Path
from typing import Any, NamedTuple

from tfop.configure.session import DEFAULT_TARGET
from tfop.errors import TfopError
from tfop.migrate import load_lines, old_content, pyproject_edits, rule_edits, wheel_rules
from tfop.migrate.survey import Files
from tfop.probe import origin, python
from tfop.project import git_files
from tfop.settings import Settings
from tfop.util import process, textfiles
from tfop.workspace import choices

_HOLDS_METADATA = (
    f"{pyproject_edits.NAME}: holds the metadata now, so raise the version there for each release. "
    "From now on, tfop runs no setup.py, and no script that packed the old wheel. Delete those "
    "once you have checked the new wheel."
)
# What a build leaves in the workspace: a line for .gitignore, by a path that it covers.
_OUTPUTS = {"bazel-bin": "/bazel-*", "dist/a.whl": "/dist/", "a/__pycache__/a.pyc": "__pycache__/"}


class Request(NamedTuple):
    flags: Settings
    tfop_requirement: str | None = None


class Setup(NamedTuple):
    files: dict[str, bytes]  # Bazel's.
    other_files: dict[str, bytes]  # Only those that change.
    notes: list[str]


def _ignore_outputs(root: Path) -> dict[str, bytes]:
    """Returns a new .gitignore, if `git add -A` would take a build's outputs."""
    ignored = git_files.find_ignored(root, list(_OUTPUTS))
    lines = "".join(f"{line}\n" for path, line in _OUTPUTS.items() if path not in ignored)
    old = textfiles.read_bytes(root / ".gitignore")
    return {".gitignore": textfiles.add_lines(old, lines, ".gitignore")} if lines else {}


def _ask_backend(root: Path, interpreter: str) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Returns the [project] table, and the files of the old wheel if a backend can pack it."""
    table, wheel = dict[str, Any](), dict[str, bytes]()
    if pyproject_edits.has_backend(root):
        from tfop.migrate import old_metadata  # Importing `build` takes a while.

        try:
            table, wheel = old_metadata.ask_backend(root, interpreter)
        except TfopError:
            if not pyproject_edits.has_whole_table(root):
                raise
    return pyproject_edits.join_tables(root, table), wheel


def plan(old: Files, root: Path, request: Request) -> Setup:
    """Returns the files as they should be. A step that an earlier run has taken is left out."""
    files, notes = rule_edits.edit_all(old, root)
    is_tfops, wheel = pyproject_edits.is_tfops(root), dict[str, bytes]()
    if is_tfops:
        table = pyproject_edits.join_tables(root, {})
    else:
        interpreter = python.find(choices.resolve(request.flags, root).settings.python)
        table, wheel = _ask_backend(root, interpreter)
        version = process.run([interpreter, "-V"], fix="Name another with --python.").output
        notes += pyproject_edits.admit_python(table, version.split()[1])
        if pyproject_edits.has_backend(root):
            notes.append(_HOLDS_METADATA)

    wheels, name = rule_edits.list_targets(files, "op_wheel"), root.name
    if wheels:
        label = wheels[0].in_repository
    else:
        named = pyproject_edits.list_named_files(table, root)
        content = old_content.match_wheel(root, wheel)
        files, label, content = wheel_rules.declare(files, root, content, named)
        notes += content.notes
        if content.files:
            name = posixpath.relpath(content.files[0], content.prefix or ".").split("/")[0]
    notes += load_lines.list_notes(files, root)
    if is_tfops:
        return Setup(files, {}, notes)

    if not table:
        table = {"name": name.strip("_").replace("_", "-"), "version": "0.0.0"}
        notes.append(
            f"{pyproject_edits.NAME}: the top folder has no setup.py and no build backend to ask, "
            "so the name and the version are made up. Correct them, and list the dependencies."
        )
    settings: dict[str, object] = {
        key: True for key in ("cuda", "hermetic") if getattr(request.flags, key)
    }
    settings |= {} if label == DEFAULT_TARGET else {"wheel-target": label}
    requirement = origin.find_requirement(request.tfop_requirement)
    if "file://" in requirement:
        notes.append(
            f"{pyproject_edits.NAME}: requires the tfop on this machine. For CI, name it by a URL."
        )
    pyproject, more = pyproject_edits.edit(root, table, requirement, settings)
    return Setup(files, {pyproject_edits.NAME: pyproject} | _ignore_outputs(root), more + notes)
