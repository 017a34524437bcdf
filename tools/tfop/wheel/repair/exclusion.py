"""Handles the libraries that a wheel leaves for its users to install."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Sequence
from pathlib import Path

from tfop.binary.contents import Contents
from tfop.errors import InputError


def is_excluded(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def link_excluded(
    contents: Contents, supplied: Sequence[Path], patterns: Sequence[str], folder: Path
) -> list[Path]:
    """Links the excluded libraries that only the build has into `folder`, for the load test."""
    needed = {name for binary in contents.binaries for name in binary.needed}
    runpath = [entry for binary in contents.binaries for entry in binary.runpath]
    homes = [Path(entry) for entry in runpath if entry.startswith("/")]
    folder.mkdir()
    for path in [*supplied, *(home / name for name in needed for home in homes)]:
        link = folder / path.name
        if is_excluded(path.name, patterns) and path.is_file() and not link.exists():
            link.symlink_to(path.resolve())
    return sorted(folder.iterdir())


def _simplify(name: str) -> str:
    """Returns `foo` for libfoo.so.1 and its likely misspellings."""
    return re.sub(r"^lib|(-[0-9a-f]{8})?\.so.*", "", name.rpartition("/")[2].lower())


def require_effect(contents: Contents, patterns: Sequence[str]) -> None:
    """Refuses a pattern that nearly matches a bundled library. One that matches none is fine."""
    needed = {name for binary in contents.binaries for name in binary.needed}
    idle = [pattern for pattern in patterns if not fnmatch.filter(needed, pattern)]
    for name in sorted(needed & {binary.path.name for binary in contents.binaries}):
        soname = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", name)
        for pattern in idle:
            # If another pattern matches, the wheel lists the library as a file of its own.
            if _simplify(pattern) == _simplify(name) and not is_excluded(soname, patterns):
                raise InputError(
                    f"`exclude` has {pattern}, but the library is {soname}, and would be bundled.",
                    f"Write {soname}, or {soname.partition('.so')[0]}.so*.",
                )
