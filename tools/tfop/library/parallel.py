"""Runs compilers side by side, and ends all of them when it is interrupted."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent import futures

from tfop.cc_wrapper import child
from tfop.cc_wrapper.main import Outcome
from tfop.util import resources

_START_WRAPPER = """
import sys
sys.path.append(sys.argv.pop(1))
from cc_wrapper.main import report
report(sys.argv[1:])
"""


def wrap(arguments: list[str]) -> list[str]:
    """Returns the command that runs the compiler wrapper, the same one that Bazel runs."""
    return [sys.executable, "-I", "-S", "-c", _START_WRAPPER, str(resources.PACKAGE), *arguments]


def read_outcome(output: str) -> Outcome:
    """Reads what the wrapper printed. If it was killed, that is no outcome but its last words."""
    try:
        return Outcome(*json.loads(output.rstrip().rpartition("\n")[2]))
    except ValueError:
        return Outcome(1, output, {})


def run_all(commands: Sequence[list[str]], jobs: int) -> list[str]:
    """Runs `jobs` commands at a time, and returns the output of each."""
    started: list[futures.Future[tuple[bytes, bytes]]] = []
    with futures.ThreadPoolExecutor(jobs) as readers, contextlib.ExitStack() as children:
        for command in commands:
            running = [job for job in started if not job.done()]
            if len(running) >= jobs:
                futures.wait(running, return_when=futures.FIRST_COMPLETED)
            start = child.start_stoppable(command, subprocess.STDOUT, subprocess.PIPE)
            started.append(readers.submit(children.enter_context(start).communicate))
        return [os.fsdecode(job.result()[0]) for job in started]
