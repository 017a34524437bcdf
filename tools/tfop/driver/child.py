"""Starts compilers."""

from __future__ import annotations

import subprocess
from typing import IO


def start(
    command: list[str], output: int | None = None, errors: int | IO[bytes] | None = None
) -> subprocess.Popen[bytes]:
    """Open files are handed on, since the provided compiler's folders are among them."""
    return subprocess.Popen(command, stdout=output, stderr=errors, close_fds=False)
