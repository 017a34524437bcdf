"""Removes the links that `tfop develop` put among the sources up to tfop 0.6."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from tfop.util import events, marks
from tfop.util.files import walk_project
from tfop.workspace import git_excludes

FOLDER = f"{marks.FOLDER}/editable"  # Where they lead.


def remove(root: Path) -> None:
    """Removes them, even if their folder is gone. Bazel's globs would take them for sources."""
    paths = filter(Path.is_symlink, walk_project(root))
    links = [path for path in paths if f"/{FOLDER}/" in f"/{os.readlink(path)}"]
    git_excludes.remove(root, links)
    for link in links:
        link.unlink()
    shutil.rmtree(root / FOLDER, ignore_errors=True)
    if links:
        events.report("log", f"Removed {len(links)} links that an older `tfop develop` had made.")
