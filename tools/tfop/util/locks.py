"""Keeps two runs of tfop out of one folder."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from tfop.errors import TfopError


@contextlib.contextmanager
def locked(root: Path) -> Iterator[None]:
    """Keeps other runs of tfop out of the workspace."""
    import fcntl  # Not on Windows, which is refused with a message before this.

    descriptor = os.open(root, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    except OSError as error:
        raise TfopError(
            f"Cannot write {error.filename or root}: {error.strerror}.",
            "Make the workspace writable, free some space, or work in a copy of it.",
        ) from None
    finally:
        os.close(descriptor)
