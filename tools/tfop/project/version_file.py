"""Reads a project's version from the file that `version-file` names, without running it."""

from __future__ import annotations

import ast
import contextlib
import os
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from tfop import settings
from tfop.errors import InputError
from tfop.util import textfiles

_LITERAL = 'Set it once, as in `__version__ = "1.2.3"`.'


def _find_assigned_version(text: str, name: str) -> str:
    try:
        tree = ast.parse(text.encode(errors="replace"))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{name} is not valid Python: {error}.", _LITERAL) from None

    def count_assignments(node: ast.AST) -> int:
        names = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))
        return sum(name.id == "__version__" and isinstance(name.ctx, ast.Store) for name in names)

    count = count_assignments(tree)
    for node in filter(count_assignments, tree.body) if count == 1 else ():
        value = node.value if isinstance(node, (ast.Assign, ast.AnnAssign)) else None
        if isinstance(value, ast.Constant) and isinstance(value.value, str):
            return value.value
    how = "computes __version__, and tfop does not run it" if count else "sets no __version__"
    raise InputError(f"{name} {how}.", _LITERAL)


def _read(path: Path, name: str) -> Version:
    if not path.is_file():
        raise InputError(
            f"`version-file` names {name}, which is not there.",
            "Give its path from the pyproject file, and list it in op_wheel's `metadata_files`.",
        )
    text = textfiles.read_text(path)
    with contextlib.suppress(InvalidVersion):
        return Version(text)  # The file holds nothing else.
    assigned = _find_assigned_version(text, name)
    try:
        return Version(assigned)
    except InvalidVersion:
        cause = f"__version__ in {name} is {assigned[:100]!r}, which is no version."
        raise InputError(cause, "Write one as in PEP 440, such as 1.2.3 or 1.3.0.dev0.") from None


def fill(document: dict[str, Any], pyproject: Path) -> None:
    """Turns a dynamic version in the [project] table into a static one."""
    project, name = document.get("project"), settings.read_version_file(pyproject)
    if not isinstance(project, dict):
        return
    dynamic = project.get("dynamic")
    dynamic = dynamic if isinstance(dynamic, list) else []
    if name and ("version" in project or "version" not in dynamic):
        raise InputError(
            f"{pyproject.name} has `version-file`, but its version is not dynamic.",
            'In [project], write `dynamic = ["version"]` in place of `version`.',
        )
    if name:
        # Lexically, since the folders among Bazel's runfiles are not the workspace's.
        project["version"] = str(_read(Path(os.path.normpath(pyproject.parent / name)), name))
        dynamic.remove("version")
    elif "version" in dynamic and "version" not in project:
        raise InputError(
            f"{pyproject.name} has a dynamic version, and does not say where it is.",
            'Add `version-file = "PACKAGE/version.py"` to [tool.tfop], or write a `version`.',
        )
