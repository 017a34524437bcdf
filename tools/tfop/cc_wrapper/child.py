"""Starts compilers."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import IO


class KilledError(Exception):
    """A compiler was killed. What tfop would try next might give another output under one key."""


def require_not_killed(code: int) -> int:
    if code in (-signal.SIGKILL, -signal.SIGTERM):
        raise KilledError
    return code


def run(command: list[str]) -> int:
    """Runs a compiler. It inherits open files, since the hermetic folders are among them."""
    # subprocess.call would kill it at an interrupt, before it has removed its temporary files.
    with subprocess.Popen(command, close_fds=False) as child:
        return require_not_killed(child.wait())


def capture(command: list[str]) -> bytes:
    """Returns what a compiler prints, or raises CalledProcessError."""
    result = subprocess.run(command, capture_output=True, close_fds=False)
    require_not_killed(result.returncode)
    result.check_returncode()
    return result.stdout


def collect_errors(work: Callable[[], int]) -> tuple[int, bytes]:
    """Returns the exit code of `work`, and what it and its children wrote to standard error."""
    with tempfile.TemporaryFile() as log:
        real = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            code = work()
        finally:
            sys.stderr.flush()
            os.dup2(real, 2)
        log.seek(0)
        return code, log.read()


@contextlib.contextmanager
def start_stoppable(
    command: list[str], errors: int | IO[bytes], output: int | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a compiler, and ends it and its own children if it still runs afterwards."""
    with subprocess.Popen(
        command, stdout=output, stderr=errors, close_fds=False, start_new_session=True
    ) as child:
        try:
            yield child
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGTERM)
