"""Runs Bazel in a workspace."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tfop.errors import TfopError
from tfop.probe.bazel import find
from tfop.util import terminal
from tfop.util.progress import Event, Progress


def run(root: Path, *arguments: str, progress: Progress) -> str:
    """Runs a Bazel command, and returns its standard output. Its log goes to `progress`."""
    # Bazel redraws a terminal, so the command line's callback leaves one to it.
    direct = progress is terminal.show and sys.stderr.isatty()
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(
            [find(), *arguments],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=None if direct else subprocess.PIPE,
            errors="replace",
        ) as child:
            for line in child.stderr or []:
                progress(Event("log", line.rstrip("\n")))
        if child.returncode:
            raise TfopError(
                f"`bazel {arguments[0]}` failed (exit {child.returncode}).",
                "Mend the first error above. `tfop doctor -` explains the usual ones.",
            )
        output.seek(0)
        return os.fsdecode(output.read())
