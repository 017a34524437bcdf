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

_QUOTED = 40  # Lines of the log, from the first error on.


def run(root: Path, *arguments: str, progress: Progress) -> str:
    """Runs a Bazel command, and returns its standard output. Its log goes to `progress`."""
    # Bazel redraws a terminal, so the command line's callback leaves one to it.
    direct = progress is terminal.show and sys.stderr.isatty()
    errors: list[str] = []
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(
            [find(root), *arguments],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=None if direct else subprocess.PIPE,
            errors="replace",
        ) as child:
            for line in child.stderr or []:
                progress(Event("log", line.rstrip("\n")))
                if len(errors) < _QUOTED and (errors or line.startswith("ERROR")):
                    errors.append("\n  " + line.rstrip())
        if child.returncode:
            # The command line has shown the log. A program may have dropped it.
            quote = "" if progress is terminal.show else "".join(errors)
            raise TfopError(
                f"`bazel {arguments[0]}` failed (exit {child.returncode}).{quote}",
                "Mend the first error above. `tfop doctor -` explains the usual ones.",
            )
        output.seek(0)
        return os.fsdecode(output.read())
