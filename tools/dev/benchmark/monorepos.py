"""Measures projects of 20 and of 200 op libraries."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from benchmark import farm
from benchmark.context import Bench
from benchmark.measure import run, sample_bazel_memory
from benchmark.report import Row
from tfop.scaffold import layout
from tfop.scaffold.op_kinds import NewOp
from tfop.workspace import write

# Each kernel of the monorepo starts with one item of each list, and no two kernels start alike.
_STANDARD = ["algorithm", "cmath", "cstring", "random", "vector"]
_STARTS = [
    '#include "tensorflow/core/framework/register_types.h"',
    '#define EIGEN_USE_THREADS\n#include "tensorflow/core/util/work_sharder.h"',
    '#include "tensorflow/core/framework/tensor_types.h"\nstruct Functor {};',
    '#define BLOCK_LENGTH 64\n#include "tensorflow/core/lib/core/errors.h"',
]


def make_monorepo(bench: Bench, size: int, stable_abi: bool = False) -> Path:
    folder = bench.scratch / f"{'stable' if stable_abi else 'ops'}{size}"
    files = layout.render_project(
        "ops", NewOp("Op0", stable_abi=stable_abi), "tfop @ file:///", None
    )
    for index in range(1, size):
        files |= layout.render_op(
            "ops", NewOp(f"Op{index}", stable_abi=stable_abi), files["ops/BUILD"]
        )
    for index, name in enumerate(sorted(name for name in files if name.endswith(".cc"))):
        start = f"{_STARTS[index // 2 % 4]}\n" if name.endswith("kernel.cc") else ""
        files[name] = f"#include <{_STANDARD[index // 2 % 5]}>\n{start}{files[name]}"
    write.create_files(folder, files)
    run(bench.configure, folder)
    return folder


def measure_monorepos(bench: Bench) -> Iterator[Row]:
    small, large = make_monorepo(bench, 20), make_monorepo(bench, 200)
    sources = sorted(small.glob("ops/*/*.cc"))
    peaks: list[float] = []

    def time_hermetic() -> float:
        with sample_bazel_memory(small, peaks):
            return bench.time_cold_build(small, bench.hermetic)

    (ours,), theirs = bench.take_medians(time_hermetic), bench.time_compiling(sources, small)
    target = 0.35 if bench.is_newest else 0.4
    yield Row(
        "hermetic: 20 varied libraries, cold", ours, "s", target, theirs, "g++ compiling them"
    )
    yield Row("hermetic: 20 varied libraries, memory", max(peaks), "MB", 3072)
    yield from farm.measure(bench, small)
    ours = bench.time_cold_build(small, bench.configure, "--config=pch")
    yield Row("gcc, pch: 20 varied libraries, cold", ours, "s", 0.6, theirs, "g++ compiling them")

    def time_analysis(workspace: Path) -> float:
        bench.clean(workspace)
        run([bench.bazel, "info", "server_pid"], workspace)
        return bench.time_build(workspace, "--nobuild")

    ours, theirs = bench.take_medians(lambda: time_analysis(large), lambda: time_analysis(small))
    yield Row("analysis of 200 libraries", ours, "s", 10, theirs, "that of 20")
    for workspace in (small, large):
        bench.clean(workspace)
