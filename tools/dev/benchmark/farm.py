"""The benchmark's rows for remote execution."""

from __future__ import annotations

import json
import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

import build_farm
from benchmark.context import Bench
from benchmark.measure import Command, run
from benchmark.report import Row

_LIBRARIES = 20
_LOCAL_ACTIONS = ("Checking that", "Listing the files")


class _Build(NamedTuple):
    seconds: float
    cpu_seconds: float  # Of Bazel and the programs that it starts. The farm's are not among them.


def _build_cold(bench: Bench, workspace: Path, configure: Command, *flags: str) -> _Build:
    seconds = bench.time_cold_build(workspace, configure, *flags)
    server = psutil.Process(int(run([bench.bazel, "info", "server_pid"], workspace).split()[-1]))
    cpu_seconds = sum(server.cpu_times()[:4])
    bench.clean(workspace)
    return _Build(seconds, cpu_seconds)


def _report_profile(profile: Path) -> None:
    """Prints the times from which docs/performance.md projects larger builds."""
    events = json.loads(profile.read_text())["traceEvents"]
    actions = [event for event in events if event.get("cat") == "action processing"]

    def list_seconds(*starts: str) -> list[float]:
        return [event["dur"] / 1e6 for event in actions if event["name"].startswith(starts)]

    sources = list_seconds("Compiling ops/")
    compiles = [event for event in actions if event["name"].startswith("Compiling ops/")]
    print(
        f"  until the first source compiles: {min(event['ts'] for event in compiles) / 1e6:.1f} s;"
        f" median compile: {statistics.median(sources):.1f} s; for each library, remote:"
        f" {sum(sources + list_seconds('Linking ops/')) / _LIBRARIES:.2f} s, local:"
        f" {sum(list_seconds(*_LOCAL_ACTIONS)) / _LIBRARIES:.2f} s",
        file=sys.stderr,
    )


def measure(bench: Bench, workspace: Path) -> Iterator[Row]:
    """Builds a monorepo of 20 libraries here, on an empty farm, and from a second checkout."""
    remote, second = [*bench.hermetic, "--remote-execution"], workspace.with_name("second")
    profile = workspace.with_name("profile.json")
    shutil.copytree(workspace, second, ignore=shutil.ignore_patterns(".tfop", "bazel-*"))
    local = _build_cold(bench, workspace, bench.hermetic)
    with build_farm.serve(workspace.with_name("farm")) as farm:
        cold = _build_cold(bench, workspace, remote, farm.flag, f"--profile={profile}")
        warm = _build_cold(bench, second, remote, farm.flag)
    _report_profile(profile)
    work = f"farm: {_LIBRARIES} libraries"
    yield Row(
        f"{work}, the client's CPU",
        cold.cpu_seconds,
        "s",
        0.4,
        local.cpu_seconds,
        "a local build's",
    )
    yield Row(f"{work}, a second checkout", warm.seconds, "s", 0.4, cold.seconds, "the first, cold")
