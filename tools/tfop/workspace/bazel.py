"""Runs Bazel in a workspace."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from tfop.errors import TfopError
from tfop.probe.bazel import find


def run(root: Path, *arguments: str, capture: bool = False) -> str:
    """Runs a Bazel command. Its progress goes to the terminal; its output too unless `capture`."""
    stdout = subprocess.PIPE if capture else None
    result = subprocess.run([find(), *arguments], cwd=root, stdin=subprocess.DEVNULL, stdout=stdout)
    if result.returncode:
        raise TfopError(
            f"`bazel {arguments[0]}` failed (exit {result.returncode}).",
            "Mend the first error above. `tfop doctor -` explains the usual ones.",
        )
    return os.fsdecode(result.stdout or b"")
