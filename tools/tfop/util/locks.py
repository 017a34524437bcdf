"""Keeps two runs of tfop out of one folder."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from tfop.util.progress import Event, Progress


@contextlib.contextmanager
def locked(folder: Path, progress: Progress) -> Iterator[None]:
    """Waits for the folder, and says so if it must. The lock ends with the process too."""
    import fcntl  # Not on Windows, which is refused with a message before this.

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some network file systems cannot lock a folder.
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                progress(Event("log", f"Waiting for another tfop to finish in {folder}"))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
