"""Measures time, memory and disk for the benchmark."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

CORES = os.cpu_count() or 1
Command = Sequence["str | Path"]


def run(command: Command, cwd: Path) -> str:
    """Returns a command's output, and ends the benchmark if the command fails."""
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{command} failed:\n{result.stderr[-3000:]}")
    return result.stderr + result.stdout


def time_commands(commands: list[Command], cwd: Path) -> float:
    """Returns the seconds that `commands` take, with as many running at once as there are cores."""
    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda command: run(command, cwd), commands))
    return time.perf_counter() - start


def measure_peak_memory(command: Command, cwd: Path) -> float:
    """Returns the megabytes of the largest process that a command runs."""
    measure = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(run([sys.executable, "-S", "-c", measure, *command], cwd).split()[-1]) / 1024


def measure_disk(folder: Path) -> float:
    """Returns the megabytes that a folder takes."""
    return int(run(["du", "-sk", folder], folder).split()[0]) / 1024


@contextlib.contextmanager
def sample_bazel_memory(workspace: Path, peaks: list[float]) -> Iterator[None]:
    """Adds samples of the megabytes of a workspace's Bazel server and its children to `peaks`."""
    done = threading.Event()

    def sample() -> None:
        while not done.wait(0.5):
            with contextlib.suppress(psutil.Error):
                for server in psutil.process_iter(["cmdline"]):
                    if f"--workspace_directory={workspace}" in (server.info["cmdline"] or []):
                        family = [server, *server.children(recursive=True)]
                        total = sum(member.memory_info().rss for member in family)
                        peaks.append(total / 2**20)

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
