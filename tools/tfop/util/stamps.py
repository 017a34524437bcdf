"""Tells whether an installed file has changed, without reading it."""

from __future__ import annotations

import os


def read_stamp(path: str | os.PathLike[str]) -> tuple[int, ...]:
    """Returns what changes when a file is written or replaced."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
