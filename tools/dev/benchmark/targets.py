"""The benchmark's builds for other platforms, beside the same build for this machine."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from benchmark.context import Bench
from benchmark.report import Row
from tfop import platforms
from tfop.scaffold import layout
from tfop.scaffold.op_kinds import NewOp
from tfop.workspace import write


def measure(bench: Bench) -> Iterator[Row]:
    """Builds a new project with a stable op, which is what every platform takes."""
    folder = bench.scratch / "targets"
    op = NewOp("Scale", "basic", cuda=False, xla=False, stable_abi=True)
    write.create_files(folder, layout.render_project("ops", op, "tfop", None))
    builds = [
        partial(bench.time_cold_build, folder, [*bench.configure, "--target", name])
        for name in (platforms.OWN, *platforms.PLATFORMS)
    ]
    native, *others = bench.take_medians(*builds)
    bench.clean(folder)
    for name, seconds in zip(platforms.PLATFORMS, others):
        yield Row(f"--target {name}: cold build", seconds, "s", 1.3, native, "this machine's")
