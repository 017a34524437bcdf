"""Measures configure and cold builds of the samples.

The file cache is warm, and Python's bytecode is compiled. The first configure depends on the
network, and runs once.
"""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmark.context import SAMPLES, Bench
from benchmark.measure import (
    Command,
    measure_disk,
    measure_peak_memory,
    run,
    time_commands,
)
from benchmark.report import Row


def time_baseline(bench: Bench) -> float:
    """Times building the samples with g++ by hand, as TensorFlow's guide does."""
    commands: list[Command] = []
    for name in SAMPLES:
        inputs = [*bench.list_sources(name), *bench.link_flags]
        commands.append([*bench.gxx, "-shared", "-o", f"../{name}.so", *map(str, inputs)])
    return time_commands(commands, bench.samples)


def measure_configure(bench: Bench) -> Iterator[Row]:
    def time_fresh(command: Command) -> float:
        shutil.rmtree(bench.samples / ".tfop", ignore_errors=True)
        return time_commands([command], bench.samples)

    run(bench.hermetic, bench.samples)  # It fills the cache.
    target = 0.1 if bench.is_newest else 0.15
    hermetic, ours, theirs = bench.take_medians(
        partial(time_fresh, bench.hermetic), partial(time_fresh, bench.configure), bench.time_import
    )
    yield Row("configure", ours, "s", target, theirs, "import tensorflow")
    yield Row("hermetic: configure, warm cache", hermetic, "s", target, theirs, "import tensorflow")
    yield Row("configure, memory", measure_peak_memory(bench.configure, bench.samples), "MB", 80)


def measure_fetch(bench: Bench) -> Iterator[Row]:
    cache = bench.scratch / "empty"
    first = time_commands([["env", f"TFOP_CACHE={cache}", *bench.hermetic]], bench.samples)
    yield Row("hermetic: the first configure, which downloads", first, "s", None)
    yield Row("hermetic: the CPU toolchain on disk", measure_disk(cache), "MB", 800)
    shutil.rmtree(cache)


def measure_builds(bench: Bench) -> Iterator[Row]:
    folder = bench.samples
    cold = partial(bench.time_cold_build, folder)
    first = partial(bench.time_first_workspace, folder)
    for configure in (bench.hermetic, bench.configure):
        bench.build_another_project(configure)
    hermetic_first, hermetic, gcc_first, gcc, baseline = bench.take_medians(
        *(
            partial(way, flags)
            for flags in (bench.hermetic, bench.configure)
            for way in (first, cold)
        ),
        partial(time_baseline, bench),
    )
    rows = {
        "hermetic: cold, in a second workspace": (hermetic, 0.4 if bench.is_newest else 0.8),
        "hermetic: cold, with no header cached": (hermetic_first, 0.55 if bench.is_newest else 1.1),
        "gcc: cold, in a second workspace": (gcc, None),
        "gcc: cold, with no header cached": (gcc_first, None),
    }
    for work, (seconds, target) in rows.items():
        yield Row(work, seconds, "s", target, baseline, "g++ by hand")
    base = Path(run([bench.bazel, "info", "output_base"], folder).split()[-1])
    yield Row("output base", measure_disk(base), "MB", 20)
    if "1 process: 1 internal" not in run([bench.bazel, "build", "build_pip_pkg"], folder):
        sys.exit("A build with nothing changed ran actions.")
    (idle,) = bench.take_medians(lambda: bench.time_build(folder))
    yield Row("gcc: nothing changed", idle, "s", 0.1, baseline, "g++ by hand")


def measure(bench: Bench) -> Iterator[Row]:
    yield from measure_fetch(bench)
    yield from measure_configure(bench)
    yield from measure_builds(bench)
