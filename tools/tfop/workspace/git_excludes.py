"""Edits a clone's own list of ignored files, .git/info/exclude, which is never committed."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from tfop.util import process, textfiles
from tfop.workspace import write


def _locate(root: Path, paths: Sequence[Path]) -> tuple[Path, list[str]]:
    """Returns the list's file, and a pattern for each of `paths`. Outside git there are none."""
    if not (paths and shutil.which("git")):
        return root, []
    question = ["git", "rev-parse", "--show-toplevel", "--git-path", "info/exclude"]
    result = process.run(question, fix="Check git.", cwd=str(root))
    if result.code:
        return root, []
    top, file = result.output.splitlines()[-2:]
    names = [path.relative_to(top).as_posix() for path in paths if path.is_relative_to(top)]
    return root / file, ["/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", name) for name in names]


def add(root: Path, paths: Sequence[Path]) -> None:
    file, patterns = _locate(root, paths)
    known = textfiles.read_text(file).splitlines() if patterns else []
    if lines := "".join(f"{pattern}\n" for pattern in patterns if pattern not in known):
        write.replace_file(file, textfiles.add_lines(textfiles.read_bytes(file), lines, file.name))


def remove(root: Path, paths: Sequence[Path]) -> None:
    file, patterns = _locate(root, paths)
    if patterns and file.is_file():
        dropped = {pattern.encode(errors="surrogateescape") for pattern in patterns}
        lines = file.read_bytes().splitlines(keepends=True)
        write.replace_file(file, b"".join(line for line in lines if line.rstrip() not in dropped))
