"""Hides files from git in a clone's own list, .git/info/exclude, which is never committed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from tfop.project import git_files
from tfop.util import textfiles
from tfop.workspace import write


def add(root: Path, paths: Sequence[Path]) -> None:
    """Has git ignore these files. Outside a clone it does nothing."""
    clone = git_files.locate_excludes(root)
    if not clone:
        return
    top, file = clone
    names = [path.relative_to(top).as_posix() for path in paths if path.is_relative_to(top)]
    patterns = ["/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", name) for name in names]
    known = textfiles.read_text(file).splitlines()
    if lines := "".join(f"{pattern}\n" for pattern in patterns if pattern not in known):
        write.replace_file(file, textfiles.add_lines(textfiles.read_bytes(file), lines, file.name))
