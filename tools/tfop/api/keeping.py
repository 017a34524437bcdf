"""Lists and empties the cache of provided tools."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from tfop.provide import cache
from tfop.util.progress import Progress


class Kept(NamedTuple):
    folder: Path
    sizes: dict[str, int]  # In bytes, by name.


def kept(progress: Progress, clean: bool) -> Kept:
    """Returns what the cache holds, or with `clean` what it held."""
    entries = cache.clean(progress) if clean else cache.entries()
    return Kept(cache.folder(), {entry.path.name: entry.size for entry in entries})
