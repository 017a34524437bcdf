"""Measures how long Bazel takes to rebuild an edited kernel."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmark.context import SAMPLES, Bench, edit
from benchmark.report import Row


def measure(bench: Bench) -> Iterator[Row]:
    """Gives, for each way to build, the sample on which it gains least."""

    def time_edit(kernel: Path, flags: list[str]) -> float:
        edit(kernel)
        return bench.time_build(bench.samples, *flags)

    ways = {
        "hermetic": (bench.hermetic, [], 0.25),
        "gcc": (bench.configure, [], None),  # It has not precompiled the header yet.
        "gcc, --config=dev": (bench.configure, ["--config=dev"], 0.5),
    }
    kernels = [bench.list_sources(name)[0] for name in SAMPLES]
    for name, (configure, flags, target) in ways.items():
        bench.time_cold_build(bench.samples, configure, *flags)
        pairs = [
            bench.take_medians(
                partial(time_edit, kernel, flags),
                partial(bench.time_compiling, [kernel], bench.samples),
            )
            for kernel in kernels
        ]
        ours, theirs = max(pairs, key=lambda pair: pair[0] / pair[1])
        yield Row(f"{name}: the slowest edit", ours, "s", target, theirs, "g++ compiling that file")
