"""The benchmark's builds for other platforms, beside the same build for this machine.

The project is new, has one stable op, and finds no header in the cache. The builds include the
audit, and not the packager's load under an emulator.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from benchmark.context import Bench
from benchmark.report import Row
from tfop import platforms
from tfop.scaffold.op_kinds import NewOp


def measure(bench: Bench) -> Iterator[Row]:
    """Builds a new project with a stable op, which is what every platform takes."""
    folder = bench.make_project("targets", NewOp("Scale", stable_abi=True))
    builds = [
        partial(bench.time_first_workspace, folder, [*bench.configure, "--target", name])
        for name in (platforms.OWN, *platforms.PLATFORMS)
    ]
    native, *others = bench.take_medians(*builds)
    for name, seconds in zip(platforms.PLATFORMS, others):
        yield Row(f"--target {name}: cold build", seconds, "s", 1.3, native, "this machine's")
