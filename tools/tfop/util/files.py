"""Small helpers that the probes share."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path


def read(path: Path) -> str:
    """Returns an installed file's text, or nothing if it is not there."""
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def digests(paths: Iterable[Path | str]) -> dict[str, str]:
    """Returns the SHA-256 of each of `paths` that is a file."""
    found = {}
    for path in map(Path, paths):
        if path.is_file():
            digest = hashlib.sha256()
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
            found[str(path)] = digest.hexdigest()
    return found


def first_existing(paths: Iterable[Path]) -> str | None:
    return next((str(path) for path in paths if path.exists()), None)
