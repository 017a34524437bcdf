"""Asks git which of a project's files it tracks, and which it ignores."""

from __future__ import annotations

import os
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path

from tfop.errors import InputError, TfopError


def _list_files(root: Path, *options: str) -> list[str]:
    try:
        result = subprocess.run(["git", "ls-files", "-z", *options], cwd=root, capture_output=True)
    except FileNotFoundError:
        cause = "The project is in a git repository, and only git can list its files."
        raise TfopError(cause, "Install git.") from None
    if result.returncode:
        message = textwrap.indent(result.stderr.decode(errors="replace").strip(), "  ")
        raise TfopError(
            f"git cannot list the files that belong in the sdist:\n{message}",
            "Correct what git names, so that `git ls-files` works here.",
        )
    return os.fsdecode(result.stdout).split("\0")[:-1]


def is_in_git(root: Path) -> bool:
    """Returns whether a repository has the project, not an unpacked sdist or an ignored folder."""
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return False
    others = [] if (root / "PKG-INFO").exists() else ["--others", "--exclude-standard"]
    return bool(_list_files(root, "--cached", *others, "--", "pyproject.toml"))


def list_tracked(root: Path) -> Iterator[str]:
    """Yields the files and links that git tracks, in submodules too."""
    for name in _list_files(root, "--cached", "--recurse-submodules"):
        path = root / name
        if path.is_symlink() or path.is_file():
            yield name
        elif (path / ".git").exists():  # A repository that was added without .gitmodules.
            yield from (f"{name}/{inner}" for inner in list_tracked(path))
        elif path.is_dir():
            raise InputError(
                f"The submodule {name} is not checked out, so the sdist could not be built.",
                "Run `git submodule update --init --recursive`.",
            )


def list_ignored(root: Path) -> set[str]:
    """Returns the untracked files that git is told to ignore."""
    return set(_list_files(root, "--others", "--ignored", "--exclude-standard"))
