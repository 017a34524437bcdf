"""Measures builds on the stable ABI, and calls of its ops.

The eager call is on three integers. The traced ops have a shape function that reads an attribute,
and both come from tfop's loader.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial

from benchmark import direct
from benchmark.context import Bench
from benchmark.measure import run, time_commands
from benchmark.report import Row


def measure_edits(bench: Bench) -> Iterator[Row]:
    """Measures a rebuild of the zero_out sample, with `tfop build` and under Bazel."""
    builds = direct.DirectBuilds(bench)
    edits = [partial(builds.time_edit, flag, "--stable-abi") for flag in direct.COMPILERS.values()]
    for edit in edits * 2:  # gcc makes its headers in a second build.
        edit()
    *times, theirs = bench.take_medians(*edits, builds.time_by_hand)
    for compiler, ours, target in zip(direct.COMPILERS, times, [0.2, 0.4]):
        work = f"{compiler}: tfop build --stable-abi, an edit"
        yield Row(work, ours, "s", target, theirs, "g++ by hand")

    folder = bench.scratch / "workspace"
    folder.mkdir()
    (folder / "BUILD").write_text(
        'load("@tfop//:defs.bzl", "custom_op_library")\n'
        'custom_op_library(name = "op.so", srcs = ["op.cc"], stable_abi = True)\n'
    )

    def time_edit() -> float:
        (folder / "op.cc").write_text(f"{builds.sample}int edit_{time.time_ns()};\n")
        return time_commands([[bench.bazel, "build", "op.so"]], folder)

    run(bench.hermetic, folder)
    time_edit()
    time_compiling = partial(bench.time_compiling, [folder / "op.cc"], folder)
    ours, theirs = bench.take_medians(time_edit, time_compiling)
    work = "hermetic: a stable edit under Bazel"
    yield Row(work, ours, "s", 0.25, theirs, "g++ compiling that file")


def measure(bench: Bench) -> Iterator[Row]:
    yield from measure_edits(bench)
    yield from direct.measure_stable_calls(bench)
