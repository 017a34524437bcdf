"""Keeps two runs of tfop out of one folder."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from tfop.util import events


def _lock_with_file(folder: Path) -> contextlib.AbstractContextManager[object]:
    """Waits until it can create a lock file in the folder, and returns the lock to release."""
    import filelock

    lock = filelock.SoftFileLock(folder / ".tfop-lock")
    try:
        return lock.acquire(timeout=0)
    except filelock.Timeout:
        hint = f"If none is running, delete {lock.lock_file}."
        events.report("log", f"Waiting for another tfop to finish in {folder}. {hint}")
        return lock.acquire()


@contextlib.contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Locks a folder for the length of a block, and tells the user if it has to wait.

    It prefers the kernel's lock, which writes no file and ends with the process. That also spares
    configure the import of filelock, which would make it a third slower.
    """
    with contextlib.ExitStack() as stack:
        try:
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            events.report("log", f"Waiting for another tfop to finish in {folder}")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except (FileNotFoundError, PermissionError):
            raise
        except (ImportError, OSError):  # Windows and some network file systems lock no folder.
            stack.enter_context(_lock_with_file(folder))
        yield
