"""The benchmark's builds for other platforms, beside the same build for this machine."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench_measure import Command
from bench_report import Row
from tfop import platforms
from tfop.scaffold import layout
from tfop.scaffold.op_kinds import NewOp
from tfop.workspace import write


def measure(
    folder: Path,
    configure: Command,
    time_cold_build: Callable[[Path, Command], float],
    take_medians: Callable[..., list[float]],
) -> Iterator[Row]:
    """Builds a new project with a stable op, which is what every platform takes."""
    op = NewOp("Scale", "basic", cuda=False, xla=False, stable_abi=True)
    write.create_files(folder, layout.render_project("ops", op, "tfop", None))
    commands = [[*configure, "--target", name] for name in (platforms.OWN, *platforms.PLATFORMS)]
    native, *others = take_medians(*(partial(time_cold_build, folder, line) for line in commands))
    for name, seconds in zip(platforms.PLATFORMS, others):
        yield Row(f"--target {name}: cold build", seconds, "s", 1.3, native, "this machine's")
