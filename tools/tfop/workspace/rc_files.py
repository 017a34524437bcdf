"""Follows the imports of a project's bazelrc files."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.util import textfiles

# One word of a line, with its quotes and escapes.
WORD = r"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\\.|[^\s"'\\#])*"""
_IMPORT = re.compile(rf"\s*(try-)?import\s+({WORD})")
_QUOTING = re.compile(r"""\\(.)|["']""")


class Import(NamedTuple):
    path: Path
    is_optional: bool  # Whether it is a `try-import`.


def join_continued(text: str) -> str:
    """Joins each line that ends with a backslash to the next, as Bazel does first."""
    return re.sub(r"\\\r?\n", "", text)


def read_lines(path: Path) -> list[str]:
    """Returns a file's lines as Bazel sees them, or none if there is no such file."""
    return join_continued(os.fsdecode(textfiles.read_bytes(path))).split("\n")


def parse_import(line: str, root: Path) -> Import | None:
    """Returns what a line imports in the workspace at `root`, if it is an import."""
    match = _IMPORT.match(line)
    if not match:
        return None
    name = _QUOTING.sub(r"\1", match[2]).removeprefix("%workspace%/")
    return Import(Path(os.path.normpath(root / name)), bool(match[1]))


def list_files(root: Path, starts: Sequence[str]) -> list[Path]:
    """Returns rc files, and the project's files that they import or try to."""
    files = [root / name for name in starts]
    for file in files:
        imports = filter(None, (parse_import(line, root) for line in read_lines(file)))
        paths = {found.path for found in imports if found.path.is_relative_to(root)}
        files += sorted(paths - set(files))
    return files
