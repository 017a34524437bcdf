"""The benchmark's rows for remote execution.

The farm is BuildBox, with a worker that has only a shell and glibc, and no header is cached. The
client's CPU is that of Bazel and the programs that it starts. The second checkout lies in another
folder, and finds the first one's results on the server.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

import build_farm
from benchmark import monorepos
from benchmark.context import Bench
from benchmark.measure import Command, run
from benchmark.report import Row

_LIBRARIES = 20


class _Build(NamedTuple):
    seconds: float
    cpu_seconds: float  # Of Bazel and the programs that it starts. The farm's are not among them.


def _build_cold(bench: Bench, workspace: Path, configure: Command, *flags: str) -> _Build:
    seconds = bench.time_first_workspace(workspace, configure, *flags)
    server = psutil.Process(int(run([bench.bazel, "info", "server_pid"], workspace).split()[-1]))
    # A process's times include those of its ended children, and not those of its workers.
    family = [server, *server.children(recursive=True)]
    cpu_seconds = sum(sum(member.cpu_times()[:4]) for member in family)
    bench.clean(workspace)
    return _Build(seconds, cpu_seconds)


def measure(bench: Bench) -> Iterator[Row]:
    """Builds a monorepo of 20 libraries here, on an empty farm, and from a second checkout."""
    workspace = monorepos.make_monorepo(bench, _LIBRARIES)
    remote, second = [*bench.hermetic, "--remote-execution"], workspace.with_name("second")
    shutil.copytree(workspace, second, ignore=shutil.ignore_patterns(".tfop", "bazel-*"))
    local = _build_cold(bench, workspace, bench.hermetic)
    with build_farm.serve(workspace.with_name("farm")) as farm:
        cold = _build_cold(bench, workspace, remote, farm.flag)
        warm = _build_cold(bench, second, remote, farm.flag)
    work = f"farm: {_LIBRARIES} libraries"
    yield Row(
        f"{work}, the client's CPU",
        cold.cpu_seconds,
        "s",
        0.4,
        local.cpu_seconds,
        "a local build's",
    )
    yield Row(f"{work}, the whole cold build", cold.seconds, "s", 2, local.seconds, "the local one")
    yield Row(f"{work}, a second checkout", warm.seconds, "s", 0.4, cold.seconds, "the first, cold")
