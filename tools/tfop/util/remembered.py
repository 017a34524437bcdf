"""Keeps answers that take long to find, and that depend only on a key, in the user's cache."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from tfop.util import edition

FOLDER = "answers"
COMPLETE = "complete"  # This file marks a folder of the cache as tfop's, and as ready for use.
_Answer = TypeVar("_Answer")


def locate_cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tfop")
    return Path(os.environ.get("TFOP_CACHE") or default).expanduser().absolute()


def recall(question: str, key: object, find_answer: Callable[[], _Answer]) -> _Answer:
    """Returns the answer for `key`, and calls `find_answer` only if the cache lacks it.

    The answer must be JSON. If `find_answer` raises an error, nothing is kept. A cache that cannot
    be written only costs time.
    """
    digest = hashlib.sha256(repr([edition.identify(), key]).encode()).hexdigest()
    path = locate_cache() / FOLDER / f"{question}-{digest[:16]}.json"
    with contextlib.suppress(OSError, ValueError):
        kept: _Answer = json.loads(path.read_bytes())
        return kept
    answer = find_answer()
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            new = Path(scratch, path.name)
            new.write_text(json.dumps(answer))
            new.replace(path)
        (path.parent / COMPLETE).touch()
    return answer
