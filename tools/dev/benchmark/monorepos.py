"""Measures projects of 20 and of 200 op libraries.

They are as `tfop new` and `tfop add-op` write them, except that no two kernels start alike. Memory
is the sampled peak of Bazel and all its children. g++ runs once. Analysis is `bazel build
--nobuild` on a started server, for which a ratio of 10 would be linear.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmark.context import Bench, render_ops
from benchmark.measure import run, sample_bazel_memory
from benchmark.report import Row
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
    files = render_ops([NewOp(f"Op{index}", stable_abi=stable_abi) for index in range(size)])
    for index, name in enumerate(sorted(name for name in files if name.endswith(".cc"))):
        start = f"{_STARTS[index // 2 % 4]}\n" if name.endswith("kernel.cc") else ""
        files[name] = f"#include <{_STANDARD[index // 2 % 5]}>\n{start}{files[name]}"
    write.create_files(folder, files)
    run(bench.configure, folder)
    return folder


def measure_builds(bench: Bench, ordinary: Path) -> Iterator[Row]:
    stable = make_monorepo(bench, 20, stable_abi=True)  # Its sources are the same.
    bench.build_another_project(bench.hermetic)
    bench.build_another_project(bench.hermetic, stable_abi=True)
    bench.build_another_project(bench.configure)
    peaks: list[float] = []

    def time_hermetic() -> float:
        with sample_bazel_memory(ordinary, peaks):
            return bench.time_cold_build(ordinary, bench.hermetic)

    rows: dict[str, tuple[Callable[[], float], float]] = {
        "hermetic: 20 varied libraries": (time_hermetic, 0.3),
        "gcc: the same": (partial(bench.time_cold_build, ordinary, bench.configure), 0.5),
        "hermetic: the same, stable": (
            partial(bench.time_cold_build, stable, bench.hermetic),
            0.35,
        ),
    }
    times = bench.take_medians(*(measure for measure, _ in rows.values()))
    theirs = bench.time_compiling(sorted(ordinary.glob("ops/*/*.cc")), ordinary)
    for (work, (_, target)), ours in zip(rows.items(), times):
        yield Row(work, ours, "s", target, theirs, "g++ compiling them")
    yield Row("hermetic: 20 varied libraries, memory", max(peaks), "MB", 3072)


def measure(bench: Bench) -> Iterator[Row]:
    small, large = make_monorepo(bench, 20), make_monorepo(bench, 200)
    yield from measure_builds(bench, small)

    def time_analysis(workspace: Path) -> float:
        bench.clean(workspace)
        run([bench.bazel, "info", "server_pid"], workspace)
        return bench.time_build(workspace, "--nobuild")

    ours, theirs = bench.take_medians(lambda: time_analysis(large), lambda: time_analysis(small))
    yield Row("analysis of 200 libraries", ours, "s", 10, theirs, "that of 20")
    for workspace in (small, large):
        bench.clean(workspace)
