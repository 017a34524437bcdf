"""Lists the files that are a project's sources."""

from __future__ import annotations

import os
import shutil
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from tfop.errors import InputError, TfopError
from tfop.util import marks, textfiles
from tfop.util.files import is_environment

_OUTPUTS = {"artifacts", "dist", "wheelhouse", "compile_commands.json", "PKG-INFO"}
_KEPT_DOT_FILES = (".bazel", ".gitignore")


def _tracked(root: Path) -> list[str]:
    """Returns what git has or would add, or nothing outside a repository or without git."""
    if not shutil.which("git") or not any((up / ".git").exists() for up in (root, *root.parents)):
        return []
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    result = subprocess.run(command, cwd=root, capture_output=True)
    if result.returncode:
        message = textwrap.indent(result.stderr.decode(errors="replace").strip(), "  ")
        raise TfopError(
            f"git cannot list the files that belong in the sdist:\n{message}",
            "Mend that, so that `git ls-files` works here.",
        )
    return os.fsdecode(result.stdout).split("\0")[:-1]


def _walked(root: Path, folder: Path, rules: dict[Path, GitIgnoreSpec]) -> Iterator[str]:
    """Yields what git would add, less hidden files and environments."""
    lines = textfiles.read_text(folder / ".gitignore").split("\n")
    rules = {folder: GitIgnoreSpec.from_lines(lines), **rules}  # The nearest file decides.
    for path in folder.iterdir():
        end = "/" if path.is_dir() and not path.is_symlink() else ""
        verdicts = (
            spec.check_file(f"{path.relative_to(home)}{end}").include
            for home, spec in rules.items()
        )
        if next((ignored for ignored in verdicts if ignored is not None), False):
            continue
        if not end:
            if path.name[0] != "." or path.name.startswith(_KEPT_DOT_FILES):
                yield str(path.relative_to(root))
        elif not path.name.startswith((".", "__pycache__")) and not is_environment(path):
            yield from _walked(root, path, rules)


def _is_source(root: Path, name: str) -> bool:
    if name in ("WORKSPACE", "MODULE.bazel") and marks.is_signed(textfiles.read_text(root / name)):
        return False
    return (root / name).is_file() and name.split("/")[0] not in _OUTPUTS


def listed(root: Path, is_whole: bool = False) -> list[str]:
    """With `is_whole`, a submodule that is not checked out is an error."""
    names = _tracked(root)
    # An sdist that was unpacked inside a repository is none of that repository's.
    names = names if "pyproject.toml" in names else list(_walked(root, root, {}))
    for name in names:  # It grows. git names a submodule by its folder alone.
        folder = root / name
        if folder.is_dir() and not folder.is_symlink():
            if (folder / ".git").exists():
                names += [f"{name.rstrip('/')}/{inner}" for inner in _tracked(folder)]
            elif is_whole and not any(folder.iterdir()):
                raise InputError(
                    f"The submodule {name} is not checked out, so the sdist could not be built.",
                    "Run `git submodule update --init --recursive`.",
                )
    return sorted({name for name in names if _is_source(root, name)})
