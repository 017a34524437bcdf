"""Measures how long Bazel takes to rebuild an edited kernel."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmark.context import SAMPLES, Bench
from benchmark.measure import Command
from benchmark.report import Row


def time_edits(
    bench: Bench, configure: Command, *flags: str
) -> tuple[float, list[tuple[float, float, float]]]:
    """Times a cold build, and for each kernel its first edit, its second, and g++ alone on it."""

    def time_edit(kernel: Path) -> float:
        with kernel.open("a") as file:
            file.write(f"int edit_{time.time_ns()};\n")
        return bench.time_build(bench.samples, *flags)

    measures: list[Callable[[], float]] = [
        partial(bench.time_cold_build, bench.samples, configure, *flags)
    ]
    for name in SAMPLES:
        kernel = bench.list_sources(name)[0]
        measures += [partial(time_edit, kernel)] * 2
        measures.append(partial(bench.time_compiling, [kernel], bench.samples))
    cold, *times = bench.take_medians(*measures)
    return cold, list(zip(times[::3], times[1::3], times[2::3]))


def measure_edits(bench: Bench) -> Iterator[Row]:
    def pick_slowest(work: str, pairs: list[tuple[float, float]], target: float) -> Row:
        ours, theirs = max(pairs, key=lambda pair: pair[0] / pair[1])
        return Row(work, ours, "s", target, theirs, "g++ compiling that file")

    _, times = time_edits(bench, bench.hermetic)
    yield pick_slowest(
        "hermetic: the slowest edit",
        [(max(first, later), gxx) for first, later, gxx in times],
        0.25,
    )
    cold, times = time_edits(bench, bench.configure, "--config=dev")
    yield Row("gcc, dev: the first build", cold, "s", None)
    yield pick_slowest(
        "gcc, dev: the slowest edit", [(max(first, later), gxx) for first, later, gxx in times], 1.3
    )
    yield pick_slowest("gcc, dev: later edits", [(later, gxx) for _, later, gxx in times], 0.5)
    bench.clean(bench.samples)
